"""Every failure under /api/ as an RFC 9457 problem document."""

from flask import Response, jsonify
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from portal.core.errors import RateLimited, Refusal, Unauthorized
from portal.core.i18n import N_, gettext
from portal.core.tracing import current_trace

_HTTP_FAILURES = {
    400: ("ValidationError", N_("The request could not be read")),
    404: ("NOT_FOUND", N_("There is no such route")),
    405: ("METHOD_NOT_ALLOWED", N_("This route does not take that method")),
    413: ("PAYLOAD_TOO_LARGE", N_("The request is too large")),
    500: ("INTERNAL_ERROR", N_("Something went wrong on our side")),
}


def refusal_problem(refusal: Refusal) -> Response:
    response = _problem(refusal.status, refusal.code, refusal.title, **refusal.extras())
    if isinstance(refusal, RateLimited):
        response.headers["Retry-After"] = str(refusal.retry_after_seconds)
    if isinstance(refusal, Unauthorized):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def http_problem(error: HTTPException) -> Response:
    status = error.code or 500
    code, message = _HTTP_FAILURES.get(status, _HTTP_FAILURES[status // 100 * 100])
    extras: dict[str, object] = {"errors": []} if code == "ValidationError" else {}
    response = _problem(status, code, gettext(message), **extras)
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response


def _problem(status: int, code: str, title: str, **extras: object) -> Response:
    response = jsonify(
        type=f"urn:pin:identity:error:{code}",
        title=title,
        status=status,
        code=code,
        traceId=current_trace().id,
        **extras,
    )
    response.status_code = status
    response.mimetype = "application/problem+json"
    return response
