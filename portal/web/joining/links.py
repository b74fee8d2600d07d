"""A manager's join links, and their posters."""

from uuid import UUID

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.companies.roles.definitions import roles_to_offer
from portal.core.db.session import transaction
from portal.core.errors import Refusal
from portal.core.i18n import gettext
from portal.joining import links
from portal.joining.models import LinkNotFound
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, form_fields, form_number, form_terms

bp = company_blueprint("join_links", "/join-links", Permission.MANAGE_USERS)


@bp.get("")
def index() -> ResponseReturnValue:
    with transaction():
        found = links.links_with_state(current_access())
    return render_template("joining/links/index.html", found=found)


@bp.get("/new")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        roles = list(filter(links.is_for_strangers, roles_to_offer(current_access())))
    page = render_template(
        "joining/links/form.html",
        roles=roles,
        limits=links,
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/new")
def create() -> ResponseReturnValue:
    fields = form_fields("name") | form_terms() | {"maxRequests": form_number("maxRequests")}
    try:
        with transaction():
            link = links.create_link(current_actor(), fields)
    except Refusal as refusal:
        return form(refusal)
    return redirect(url_for(".show", link_id=link.id), 303)


@bp.get("/<id:link_id>")
def show(link_id: UUID) -> ResponseReturnValue:
    return _page("show", link_id)


@bp.get("/<id:link_id>/poster")
def poster(link_id: UUID) -> ResponseReturnValue:
    return _page("poster", link_id)


@bp.post("/<id:link_id>/delete")
def delete(link_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            links.delete_link(current_actor(), link_id)
    except LinkNotFound as refusal:  # deleted from another page
        flash(refusal.title, "info")
    else:
        flash(gettext("Join link deleted"), "success")
    return redirect(url_for(".index"), 303)


def _page(name: str, link_id: UUID) -> str:
    company = current_access().company
    with transaction():
        link = links.get_link(current_access(), link_id)
        role, closed = links.role_of(link), links.why_closed(link, company)
    return render_template(
        f"joining/links/{name}.html", link=link, role=role, closed=closed, company=company
    )
