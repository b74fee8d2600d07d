"""A portal where real-estate agencies invite agents by phone number."""

__version__ = "0.3.0"
