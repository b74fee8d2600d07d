"""Rows to people, with no columns."""
