"""Membership rows, their reads and history."""
