"""Rows to people, by columns."""
