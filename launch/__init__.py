"""One entry point per command: flags in, one library call, a message out."""
