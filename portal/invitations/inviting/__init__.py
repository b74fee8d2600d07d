"""Making invitations: one, a batch, and what either would do."""
