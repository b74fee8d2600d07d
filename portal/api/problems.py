"""Every failure under /api/ as an RFC 9457 problem document."""

from flask import Response, jsonify
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from portal.core.documents import Document
from portal.core.errors import Fault, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.core.telemetry.tracing import current_trace

PROBLEM_JSON = "application/problem+json"


class Problem(Document):
    type: str
    title: str
    status: int
    code: str
    trace_id: str | None
    detail: str | None = None
    errors: list[Fault] | None = None
    invitation_id: str | None = None


class NoSuchRoute(Refusal):
    code = "NOT_FOUND"
    status = 404
    message = N_("There is no such route")


class WrongMethod(Refusal):
    code = "METHOD_NOT_ALLOWED"
    status = 405
    message = N_("This route does not take that method")


class TooLarge(Refusal):
    code = "PAYLOAD_TOO_LARGE"
    status = 413
    message = N_("The request is too large")


class Broken(Refusal):
    code = "INTERNAL_ERROR"
    status = 500
    message = N_("Something went wrong on our side")


_BY_STATUS = {refusal.status: refusal for refusal in (NoSuchRoute, WrongMethod, TooLarge, Broken)}


def problem_type(code: str) -> str:
    return f"urn:pin:identity:error:{code}"


def refusal_problem(refusal: Refusal) -> Response:
    problem = Problem(
        type=problem_type(refusal.code),
        title=refusal.api_title,
        status=refusal.status,
        code=refusal.code,
        trace_id=current_trace().id,
    )
    detail = {"detail": refusal.title} if refusal.title != problem.title else {}
    response = jsonify(problem.model_dump(exclude_unset=True) | detail | refusal.extras())
    response.status_code, response.mimetype = refusal.status, PROBLEM_JSON
    response.headers.update(refusal.headers())
    return response


def http_problem(error: HTTPException) -> Response:
    if refusal := _BY_STATUS.get(min(error.code or 500, 500)):
        response = refusal_problem(refusal())
    else:
        response = refusal_problem(
            InvalidInput.at("body", gettext("The request could not be read"))
        )
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response
