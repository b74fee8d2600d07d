"""Who is calling. Cookies mean nothing here, which is why the API needs no CSRF token."""

from uuid import UUID

from flask import g, request

from portal.accounts.tokens import Bearer, read_token
from portal.companies.access import Actor
from portal.core.errors import Unauthorized

_OPEN_BLUEPRINTS = {"api.auth"}
_NO_COMPANY = UUID(int=0)


def authenticate() -> None:
    if request.blueprint in _OPEN_BLUEPRINTS:
        return
    credentials = request.authorization
    if not (credentials and credentials.type == "bearer" and credentials.token):
        raise Unauthorized
    request.get_data()  # wait for a slow body before taking a database connection
    g.bearer = read_token(credentials.token)


def caller_id() -> UUID:
    bearer: Bearer = g.bearer
    return bearer.user_id


def caller_in_company() -> Actor:
    """A token without a company is refused, counted and logged by the action, like any outsider."""
    bearer: Bearer = g.bearer
    return Actor(bearer.user_id, bearer.company_id or _NO_COMPANY)
