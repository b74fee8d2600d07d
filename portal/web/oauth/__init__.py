"""Signing in to a company's app: the pages for the person, and the endpoints for the app."""
