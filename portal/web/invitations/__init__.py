"""A manager's invitations, and the invitee's page."""
