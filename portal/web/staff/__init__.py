"""Pages about existing staff: the manager's, and the person's own confirmation."""
