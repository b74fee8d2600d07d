"""One file to a provider."""
