"""An owner erases one person in the company, and sets how long candidates are kept."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.users import PhoneRequest
from portal.companies.access_checks import authorize_owner
from portal.companies.locks import Lock
from portal.companies.models import CompanyInfo, Permission
from portal.companies.profile.details import MAX_RETENTION_DAYS, patch_company
from portal.core.db.session import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.core.signing import keyed_hash
from portal.retention.candidates import count_due
from portal.retention.erasure_in_a_company import (
    AlreadyErased,
    ErasedHere,
    StillAMember,
    erase_here,
    foresee_erasure_here,
    whom_to_erase,
)
from portal.retention.known_to_a_company import Holder, names_of
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, form_fields, form_number
from portal.web.shared.stale_forms import ShownValues, StaleForm, one

bp = company_blueprint("erasing", "/settings/erasure", Permission.MANAGE_USERS, owners_only=True)

_DAYS = "candidateRetentionDays"


class NotAsListed(ConcurrencyConflict):
    message = N_("Things have changed since that page, so nothing was done. Check again")


@bp.get("")
def index(refusal: Refusal | None = None) -> ResponseReturnValue:
    version, errors = _version(current_access().company), errors_by_field(refusal)
    if isinstance(refusal, StillAMember):
        errors = {"phoneNumber": refusal.title}
    page = render_template(
        "companies/erasure/index.html",
        version=version,
        most=MAX_RETENTION_DAYS,
        refusal=refusal,
        errors=errors,
    )
    return page, refusal.status if refusal else 200


@bp.post("/person")
def erase() -> ResponseReturnValue:
    """Says first what would go. Only that page's form, which carries the list, erases."""
    fields, listed, changed = form_fields("phoneNumber"), request.form.get("listed"), None
    actor, row_id = current_actor(), request.form.get("row", type=UUID)
    try:
        phone = PhoneRequest.read(fields).phone_number
        if listed is not None:
            try:
                with transaction():
                    holder = whom_to_erase(actor.company_id, phone, row_id)
                    if _digest(holder, erase_here(actor, fields, row_id)) != listed:
                        raise NotAsListed
                return _back(gettext("The person's data is erased."))
            except NotAsListed as refusal:
                changed = refusal
        with transaction():
            foreseen = foresee_erasure_here(actor, fields, row_id)
            holder = whom_to_erase(actor.company_id, phone, row_id)
            names = names_of(actor.company_id, holder)
    except (InvalidInput, StillAMember) as refusal:
        return index(refusal)
    except AlreadyErased as refusal:
        flash(refusal.title, "info")
        return redirect(url_for(".index"), 303)
    page = render_template(
        "companies/erasure/person.html",
        phone=phone,
        names=names,
        row_id=row_id,
        foreseen=foreseen,
        listed=_digest(holder, foreseen),
        refusal=changed,
    )
    return page, changed.status if changed else 200


def _digest(holder: Holder, erased: ErasedHere) -> str:
    """Stands for who goes and what goes. Two holders of a number may have the same counts."""
    return keyed_hash(
        "erasure", holder.periods[0].phone, str(holder.periods[0].since), str(erased)
    ).hex()


@bp.post("/period")
def set_period() -> ResponseReturnValue:
    """A period is saved only by the page that has said how many it would erase now."""
    due = 0
    try:
        with transaction():
            _version(authorize_owner(current_actor(), Lock.EXCLUSIVE).company).require_shown()
            company = patch_company(current_actor(), {_DAYS: form_number(_DAYS)})
            if days := company.candidate_retention_days:
                due = count_due(company.id, days)
                if request.form.get("listed", -1, type=int) < due:
                    raise NotAsListed
    except NotAsListed:
        return render_template("companies/erasure/period.html", days=days, due=due)
    except (InvalidInput, StaleForm) as refusal:
        return index(refusal)
    return _back(gettext("Saved"))


def _version(company: CompanyInfo) -> ShownValues:
    return ShownValues(
        one(_DAYS, gettext("Days to keep candidates"), company.candidate_retention_days)
    )


def _back(news: str) -> ResponseReturnValue:
    flash(news, "success")
    return redirect(url_for(".index"), 303)
