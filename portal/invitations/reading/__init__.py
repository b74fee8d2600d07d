"""Who sees which, and how they are found."""
