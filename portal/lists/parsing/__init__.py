"""Bytes or text to people, and back. No database."""
