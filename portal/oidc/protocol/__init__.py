"""Our side of Authlib, which keeps the protocol."""
