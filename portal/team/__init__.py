"""Changing who is in the team and what they hold."""
