"""The console at /operator."""
