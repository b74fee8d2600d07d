"""Pages for a person whose number has changed hands, or whose phone is lost."""
