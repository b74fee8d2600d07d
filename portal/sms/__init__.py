"""Which SMS go, and what became of them."""
