"""How data ends: erasure, closing, export, clean-up."""
