"""The errors that users are meant to read."""


class RtdetError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""
