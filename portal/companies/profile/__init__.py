"""What invitees see of it."""
