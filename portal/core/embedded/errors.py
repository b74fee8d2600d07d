class EmbeddedError(Exception):
    """The embedded database is unusable. The message is one line, for the operator."""
