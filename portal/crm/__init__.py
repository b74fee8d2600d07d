"""Keeps a company's CRM in step with its team. Each CRM is a folder, named in `kinds`."""
