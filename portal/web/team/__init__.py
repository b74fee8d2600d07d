"""Members, roles, offices."""
