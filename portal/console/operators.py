"""Operators themselves: the first one's set-up link, later ones, and their keys."""

import hmac
from datetime import timedelta

from sqlalchemy import func, select

from portal.accounts.events import PersonChange, record_person_change
from portal.accounts.operator_log import LogEntry, OperatorAction, log_action
from portal.accounts.operators import (
    SHELL,
    Operator,
    all_operators,
    authorize_operator,
    live_operator_keys,
    new_operator_key,
)
from portal.accounts.passkeys import remove_passkeys
from portal.accounts.users import (
    NameRequest,
    PhoneRequest,
    User,
    UserRequest,
    find_or_create_user,
    find_user,
    lock_user,
)
from portal.companies.members.events import rename_member
from portal.core import clock
from portal.core.db.session import advisory_lock, db
from portal.core.documents import Name
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.core.signing import keyed_hash
from portal.settings import current_settings
from portal.signin.sign_out import sign_out_everywhere

SET_UP_PATH = "/set-up/"
SET_UP_LINK_HOURS = 24


class SetUpLinkSpent(Refusal):
    code = "IDENTITY_SET_UP_LINK_SPENT"
    status = 410
    message = N_("This link no longer works")


class FirstOperator(PhoneRequest):
    name: Name


def set_up_link() -> str | None:
    """Without the portal's address. None once there is an operator, or if no link may sign in."""
    return (
        None
        if current_settings().oidc_only or all_operators()
        else SET_UP_PATH + _set_up_tokens()[0]
    )


def require_set_up_link(token: str) -> None:
    is_ours = any(hmac.compare_digest(token.encode(), ours.encode()) for ours in _set_up_tokens())
    if not is_ours or all_operators():
        raise SetUpLinkSpent


def make_first_operator(token: str, fields: object) -> User:
    """The link is the proof: no code could come before there is an SMS provider."""
    advisory_lock("operators")
    require_set_up_link(token)
    request = FirstOperator.read(fields)
    user = find_or_create_user(request.phone_number, request.name)
    return _appoint(Operator(user.id), user, request.name)


def add_operator(by: Operator, fields: object) -> User:
    authorize_operator(by, freshly_proven=True)
    request = UserRequest.read(fields)
    return _appoint(by, find_or_create_user(request.phone_number, request.name), request.name)


def remove_operator(by: Operator, fields: object) -> None:
    authorize_operator(by, freshly_proven=True)
    user = find_user(PhoneRequest.read(fields).phone_number)
    if user is None or not lock_user(user.id).is_operator:
        raise InvalidInput.at("phone", gettext("No operator has this number"))
    user.is_operator = False
    record_person_change(PersonChange.OPERATOR_REMOVED, user.id)
    log_action(by, OperatorAction.OPERATOR_REMOVED, user_id=user.id)


def reset_passkeys(fields: object) -> int:
    """After an operator has lost theirs. Whoever has found it is signed out."""
    user = find_user(PhoneRequest.read(fields).phone_number)
    if user is None or not user.is_operator:
        raise InvalidInput.at("phone", gettext("No operator has this number"))
    sign_out_everywhere(user.id)
    log_action(SHELL, OperatorAction.PASSKEYS_RESET, user_id=user.id)
    return remove_passkeys(user.id)


def create_operator_key(fields: object, *, may_sync: bool = False) -> str:
    """The log knows a key by its name, and so does revoking."""
    name = NameRequest.read(fields).name
    advisory_lock("operators")
    if name in {key.name for key in live_operator_keys()}:
        raise InvalidInput.at("name", gettext("A key already has this name"))
    log_action(SHELL, OperatorAction.KEY_CREATED, detail=name)
    return new_operator_key(name, may_sync=may_sync)


def revoke_operator_key(fields: object) -> None:
    name = NameRequest.read(fields).name
    key = next((key for key in live_operator_keys() if key.name == name), None)
    if key is None:
        raise InvalidInput.at("name", gettext("No key has this name"))
    key.revoked_at = clock.now()
    record_person_change(PersonChange.OPERATOR_KEY_REVOKED, key.id)
    log_action(SHELL, OperatorAction.KEY_REVOKED, detail=name)


def _appoint(by: Operator, user: User, name: str | None) -> User:
    user = lock_user(user.id)
    if name and not user.name:
        rename_member(user, name)
    if not user.is_operator:
        user.is_operator = True
        log_action(by, OperatorAction.OPERATOR_ADDED, user_id=user.id)
    return user


def _set_up_tokens() -> list[str]:
    """This hour's first. Each operator ever added changes them, so a used one never revives."""
    added = db.session.scalar(
        select(func.count()).where(LogEntry.action == OperatorAction.OPERATOR_ADDED)
    )
    hours = (clock.now() - timedelta(hours=ago) for ago in range(SET_UP_LINK_HOURS + 1))
    return [keyed_hash("set-up", str(added), f"{hour:%F %H}").hex()[:40] for hour in hours]
