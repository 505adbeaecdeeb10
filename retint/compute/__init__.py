"""Making JAX fast on the device at hand. Nothing here knows about photos."""
