"""Helping a person. Their phone travels sealed in the address, so no log or history holds it."""

from uuid import UUID

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.operators import ProofNeeded
from portal.accounts.sign_in_links import owner_of_link
from portal.accounts.users import PhoneTaken, UserNotFound
from portal.companies.errors import LastOwner
from portal.core.database import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.web.forms import errors_by_field, form_fields, from_last_step, to_next_step
from portal.web.operator.guard import current_operator, operator_blueprint
from portal.workflows.operating import people
from portal.workflows.operating.watching import needs_attention
from portal.workflows.recovery import integrations_of

bp = operator_blueprint("people", "/people")


class SomeoneElse(ConcurrencyConflict):
    message = N_("This was changed after you opened the page, so nothing was saved")


@bp.get("")
def index(invalid: InvalidInput | None = None) -> ResponseReturnValue:
    page = render_template("operator/people.html", errors=errors_by_field(invalid))
    return page, 400 if invalid else 200


@bp.post("")
def find() -> ResponseReturnValue:
    try:
        with transaction():
            person = people.look_up(current_operator(), form_fields("phoneNumber"))
    except InvalidInput as invalid:
        return index(invalid)
    return to_next_step(url_for(".show"), phone=person.phone)


@bp.get("/person")
def show() -> ResponseReturnValue:
    link = from_last_step().get("link", "")
    with transaction():
        person, attention = _person(), needs_attention(current_operator())
        is_live = owner_of_link(link.rpartition("/")[2]) is not None
    return render_template(
        "operator/person.html", person=person, attention=attention, link=is_live and link
    )


@bp.route("/person/link", methods=["GET", "POST"])
def issue_link() -> ResponseReturnValue:
    if request.method != "POST":
        return _page("link")
    try:
        with transaction():
            link = people.issue_link(current_operator(), _shown_user_id(), form_fields("reason"))
    except (InvalidInput, SomeoneElse) as refusal:
        return _page("link", refusal)
    return to_next_step(url_for(".show"), phone=_phone(), link=link)


@bp.route("/person/phone", methods=["GET", "POST"])
def change_phone() -> ResponseReturnValue:
    if request.method != "POST":
        return _page("phone")
    fields = form_fields("phoneNumber", "reason") | {"endIntegrations": "end" in request.form}
    try:
        with transaction():
            user_id = _shown_user_id()
            people.move_account(current_operator(), user_id, fields)
            phone = people.Move.read(fields).phone_number
    except (InvalidInput, PhoneTaken, SomeoneElse) as refusal:
        return _page("phone", refusal)
    flash(gettext("The number is changed, and the account's devices are signed out."), "success")
    return to_next_step(url_for(".show"), phone=phone)


@bp.route("/person/erase", methods=["GET", "POST"])
def erase(refusal: Refusal | None = None) -> ResponseReturnValue:
    if request.method == "POST" and not refusal:
        try:
            with transaction():
                erased = people.erase(current_operator(), _phone(), form_fields("reason"))
                if request.form.get("listed", str(erased)) != str(erased):
                    raise SomeoneElse
        except (InvalidInput, LastOwner, ConcurrencyConflict) as refused:
            return erase(refused)
        flash(gettext("The person's data is erased."), "success")
        return redirect(url_for(".index"), 303)
    try:
        with transaction():
            foreseen = people.foresee_erasure(current_operator(), _phone())
    except (LastOwner, people.OwnAccount) as owner:
        return _page("erase", obstacle=owner)
    return _page("erase", refusal, foreseen=foreseen)


def _phone() -> str:
    return from_last_step().get("phone") or abort(redirect(url_for(".index"), 303))


def _person() -> people.Person:
    return people.person_with(current_operator(), _phone())


def _shown_user_id() -> UUID:
    """The number may have passed to another account since the page was opened."""
    user = _person().user
    if user is None or request.form.get("userId", user.id, type=UUID) != user.id:
        raise SomeoneElse
    return user.id


def _page(name: str, refusal: Refusal | None = None, **context: object) -> ResponseReturnValue:
    if not current_operator().is_freshly_proven:
        raise ProofNeeded
    with transaction():
        person = _person()
        integrations = person.user and integrations_of(person.user.id)
    if person.user is None and name != "erase":
        flash(gettext(UserNotFound.message), "warning")
        return to_next_step(url_for(".show"), phone=person.phone)
    page = render_template(
        f"operator/person_{name}.html",
        person=person,
        integrations=integrations,
        refusal=refusal,
        errors=errors_by_field(refusal),
        **context,
    )
    return page, refusal.status if refusal else 200
