"""How events leave the portal."""
