"""An app's last sign-in and last mistake, so that an owner can mend its set-up alone."""

from contextlib import suppress
from datetime import datetime, timedelta

from authlib.oauth2.rfc6749.util import extract_basic_authorization
from sqlalchemy import select, update
from sqlalchemy.orm import InstrumentedAttribute

from portal.core import clock
from portal.core.db.session import db
from portal.core.text import has_control_characters
from portal.oidc.models import App, Mistake
from portal.oidc.protocol.flows import USED_TWICE, RefreshFlow
from portal.oidc.protocol.messages import Call, OAuthAnswer
from portal.oidc.registry import find_app

_PRECISION = timedelta(seconds=10)  # or every refresh of every member would write the app's row
_MAX_DETAIL_LENGTH = 300

# The person's own doing, or what a silent request is meant to find out.
_NO_MISTAKE = {
    *("access_denied", "login_required", "consent_required"),
    *("interaction_required", "account_selection_required"),
}
# By words in the error's code or description. The first that fits counts.
_MISTAKES = {
    USED_TWICE: Mistake.REUSE,
    "Redirect URI": Mistake.REDIRECT,
    "Missing 'redirect_uri'": Mistake.REDIRECT,
    "Missing 'code_challenge'": Mistake.NO_PKCE,
    "challenge": Mistake.WRONG_PKCE,
    "code_verifier": Mistake.WRONG_PKCE,
    "invalid_scope": Mistake.SCOPE,
    "unsupported_": Mistake.FLOW,
    "response_": Mistake.FLOW,
    "invalid_client": Mistake.SECRET,
    "invalid_grant": Mistake.CODE,
}


def note_trade(call: Call, answer: OAuthAnswer) -> None:
    """Notes how a call for tokens went."""
    assert isinstance(answer.body, dict)
    is_a_refresh = call.payload.grant_type == RefreshFlow.GRANT_TYPE
    error, description = answer.body.get("error"), answer.body.get("error_description")
    if error is None:
        _note(call.client, App.last_refresh_at if is_a_refresh else App.last_sign_in_at)
    elif not (is_a_refresh and error == "invalid_grant") or description == USED_TWICE:
        note_refusal(call, error, description)  # the other is how a leaver is shut out


def note_refusal(call: Call, error: str, description: str | None) -> None:
    if error in _NO_MISTAKE or (app := _app_that_made(call)) is None:
        return
    said = f"{error}: {description or ''}"
    mistake = next((kind for words, kind in _MISTAKES.items() if words in said), Mistake.OTHER)
    details = {Mistake.REDIRECT: call.payload.redirect_uri, Mistake.OTHER: said}
    note_mistake(app, mistake, details.get(mistake))


def note_mistake(app: App, mistake: Mistake, detail: str | None) -> None:
    detail = detail[:_MAX_DETAIL_LENGTH] if detail and not has_control_characters(detail) else None
    _note(app, App.last_mistake_at, last_mistake=mistake, last_mistake_detail=detail)


def _note(app: App, moment: InstrumentedAttribute[datetime | None], **values: object) -> None:
    """Sets the moment to now. It waits for no lock: a note must never hold up a sign-in."""
    last = getattr(app, moment.key)
    is_news = any(getattr(app, name) != value for name, value in values.items())
    is_overtaken = last and app.last_mistake_at and last < app.last_mistake_at
    if is_news or is_overtaken or not (last and clock.is_recent(last, _PRECISION)):
        free = select(App.id).filter_by(id=app.id).with_for_update(key_share=True, skip_locked=True)
        noted = update(App).where(App.id.in_(free)).values({moment.key: clock.now(), **values})
        db.session.connection().execute(noted)


def _app_that_made(call: Call) -> App | None:
    client_id = None
    with suppress(ValueError):  # a malformed header
        client_id, _ = extract_basic_authorization(call.headers)
    return find_app(client_id or call.payload.client_id or "")
