"""Addresses at which a site's form or a CRM's robot invites people, with no code."""
