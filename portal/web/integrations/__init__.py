"""Keys and webhooks."""
