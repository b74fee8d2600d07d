"""Gathers the API's routes under one prefix and one guard."""

from flask import Blueprint, request

from portal.api import auth, events, invitations, me, team
from portal.api.bearer import authenticate
from portal.api.contract import reference

api = Blueprint("api", __name__, url_prefix="/api/v1")
api.before_request(authenticate)
for routes in (auth, invitations, events, me, team, reference):
    api.register_blueprint(routes.bp)


def is_api_request() -> bool:
    return request.path == "/api" or request.path.startswith("/api/")
