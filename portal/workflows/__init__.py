"""The few tasks that span features."""
