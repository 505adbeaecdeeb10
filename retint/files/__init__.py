"""Image files: decoding, colour management, metadata and encoding, on libvips."""

import pyvips

# No pipeline is ever run twice, and cached ones would keep files and whole photos alive.
pyvips.cache_set_max(0)
