"""Signing in through the platform's OpenID provider, and being signed out by it.

Nothing is stored between leaving and coming back. `state` is the attempt itself, sealed for one
browser, and the nonce and PKCE verifier are derived from it. So tabs cannot disturb each other.
"""

import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import select

from portal.accounts.outside_tokens import TokenFault, TokenRefused, subject_of
from portal.accounts.sessions import PROOF_LASTS, SESSION_LIFETIME, BrowserSession, PlatformProof
from portal.accounts.users import User, lock_user
from portal.core import clock
from portal.core.db.session import db, transaction
from portal.core.i18n import N_
from portal.core.signing import keyed_hash, seal, unseal
from portal.signin import platform_client
from portal.signin.platform_accounts import account_of, follow_phone
from portal.signin.platform_client import PlatformRefusal, refusal_for
from portal.signin.sign_out import end_session

ATTEMPT_LASTS = timedelta(minutes=30)


class AttemptIsOver(PlatformRefusal):
    status = 400
    message = N_("This sign-in took too long, or began in another browser")


class NoSuchAccount(PlatformRefusal):
    message = N_(
        "You have no account here yet, and %(platform)s gave no confirmed phone number to make "
        "one with. Confirm your number there, and try again"
    )


class PhoneIsAnothers(PlatformRefusal):
    status = 409
    message = N_(
        "Your number in %(platform)s belongs to another account here, and a number never joins "
        "two accounts. Contact the portal's operator"
    )


class AccountWasErased(PlatformRefusal):
    message = N_("This account's data has been erased, so it cannot be signed in to")


class UnusableId(PlatformRefusal):
    message = N_(
        "%(platform)s gave a user id that is not a UUID, which the portal cannot use. "
        "Contact the portal's operator"
    )


class MustProveAgain(Exception):
    """The provider remembered a sign-in from before the person signed out here."""


_REFUSALS: dict[TokenFault, type[PlatformRefusal]] = {
    TokenFault.UNKNOWN_USER: NoSuchAccount,
    TokenFault.PHONE_TAKEN: PhoneIsAnothers,
    TokenFault.ERASED_USER: AccountWasErased,
    TokenFault.BAD_SUBJECT: UnusableId,
}


class SignInAttempt(NamedTuple):
    way_back: str
    again: bool  # the provider must ask who they are, even if it remembers
    began_at: datetime


class Admitted(NamedTuple):
    user: User
    proof: PlatformProof
    has_a_new_phone: bool


def begin(browser: str, way_back: str, *, again: bool) -> str:
    """The provider's address for a new attempt. Outside a transaction."""
    state = seal(_seal_of(browser), json.dumps([way_back, again, clock.now().timestamp()]))
    return platform_client.authorization_url(
        state=state,
        max_age=str(int(SESSION_LIFETIME.total_seconds())),  # obliges it to give `auth_time`
        **_secrets_of(state),
        **({"prompt": "login"} if again else {}),
    )


def attempt_in(state: str, browser: str) -> SignInAttempt | None:
    if (opened := unseal(_seal_of(browser), state)) is None:
        return None
    way_back, again, began_at = json.loads(opened)
    return SignInAttempt(way_back, again, _moment(began_at))


def claims_for(attempt: SignInAttempt, answer: Mapping[str, str]) -> dict[str, Any]:
    """Trades the provider's answer for what it says of the person. Outside a transaction."""
    if not clock.is_recent(attempt.began_at, ATTEMPT_LASTS):
        raise AttemptIsOver
    if "error" in answer or not answer.get("code"):
        raise refusal_for(answer.get("error", "no_code"), answer.get("error_description", ""))
    return platform_client.redeem(answer["code"], **_secrets_of(answer["state"]))


def admit(attempt: SignInAttempt, claims: Mapping[str, Any]) -> Admitted:
    """Finds or makes the account, and locks it for the session that the caller will start."""
    proven_at = _proven_at(attempt, claims)
    try:
        user = lock_user(account_of(claims).id)
        if user.signed_out_at and not _is_since(user.signed_out_at, attempt, claims):
            raise MustProveAgain
        has_moved = follow_phone(user, claims)
    except TokenRefused as refused:
        refused.log("platform.sign_in_refused")
        raise _REFUSALS[refused.fault] from None
    sid = _hashed(claims["sid"]) if claims.get("sid") else None
    return Admitted(user, PlatformProof(proven_at, sid, _moment(claims["iat"])), has_moved)


def log_out(logout_token: str) -> None:
    """Ends the sessions that a logout token names, and their apps'. Outside a transaction.

    Only those from before the token, by the provider's own clock, so a replay ends no later one.
    """
    claims = platform_client.read_logout_token(logout_token)
    named = select(BrowserSession.user_id, BrowserSession.id).where(
        BrowserSession.platform_issued_at <= _moment(claims["iat"])
    )
    if claims.get("sid"):
        named = named.where(BrowserSession.platform_sid == _hashed(claims["sid"]))
    if claims.get("sub"):
        try:
            named = named.where(BrowserSession.user_id == subject_of(claims))
        except TokenRefused:  # no session was ever made for it
            return
    with transaction():
        for user_id, session_id in db.session.execute(named.order_by(BrowserSession.id)).all():
            end_session(user_id, session_id)


def _proven_at(attempt: SignInAttempt, claims: Mapping[str, Any]) -> datetime:
    """When the person last proved who they are. A sign-in that was only remembered is not fresh."""
    if not claims.get("auth_time"):
        return clock.now() if attempt.again else clock.now() - PROOF_LASTS
    if (proven_at := _moment(claims["auth_time"])) >= attempt.began_at - clock.TOLERANCE:
        return clock.now()
    if attempt.again:
        raise refusal_for("stale_auth_time", "prompt=login was not honoured")
    return proven_at


def _is_since(moment: datetime, attempt: SignInAttempt, claims: Mapping[str, Any]) -> bool:
    was_asked_since = attempt.again and attempt.began_at >= moment
    return was_asked_since or (claims.get("auth_time") or 0) >= moment.timestamp()


def _secrets_of(state: str) -> dict[str, str]:
    return {name: keyed_hash(name, state).hex() for name in ("nonce", "code_verifier")}


def _seal_of(browser: str) -> str:
    return f"platform sign-in {browser}"


def _hashed(sid: object) -> str:
    return keyed_hash("platform session", str(sid)).hex()


def _moment(timestamp: float) -> datetime:
    try:
        return datetime.fromtimestamp(timestamp, UTC)
    except (OverflowError, OSError, TypeError, ValueError):
        raise refusal_for("invalid_claim", "a time is out of range") from None
