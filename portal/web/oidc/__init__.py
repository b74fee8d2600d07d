"""Registering an app, and signing in to one."""
