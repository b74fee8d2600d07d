"""Proving a phone: signing in, up and out."""
