"""Companies, their roles and members, and who may do what."""
