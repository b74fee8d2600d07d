"""The face that a company shows its invitees, and asking for it to be verified."""

from flask import flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic.alias_generators import to_camel

from portal.companies.access_checks import authorize_owner
from portal.companies.locks import Lock
from portal.companies.models import CompanyInfo, Permission
from portal.companies.profile import logo_limits, logos
from portal.companies.profile.details import PROFILE_FIELDS, patch_company
from portal.companies.profile.logo_files import NoReaderForLogo, as_logo, too_large
from portal.companies.profile.verification import NothingToCheck, ask_to_be_verified
from portal.core.db.session import transaction
from portal.core.documents import MAX_TEXT_LENGTH
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.core.phones import format_phone
from portal.web.companies.wording import profile_label
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, form_fields
from portal.web.shared.stale_forms import ShownValues, StaleForm, one

bp = company_blueprint("profile", "/settings/profile", Permission.MANAGE_USERS, owners_only=True)


@bp.get("")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    company = current_access().company
    page = render_template(
        "companies/profile.html",
        values=_as_shown(company),
        version=_version(company),
        refusal=refusal,
        errors=errors_by_field(refusal),
        logo_limits=logo_limits,
        logo_is_too_large=too_large(),
        MAX_TEXT_LENGTH=MAX_TEXT_LENGTH,
    )
    return page, refusal.status if refusal else 200


# The page is one form, and each of its buttons saves what was typed and chosen.


@bp.post("")
def save() -> ResponseReturnValue:
    return _save_form() or _back(gettext("Saved"))


@bp.post("/logo")
def upload_logo() -> ResponseReturnValue:
    return _save_form(needs_a_logo=True) or _back(gettext("Saved"))


@bp.post("/logo/remove")
def remove_logo() -> ResponseReturnValue:
    if refused := _save_form():
        return refused
    if request.files.get("logo"):  # the chosen one has taken its place
        return _back(gettext("Saved"))
    with transaction():
        key = authorize_owner(current_actor(), Lock.EXCLUSIVE).company.logo_key
        if key and request.form.get("logoKey", key) != key:
            changed = gettext("The logo was changed after you opened the page, so it stays.")
            return _back(changed, "warning")
        logos.set_logo(current_actor(), None)
    return _back(gettext("The logo is removed."))


@bp.post("/verification")
def ask_for_verification() -> ResponseReturnValue:
    if refused := _save_form():
        return refused
    try:
        with transaction():
            ask_to_be_verified(current_actor())
    except NothingToCheck as refusal:
        return _back(refusal.title, "error")
    return redirect(url_for(".form"), 303)


def _save_form(*, needs_a_logo: bool = False) -> ResponseReturnValue | None:
    """Saves the logo and the profile, or gives the form back with its refusal.

    The logo is kept even if the profile is refused, since a page cannot come back with its file.
    """
    actor, file = current_actor(), request.files.get("logo")
    sent = [name for name in map(to_camel, PROFILE_FIELDS) if name in request.form]
    try:
        if file or needs_a_logo:
            image = as_logo(file.read() if file else b"", actor.company_id)
            with transaction():
                logos.set_logo(actor, image)
        with transaction():
            g.access = authorize_owner(actor, Lock.EXCLUSIVE)  # a refusal shows the new logo
            _version(g.access.company).require_shown()
            patch_company(actor, form_fields(*sent))
    except (InvalidInput, NoReaderForLogo, StaleForm) as refusal:
        return form(refusal)
    return None


def _as_shown(company: CompanyInfo) -> dict[str, str | None]:
    values = {name: getattr(company, name) for name in PROFILE_FIELDS}
    return values | {"contact_phone": company.contact_phone and format_phone(company.contact_phone)}


def _version(company: CompanyInfo) -> ShownValues:
    shown = _as_shown(company).items()
    return ShownValues(*(one(to_camel(name), profile_label(name), value) for name, value in shown))


def _back(notice: str, tone: str = "success") -> ResponseReturnValue:
    flash(notice, tone)
    return redirect(url_for(".form"), 303)
