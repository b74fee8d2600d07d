"""Holds today's code to what a release offered and stored. No test here needs the git history."""
