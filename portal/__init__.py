"""A portal where real-estate agencies invite agents by phone number."""
