"""People who already work in a company: their records, and their own confirmation."""
