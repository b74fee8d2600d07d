"""Join links, and the requests that people make through them."""
