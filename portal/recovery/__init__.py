"""When an account and its phone part: a number changes hands, a phone is lost, or there are two."""
