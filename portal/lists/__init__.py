"""From an uploaded list to invitations."""
