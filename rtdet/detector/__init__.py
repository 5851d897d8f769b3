"""The five stages of a frame, the deadline and streams."""
