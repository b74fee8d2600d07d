"""Who is at the browser: the session, the browser's own token, and the language."""

import secrets
from datetime import timedelta
from uuid import UUID

import flask_babel
from flask import Response, after_this_request, g, request, session

from portal.accounts import sessions
from portal.accounts.sessions import PlatformProof, Proof, Proven, SignedIn
from portal.accounts.users import USE_PRECISION, User, note_use, set_language
from portal.core import clock
from portal.core.db.session import transaction
from portal.core.errors import Unauthorized
from portal.core.i18n import LANGUAGES
from portal.oidc.grants import follow_session
from portal.settings import Settings, current_settings
from portal.signin.sign_out import end_session

_LONGEST_COOKIE = timedelta(days=400)  # browsers allow no more
# So that open pages keep working, and a second tap on Sign out is known for one.
_OUTLIVES_A_SIGN_IN = {"csrf_token", "_permanent", "answers_shown"}


def identify_visitor() -> None:
    if not session.permanent:  # phones close browsers at will; open forms must survive that
        session.permanent = True
    if token := _cookie("session"):
        with transaction():
            g.signed_in = sessions.find_session(token)
            if (user := visitor()) and not (
                user.last_used_at and clock.is_recent(user.last_used_at, USE_PRECISION)
            ):
                note_use(user.id)


def visitor() -> User | None:
    signed_in: SignedIn | None = g.get("signed_in")
    return signed_in.user if signed_in else None


def current_session() -> SignedIn:
    signed_in: SignedIn | None = g.get("signed_in")
    if signed_in is None:
        raise Unauthorized
    return signed_in


def current_user() -> User:
    """The signed-in user. Without one, the visitor is sent to sign in."""
    return current_session().user


def proven() -> Proven | None:
    """How the visitor's session was proven. Call it in a transaction."""
    return sessions.how_proven(current_session().session_id)


def sign_in(
    user: User,
    proof: Proof,
    *,
    passkey_id: UUID | None = None,
    platform: PlatformProof | None = None,
) -> None:
    """Starts a new session, so that an id known before the sign-in is worth nothing after."""
    browser = browser_token() or secrets.token_urlsafe(24)
    token = sessions.start_session(
        user.id, browser, request.user_agent.string, proof, passkey_id=passkey_id, platform=platform
    )
    session.pop("signed_out", None)
    _replace_current_session(user, token)
    _set_cookie("session", token, sessions.SESSION_LIFETIME)
    _set_cookie("browser", browser, _LONGEST_COOKIE)
    # A cookie may be only the echo of the account's language at the last sign-in.
    is_own_choice = session.pop("chose_language", False) or not user.language
    if is_own_choice and (language := _language_of_browser()):
        set_language(user.id, language)
    elif user.language:
        _set_cookie("language", user.language, _LONGEST_COOKIE)


def sign_out() -> None:
    _end_current_session()
    _set_cookie("session", "", timedelta())
    for name in session.keys() - _OUTLIVES_A_SIGN_IN:
        del session[name]
    session["signed_out"] = True


def has_signed_out() -> bool:
    """Whether this browser signed out since its last sign-in.

    The platform may still remember it.
    """
    return "signed_out" in session


def browser_token() -> str | None:
    return _cookie("browser")


def client_address() -> str:
    return str(request.remote_addr)


def chosen_language() -> str | None:
    """The account's language, the browser's, or else that of the visitor's invitation."""
    user = visitor()
    suggested: str | None = g.get("suggested_language") or session.get("suggested_language")
    return (user and user.language) or _language_of_browser() or suggested


def suggest_language(language: str | None, *, from_now_on: bool) -> None:
    """Shows this page, or all until signing out, in the language, unless the person chose one."""
    if language:
        g.suggested_language = language
        if from_now_on and session.get("suggested_language") != language:
            session["suggested_language"] = language
        flask_babel.refresh()


def choose_language(language: str) -> None:
    _set_cookie("language", language, _LONGEST_COOKIE)
    if user := visitor():
        set_language(user.id, language)
    else:
        session["chose_language"] = True


def cookie_name(name: str, settings: Settings) -> str:
    """The full name. Over https it has __Host-, which no other host of the domain can set."""
    return f"{'__Host-' if settings.is_https else ''}portal_{name}"


def _end_current_session() -> None:
    if signed_in := g.get("signed_in"):
        end_session(signed_in.user.id, signed_in.session_id)


def _replace_current_session(user: User, token: str) -> None:
    """Ends the old session. If it was the same person's, their apps follow the new one."""
    old: SignedIn | None = g.get("signed_in")
    if old and old.user.id == user.id and (new := sessions.find_session(token)):
        follow_session(user.id, old.session_id, new.session_id)
    _end_current_session()


def _language_of_browser() -> str | None:
    language = _cookie("language")
    return language if language in LANGUAGES else None


def _cookie(name: str) -> str | None:
    return request.cookies.get(cookie_name(name, current_settings()))


def _set_cookie(name: str, value: str, lifetime: timedelta) -> None:
    settings = current_settings()

    @after_this_request
    def set_it(response: Response) -> Response:
        response.set_cookie(
            cookie_name(name, settings),
            value,
            max_age=lifetime,
            secure=settings.is_https,
            httponly=True,
            samesite="Lax",
        )
        return response
