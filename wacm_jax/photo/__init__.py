"""The photo model: a WACM that is conditioned on the grey picture and samples chroma alone."""
