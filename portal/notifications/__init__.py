"""Event to message to provider: every SMS the portal sends."""
