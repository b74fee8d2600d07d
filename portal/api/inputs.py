"""Takes the body, the query and the idempotency key from the request."""

from collections.abc import Callable
from typing import TypeVar
from uuid import UUID

import pydantic_core
from flask import abort, request

from portal.api.credentials import caller, caller_or_key_id
from portal.core.db.idempotency import KEY_HEADER, IdempotencyKey, run_once
from portal.core.documents import Document
from portal.paperwork.agreeing import PersonsReply

D = TypeVar("D", bound=Document)


def whole_body() -> bytes:
    body = request.get_data()
    if request.content_length is None and len(body) == request.max_content_length:
        abort(413)  # Werkzeug cuts a chunked body at the limit and says nothing
    return body


def json_body() -> object:
    """The parsed body, or None if it is not JSON. The action says so after checking permission."""
    body = whole_body()
    if not request.is_json:
        return None
    try:
        return pydantic_core.from_json(body.decode("utf-8-sig"), allow_inf_nan=False)
    except ValueError:
        return None


def optional_body() -> object:
    """For a route whose every field is optional, so that it may be called with no body."""
    return json_body() if request.get_data() else {}


def own_reply() -> PersonsReply:
    """The caller's ticks and answers. Only a person's own token reaches a route that takes them."""
    return PersonsReply(optional_body(), caller().proven, request.remote_addr)


def query_fields() -> dict[str, str]:
    return {name: value for name, value in request.args.items() if value}


def query_or_body() -> object:
    """The query and the body together, since clients put a DELETE's options in either."""
    body = json_body() if request.get_data() else {}
    return query_fields() | body if isinstance(body, dict) else body


def idempotency_key() -> str | None:
    return request.headers.get(KEY_HEADER)


def once_if_keyed(
    subject_id: UUID, company_id: UUID | None, work: Callable[[UUID], D], result_type: type[D]
) -> D:
    """Does the work, and only once if a key was sent. For routes with no body."""
    key = idempotency_key()
    if key is None:
        return work(subject_id)
    attempt = IdempotencyKey(key, str(request.endpoint), caller_or_key_id(), company_id)
    return run_once(attempt, lambda: subject_id, work, result_type).result
