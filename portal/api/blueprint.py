"""Gathers the API's routes under one prefix and one guard."""

from flask import Blueprint, abort, request
from werkzeug.routing import RequestRedirect

from portal.api import (
    company,
    invitations,
    joining,
    me,
    offices,
    signin,
    staff,
    team,
)
from portal.api.credentials import authenticate, forget_key
from portal.api.integrations import feed, inbound_hooks, keys_and_apps, webhooks
from portal.api.openapi import reference
from portal.api.paperwork import routes as paperwork
from portal.api.platform import companies, records

api = Blueprint("api", __name__, url_prefix="/api/v1")
api.before_request(authenticate)
api.teardown_request(forget_key)
for routes in (
    signin,
    invitations,
    feed,
    me,
    team,
    staff,
    paperwork,
    offices,
    joining,
    company,
    keys_and_apps,
    webhooks,
    inbound_hooks,
    companies,
    records,
    reference,
):
    api.register_blueprint(routes.bp)


def is_api_request() -> bool:
    return request.path == "/api" or request.path.startswith("/api/")


@api.before_app_request
def _refuse_double_slashes() -> None:
    """Answers 404 to a doubled slash, where Werkzeug would send an HTML redirect."""
    if isinstance(request.routing_exception, RequestRedirect) and is_api_request():
        abort(404)
