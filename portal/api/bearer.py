"""Who is calling. Cookies mean nothing here, which is why the API needs no CSRF token."""

from uuid import UUID

from flask import g, request

from portal.accounts.operators import OPERATOR_KEY_PREFIX, Operator, read_operator_key
from portal.accounts.tokens import Bearer, claim_of
from portal.companies.access import Actor, KeyActor, Standing, standing_of
from portal.companies.api_keys import KEY_PREFIX, KeyInUse, Scope, use_key
from portal.core.database import transaction
from portal.core.errors import Forbidden, Unauthorized
from portal.core.events import key_in_use
from portal.core.shares import take_share

_NO_COMPANY = UUID(int=0)
_READING = {"GET", "HEAD", "OPTIONS"}
# For reading and for changing. A company's key opens no other part of the API.
_SCOPES = {
    "api.invitations": (Scope.READ_INVITATIONS, Scope.WRITE_INVITATIONS),
    "api.joining": (Scope.READ_INVITATIONS, Scope.WRITE_INVITATIONS),
    "api.events": (Scope.READ_EVENTS, None),
    "api.team.list_members": (Scope.READ_MEMBERS, None),
    "api.team.read_member": (Scope.READ_MEMBERS, None),
    "api.team.change_member": (None, Scope.WRITE_MEMBERS),
    "api.team.set_roles": (None, Scope.WRITE_MEMBERS),
    "api.team.remove_member": (None, Scope.WRITE_MEMBERS),
}
_ANSWERS = {"api.me.accept", "api.me.decline"}  # these count against the company that invited
# They explain the ids in the rest.
_FOR_ANY_SCOPE = {"api.company.read", "api.team.list_roles", "api.offices.index"}


def is_open(endpoint: str) -> bool:
    return endpoint.startswith(("api.auth.", "api.reference."))


def is_platform(endpoint: str) -> bool:
    return endpoint.startswith("api.platform.")


def takes_api_keys(endpoint: str, method: str) -> bool:
    """A member's key invites and reads, in its own company. It never changes the team."""
    if endpoint == "api.me.invitations" or is_platform(endpoint):  # these reach other companies
        return False
    return endpoint.startswith("api.invitations.") or method in _READING


def scopes_that_open(endpoint: str, method: str) -> list[Scope]:
    """To a company's key, which needs any one of them."""
    if endpoint in _FOR_ANY_SCOPE:
        return list(Scope)
    to_read, to_change = _SCOPES.get(endpoint) or _SCOPES.get(
        endpoint.rpartition(".")[0], (None, None)
    )
    scope = to_read if method in _READING else to_change
    return [scope] if scope else []


def authenticate() -> None:
    endpoint, credentials = str(request.endpoint), request.authorization
    if is_open(endpoint):
        return
    if not (credentials and credentials.type == "bearer" and credentials.token):
        raise Unauthorized
    g.standing = g.operator_key = g.company_key_id = None  # an app context may outlive a request
    request.get_data()  # wait for a slow body before taking a database connection
    if credentials.token.startswith(OPERATOR_KEY_PREFIX):
        with transaction():
            g.operator_key = read_operator_key(credentials.token)
        if not is_platform(endpoint):
            raise Forbidden
        return
    if credentials.token.startswith(KEY_PREFIX):
        _admit(use_key(credentials.token), endpoint)
    else:
        claim = claim_of(credentials.token)
        g.standing = standing_of(_as_actor(claim.bearer))
        g.bearer = claim.confirm(g.standing.token_epoch)
    if (company_id := caller().company_id) and endpoint not in _ANSWERS:
        take_share(company_id)


def forget_key(error: BaseException | None) -> None:
    key_in_use.set(None)  # the thread will serve other requests


def _admit(key: KeyInUse, endpoint: str) -> None:
    if key.scopes is None:
        is_allowed = takes_api_keys(endpoint, request.method)
    else:
        is_allowed = bool({*key.scopes} & {*scopes_that_open(endpoint, request.method)})
        g.company_key_id = key.id
    if not is_allowed:
        raise Forbidden
    g.bearer = key.bearer
    key_in_use.set(key.id)


def caller() -> Bearer:
    bearer: Bearer = g.bearer
    return bearer


def caller_id() -> UUID:
    return caller().user_id


def caller_or_key_id() -> UUID:
    return g.get("company_key_id") or caller_id()


def caller_in_company() -> Actor:
    """A token without a company is refused, counted and logged by the action, like any outsider."""
    actor, key_id = _as_actor(caller()), g.get("company_key_id")
    return KeyActor(actor.user_id, actor.company_id, key_id) if key_id else actor


def caller_as_operator() -> Operator:
    return g.get("operator_key") or Operator(caller_id())


def callers_standing() -> Standing | None:
    """If checking the credential has read it already."""
    standing: Standing | None = g.get("standing")
    return standing


def _as_actor(bearer: Bearer) -> Actor:
    return Actor(bearer.user_id, bearer.company_id or _NO_COMPANY)
