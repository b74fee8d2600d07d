"""Inviting a list: upload, check, fix, confirm."""
