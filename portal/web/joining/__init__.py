"""Join links."""
