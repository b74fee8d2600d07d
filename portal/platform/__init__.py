"""A larger platform's own users, companies, roles and members, under its own ids."""
