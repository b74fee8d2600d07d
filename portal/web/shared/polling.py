"""A page that waits for something asks for itself again, and is told if there is nothing new."""

import hashlib

from flask import Response, abort, request


def unless_unchanged(*shown: object) -> str:
    """A digest for the page's `poll`. Ends the request of a poll that has it already."""
    digest = hashlib.blake2s(repr(shown).encode(), digest_size=8).hexdigest()
    if request.method == "GET" and request.args.get("unless") == digest:
        abort(Response(status=204))
    return digest


def is_poll() -> bool:
    return "unless" in request.args
