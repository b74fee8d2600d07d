"""The routes under /platform: an operator's companies, and a platform's own records."""
