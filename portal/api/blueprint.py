"""Gathers the API's routes under one prefix and one guard."""

from flask import Blueprint, abort, request
from werkzeug.routing import RequestRedirect

from portal.api import (
    auth,
    company,
    events,
    integrations,
    invitations,
    joining,
    me,
    offices,
    platform,
    team,
)
from portal.api.bearer import authenticate, forget_key
from portal.api.contract import reference

api = Blueprint("api", __name__, url_prefix="/api/v1")
api.before_request(authenticate)
api.teardown_request(forget_key)
for routes in (
    auth,
    invitations,
    events,
    me,
    team,
    offices,
    joining,
    company,
    integrations,
    platform,
    reference,
):
    api.register_blueprint(routes.bp)


def is_api_request() -> bool:
    return request.path == "/api" or request.path.startswith("/api/")


@api.before_app_request
def _refuse_double_slashes() -> None:
    """Werkzeug would answer with an HTML redirect to the path with one."""
    if isinstance(request.routing_exception, RequestRedirect) and is_api_request():
        abort(404)
