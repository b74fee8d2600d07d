"""Inviting again, and Select all."""
