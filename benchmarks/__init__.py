"""Measures the running portal. `make bench` runs them all; see docs/development/verification.md."""
