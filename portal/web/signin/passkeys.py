"""Signing in with a passkey, and keeping one's own under Account."""

from uuid import UUID

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf

from portal.accounts import passkeys, webauthn
from portal.accounts.operators import must_use_a_passkey
from portal.accounts.sessions import PROOF_LASTS, Proof, is_by_passkey, signed_in_at
from portal.accounts.users import get_user
from portal.core import clock
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal, Unauthorized
from portal.core.i18n import gettext
from portal.core.urls import host_of
from portal.settings import current_settings
from portal.signin.sign_out import remove_passkey
from portal.team.pausing import resume_by_passkey
from portal.web.shared.forms import errors_by_field, form_fields, way_back
from portal.web.shared.jinja_setup import device
from portal.web.shared.stale_forms import ShownValues, StaleForm, one
from portal.web.shared.visitor import current_session, current_user, sign_in

bp = Blueprint("passkeys", __name__)


@bp.app_template_global()
def passkeys_work_here() -> bool:
    """Whether passkeys are a way in, and the request came to the host name that they belong to."""
    is_their_host = passkeys.relying_party() == host_of(request.host_url)
    return is_their_host and not current_settings().oidc_only


@bp.app_template_global()
def passkey_challenge() -> str:
    return webauthn.options_to_sign_in(_browser())


@bp.post("/sign-in/passkey")
def use() -> ResponseReturnValue:
    try:
        with transaction():
            passkey = webauthn.prove_passkey(_browser(), request.form.get("credential", ""))
            sign_in(get_user(passkey.user_id), Proof.PASSKEY, passkey_id=passkey.id)
        with transaction():
            resume_by_passkey(passkey.user_id)
    except webauthn.PasskeyRefused as refusal:
        flash(refusal.title, "error")
        if "returnIfRefused" not in request.form:
            return redirect(url_for("signin.phone_form", next=way_back("") or None), 303)
    return redirect(way_back("/"), 303)


@bp.get("/account/proof")
def proof() -> ResponseReturnValue:
    user = current_user()
    with transaction():
        only_passkey, has_any = must_use_a_passkey(user.id), bool(passkeys.passkeys_of(user.id))
    return render_template("signin/passkeys/proof.html", only_passkey=only_passkey, has_any=has_any)


@bp.get("/account/passkeys/new")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    user = current_user()
    if not passkeys_work_here():
        return redirect(url_for("account.show"), 303)
    _require_proof(url_for(".form", next=way_back("") or None), fresh=True)
    with transaction():
        options = webauthn.options_to_add(user, _browser())
    name = device(request.user_agent.string)
    page = render_template(
        "signin/passkeys/form.html",
        options=options,
        name=name,
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/account/passkeys/new")
def add() -> ResponseReturnValue:
    _require_proof(url_for(".form", next=way_back("") or None), fresh=True)
    (user, session_id), answer = current_session(), request.form.get("credential", "")
    try:
        with transaction():
            passkey = webauthn.add_passkey(user.id, _browser(), answer, form_fields("name"))
            if signed_in_at(session_id) is None:  # put out while this waited for the account's lock
                raise Unauthorized
            # Or an operator would be asked for it at once.
            sign_in(user, Proof.PASSKEY, passkey_id=passkey.id)
    except (InvalidInput, webauthn.PasskeyRefused) as refusal:
        return form(refusal)
    flash(gettext("Passkey added. Next time you can sign in without a code."), "success")
    return redirect(way_back(url_for("account.show")), 303)


@bp.get("/account/passkeys/<id:passkey_id>")
def show(passkey_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        passkey = _own(passkey_id)
    page = render_template(
        "signin/passkeys/show.html",
        passkey=passkey,
        version=_version(passkey),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/account/passkeys/<id:passkey_id>")
def rename(passkey_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            _version(_own(passkey_id)).require_shown()
            passkeys.rename_passkey(current_user().id, passkey_id, form_fields("name"))
    except (InvalidInput, StaleForm) as refusal:
        return show(passkey_id, refusal)
    flash(gettext("Saved"), "success")
    return redirect(url_for("account.show"), 303)


@bp.post("/account/passkeys/<id:passkey_id>/remove")
def remove(passkey_id: UUID) -> ResponseReturnValue:
    _require_proof(url_for(".show", passkey_id=passkey_id), fresh=False)
    with transaction():
        remove_passkey(current_session(), passkey_id)
    flash(gettext("Passkey removed"), "success")
    return redirect(url_for("account.show"), 303)


def _require_proof(then: str, *, fresh: bool) -> None:
    """Sends the person to sign in again if need be. A code must not replace an operator's key."""
    user, session_id = current_session()
    with transaction():
        since = signed_in_at(session_id)
        is_too_weak = must_use_a_passkey(user.id) and not is_by_passkey(session_id)
    if is_too_weak or (fresh and (since is None or not clock.is_recent(since, PROOF_LASTS))):
        abort(redirect(url_for(".proof", next=then), 303))


def _own(passkey_id: UUID) -> passkeys.Passkey:
    own = {passkey.id: passkey for passkey in passkeys.passkeys_of(current_user().id)}
    if passkey_id not in own:  # removed from another page
        abort(redirect(url_for("account.show"), 303))
    return own[passkey_id]


def _version(passkey: passkeys.Passkey) -> ShownValues:
    return ShownValues(one("name", gettext("Title"), passkey.name))


def _browser() -> str:
    generate_csrf()
    return str(session["csrf_token"])
