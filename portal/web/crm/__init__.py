"""Connecting Bitrix24, matching people with its users, and how each of them stands."""
