"""The schedule of background jobs."""
