"""Helping a person. Their phone travels sealed in the address, so no log or history holds it."""

from uuid import UUID

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.operators import ProofNeeded
from portal.accounts.sign_in_links import owner_of_link
from portal.accounts.users import PhoneTaken, UserNotFound
from portal.companies.errors import LastOwner
from portal.console import people
from portal.console.account_recovery import integrations_of
from portal.console.attention import needs_attention
from portal.core.db.session import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.paperwork.queries import portals_receipts
from portal.web.console.guard import current_operator, operator_blueprint
from portal.web.shared.forms import errors_by_field, form_fields, from_last_step, to_next_step

bp = operator_blueprint("people", "/people")


class SomeoneElse(ConcurrencyConflict):
    message = N_("This was changed after you opened the page, so nothing was saved")


@bp.get("")
def index(invalid: InvalidInput | None = None) -> ResponseReturnValue:
    page = render_template("console/people.html", errors=errors_by_field(invalid))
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
        receipts = portals_receipts(current_operator(), person.user.id) if person.user else []
        is_live = owner_of_link(link.rpartition("/")[2]) is not None
    return render_template(
        "console/person.html",
        person=person,
        attention=attention,
        receipts=receipts,
        link=is_live and link,
    )


@bp.route("/person/link", methods=["GET", "POST"])
def issue_link() -> ResponseReturnValue:
    if request.method != "POST":
        return _page("link")
    try:
        with transaction():
            by, fields = current_operator(), form_fields("reason")
            if _person().user or "userId" in request.form:
                link = people.issue_link(by, _shown_user_id(), fields)
            else:
                link = people.let_invitee_in(by, _phone(), fields)
    except (InvalidInput, ConcurrencyConflict) as refusal:
        return _page("link", refusal)
    return to_next_step(url_for(".show"), phone=_phone(), link=link)


@bp.route("/person/phone", methods=["GET", "POST"])
def change_phone() -> ResponseReturnValue:
    if request.method != "POST":
        return _page("phone")
    fields = form_fields("phoneNumber", "reason") | {"endIntegrations": "keep" not in request.form}
    try:
        with transaction():
            user_id = _shown_user_id()
            people.move_account(current_operator(), user_id, fields)
            phone = people.Move.read(fields).phone_number
    except (InvalidInput, PhoneTaken, SomeoneElse) as refusal:
        return _page("phone", refusal)
    flash(gettext("The number is changed, and the account's devices are signed out."), "success")
    return to_next_step(url_for(".show"), phone=phone)


@bp.route("/person/merge", methods=["GET", "POST"])
def merge() -> ResponseReturnValue:
    """Finds the other account and shows it first. Only that page's form merges."""
    if request.method != "POST":
        return _page("merge")
    other = None
    try:
        with transaction():
            other = people.look_up(current_operator(), form_fields("phoneNumber"))
            if other.user is None:
                raise InvalidInput.at("phoneNumber", UserNotFound().title)
            is_shown = request.form.get("dropId", type=UUID) == other.user.id
            if is_shown:
                people.merge(
                    current_operator(), _shown_user_id(), other.user.id, form_fields("reason")
                )
    except (InvalidInput, ConcurrencyConflict) as refusal:
        return _page("merge", refusal, other=other)
    if not is_shown:
        return _page("merge", other=other)
    flash(gettext("Accounts merged"), "success")
    return redirect(url_for(".index"), 303)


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


def _person() -> people.PersonSummary:
    return people.person_with(current_operator(), _phone())


def _shown_user_id() -> UUID:
    """The account that the form showed. Refuses if the number has passed to another since."""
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
    needs_no_account = name == "erase" or (name == "link" and person.waiting)
    if person.user is None and not needs_no_account:
        flash(gettext(UserNotFound.message), "warning")
        return to_next_step(url_for(".show"), phone=person.phone)
    page = render_template(
        f"console/person_{name}.html",
        person=person,
        integrations=integrations,
        refusal=refusal,
        errors=errors_by_field(refusal),
        **context,
    )
    return page, refusal.status if refusal else 200
