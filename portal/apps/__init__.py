"""OpenID Connect: a company's apps, and its members' sign-ins to them."""
