"""A run: a source, a detector and some outputs, each in its own thread."""
