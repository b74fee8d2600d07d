"""Overview, Activity, the report."""
