"""Keys, apps, the feed, webhooks and inbound hooks."""
