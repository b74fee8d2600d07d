"""People: users, sign-in codes, sessions and tokens."""
