"""Many files at once: which output each gets, what is done already, and doing the rest."""
