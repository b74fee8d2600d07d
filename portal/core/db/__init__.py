"""Transactions, and what is counted in the database."""
