"""The pages, one blueprint per task."""
