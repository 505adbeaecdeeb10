"""The training loop that every method shares. Colourising imports none of it."""
