"""Who is calling. Cookies mean nothing here, which is why the API needs no CSRF token."""

from uuid import UUID

from flask import current_app, g, request

from portal.accounts.events import NO_COMPANY
from portal.accounts.operators import OPERATOR_KEY_PREFIX, Operator, read_operator_key
from portal.accounts.outside_tokens import TokenRefused
from portal.accounts.tokens import Bearer, OutsideToken, OwnToken, read_token
from portal.accounts.users import User
from portal.api.opened_to import OpenedTo, who_may_call
from portal.companies.access import Access, Actor, KeyActor
from portal.companies.access_checks import Caller, read_caller
from portal.companies.api_keys import KEY_PREFIX, KeyInUse, use_key
from portal.core.db.session import transaction
from portal.core.errors import Forbidden, Unauthorized
from portal.core.events.log import key_in_use
from portal.core.request_limit import take_request_slot
from portal.signin.platform_accounts import account_of


def authenticate() -> None:
    opened, credentials = (
        who_may_call(current_app.view_functions[str(request.endpoint)]),
        request.authorization,
    )
    if opened.anyone:
        return
    if not (credentials and credentials.type == "bearer" and credentials.token):
        raise Unauthorized
    # An app context may outlive a request.
    g.known_caller = g.operator_key = g.company_key_id = g.bearer = g.unconfirmed = None
    request.get_data()  # wait for a slow body before taking a database connection
    if credentials.token.startswith(OPERATOR_KEY_PREFIX):
        with transaction():
            g.operator_key = read_operator_key(credentials.token)
        if not (opened.operator_key or opened.sync_key):
            raise Forbidden
        return
    if credentials.token.startswith(KEY_PREFIX):
        _admit(use_key(credentials.token), opened)
    else:
        try:
            token = read_token(credentials.token)
            if opened.confirms_the_token and isinstance(token, OwnToken):
                g.unconfirmed = token
                return
            g.bearer = _confirmed(token)
        except TokenRefused as refused:
            refused.log("token.refused")
            raise
    company_id = None if opened.as_a_guest else caller().company_id
    if company_id and take_request_slot(company_id, key_in_use.get() or caller_id()):
        g.known_caller = None  # their access may have ended while they waited


def forget_key(error: BaseException | None) -> None:
    key_in_use.set(None)  # the thread will serve other requests


def claimed_id() -> UUID:
    """Whose the token says it is. It is for reading the account, and grants nothing."""
    token: OwnToken | None = g.unconfirmed
    return token.bearer.user_id if token else caller_id()


def confirm_token(account: User | None) -> None:
    """For a view that `confirms_the_token`. With no account in hand, it reads one."""
    if token := g.unconfirmed:
        g.bearer = token.confirm(account.live_epoch) if account else _confirmed(token)


def _confirmed(token: OwnToken | OutsideToken) -> Bearer:
    """Holds the token against its account, in the one read that the action needs too."""
    actor = _as_actor(token.bearer)
    g.known_caller = found = read_caller(actor)
    if isinstance(token, OwnToken):
        return token.confirm(found.token_epoch)
    if found.token_epoch is None:
        with transaction():
            account_of(token.claims)
        g.known_caller = found = read_caller(actor)
    return token.confirm(found.signed_out_at)


def _admit(key: KeyInUse, opened: OpenedTo) -> None:
    if key.scopes is None:
        is_allowed = opened.member_key
    else:
        is_allowed = bool({*key.scopes} & {*opened.scopes})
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
    """The caller as an actor. With no company, the action refuses it like any outsider."""
    actor, key_id = _as_actor(caller()), g.get("company_key_id")
    return KeyActor(actor.user_id, actor.company_id, key_id) if key_id else actor


def caller_as_operator() -> Operator:
    return g.get("operator_key") or Operator(caller_id())


def caller_if_read() -> Caller | None:
    """The caller's access, if checking the credential has read it already."""
    known_caller: Caller | None = g.get("known_caller")
    return known_caller


def caller_allowed_to(right: str) -> Access:
    """The caller's access, for a read that takes it."""
    return (caller_if_read() or read_caller(caller_in_company())).allowing(right)


def _as_actor(bearer: Bearer) -> Actor:
    return Actor(bearer.user_id, bearer.company_id or NO_COMPANY)
