"""The face that a company shows its invitees, and asking for it to be verified."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic.alias_generators import to_camel

from portal.companies import logos
from portal.companies.access import Lock, authorize_owner
from portal.companies.models import Company, Permission
from portal.companies.profile import PROFILE_FIELDS, patch_company
from portal.companies.verification import NothingToCheck, ask_to_be_verified
from portal.core.database import transaction
from portal.core.documents import MAX_TEXT_LENGTH
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.core.phones import format_phone
from portal.web.company_wording import profile_label
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.editing import StaleForm, Version, one
from portal.web.forms import errors_by_field, form_fields

bp = company_blueprint("profile", "/settings/profile", Permission.MANAGE_USERS, owners_only=True)


@bp.get("")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    company = current_access().company
    page = render_template(
        "company/profile.html",
        values=_as_shown(company),
        version=_version(company),
        refusal=refusal,
        errors=errors_by_field(refusal),
        logos=logos,
        MAX_TEXT_LENGTH=MAX_TEXT_LENGTH,
    )
    return page, refusal.status if refusal else 200


@bp.post("")
def save() -> ResponseReturnValue:
    sent = [name for name in map(to_camel, PROFILE_FIELDS) if name in request.form]
    try:
        with transaction():
            _version(authorize_owner(current_actor(), Lock.EXCLUSIVE).company).require_shown()
            patch_company(current_actor(), form_fields(*sent))
    except (InvalidInput, StaleForm) as refusal:
        return form(refusal)
    return _back(gettext("Saved"))


@bp.post("/logo")
def upload_logo() -> ResponseReturnValue:
    from portal.companies.logo_files import as_logo  # few processes ever need Pillow's memory

    file = request.files.get("logo")
    try:
        image = as_logo(file.read() if file else b"")
    except InvalidInput as invalid:
        return form(invalid)
    with transaction():
        logos.set_logo(current_actor(), image)
    return _back(gettext("Saved"))


@bp.post("/logo/remove")
def remove_logo() -> ResponseReturnValue:
    with transaction():
        key = authorize_owner(current_actor(), Lock.EXCLUSIVE).company.logo_key
        if key and request.form.get("logoKey", key) != key:
            return _back(gettext(StaleForm.message), "warning")
        logos.set_logo(current_actor(), None)
    return _back(gettext("The logo is removed."))


@bp.post("/verification")
def ask_for_verification() -> ResponseReturnValue:
    try:
        with transaction():
            ask_to_be_verified(current_actor())
    except NothingToCheck as refusal:
        return _back(refusal.title, "error")
    return redirect(url_for(".form"), 303)


def _as_shown(company: Company) -> dict[str, str | None]:
    values = {name: getattr(company, name) for name in PROFILE_FIELDS}
    return values | {"contact_phone": company.contact_phone and format_phone(company.contact_phone)}


def _version(company: Company) -> Version:
    shown = _as_shown(company).items()
    return Version(*(one(to_camel(name), profile_label(name), value) for name, value in shown))


def _back(notice: str, tone: str = "success") -> ResponseReturnValue:
    flash(notice, tone)
    return redirect(url_for(".form"), 303)
