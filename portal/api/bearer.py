"""Who is calling. Cookies mean nothing here, which is why the API needs no CSRF token."""

from uuid import UUID

from flask import g, request

from portal.accounts.operators import OPERATOR_KEY_PREFIX, Operator, read_operator_key
from portal.accounts.tokens import Bearer, claim_of
from portal.companies.access import Actor, Standing, standing_of
from portal.companies.api_keys import KEY_PREFIX, read_key
from portal.core.database import transaction
from portal.core.errors import Forbidden, Unauthorized

_NO_COMPANY = UUID(int=0)


def is_open(endpoint: str) -> bool:
    return endpoint.startswith(("api.auth.", "api.reference."))


def is_platform(endpoint: str) -> bool:
    return endpoint.startswith("api.platform.")


def takes_api_keys(endpoint: str, method: str) -> bool:
    """A key invites and reads, in its own company. It never changes the team."""
    if endpoint == "api.me.invitations" or is_platform(endpoint):  # these reach other companies
        return False
    return endpoint.startswith("api.invitations.") or method in {"GET", "HEAD", "OPTIONS"}


def authenticate() -> None:
    endpoint, credentials = str(request.endpoint), request.authorization
    if is_open(endpoint):
        return
    if not (credentials and credentials.type == "bearer" and credentials.token):
        raise Unauthorized
    g.standing = g.operator_key = None  # an app context may outlive a request
    request.get_data()  # wait for a slow body before taking a database connection
    if credentials.token.startswith(OPERATOR_KEY_PREFIX):
        with transaction():
            g.operator_key = read_operator_key(credentials.token)
        if not is_platform(endpoint):
            raise Forbidden
        return
    if credentials.token.startswith(KEY_PREFIX):
        g.bearer = read_key(credentials.token)
    else:
        claim = claim_of(credentials.token)
        g.standing = standing_of(_as_actor(claim.bearer))
        g.bearer = claim.confirm(g.standing.token_epoch)
    if caller().is_api_key and not takes_api_keys(endpoint, request.method):
        raise Forbidden


def caller() -> Bearer:
    bearer: Bearer = g.bearer
    return bearer


def caller_id() -> UUID:
    return caller().user_id


def caller_in_company() -> Actor:
    """A token without a company is refused, counted and logged by the action, like any outsider."""
    return _as_actor(caller())


def caller_as_operator() -> Operator:
    return g.get("operator_key") or Operator(caller_id())


def callers_standing() -> Standing | None:
    """If checking the credential has read it already."""
    standing: Standing | None = g.get("standing")
    return standing


def _as_actor(bearer: Bearer) -> Actor:
    return Actor(bearer.user_id, bearer.company_id or _NO_COMPANY)
