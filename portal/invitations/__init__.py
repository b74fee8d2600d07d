"""The invitation, from Pending to its one answer."""
