"""The frame of a company's pages. Each URL names its company, so two tabs cannot cross."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Blueprint, current_app, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access import Access, Actor
from portal.companies.access_checks import access_of, companies_of
from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.core.errors import Forbidden
from portal.core.request_limit import take_request_slot
from portal.sms.models import MessageKind
from portal.sms.sender.holds import is_held_up
from portal.web.shared.forms import way_back
from portal.web.shared.visitor import current_user

View = TypeVar("View", bound=Callable[..., object])

_NEEDED_BY: dict[object, str] = {}


def needing(right: str) -> Callable[[View], View]:
    """Says beside a view that it needs this right, and not what the rest of its blueprint does."""

    def note(view: View) -> View:
        _NEEDED_BY[view] = right
        return view

    return note


for_readers = needing(Permission.READ_USERS)


def company_blueprint(
    name: str, url_prefix: str, *needs: str, owners_only: bool = False
) -> Blueprint:
    """A blueprint of a company's pages.

    Views get `current_actor()`, and links inherit the company.
    """
    bp = Blueprint(name, __name__, url_prefix=f"/c/<id:company_id>{url_prefix}")

    @bp.url_value_preprocessor
    def take_company(endpoint: str | None, values: dict[str, Any] | None) -> None:
        g.company_id = (values or {}).pop("company_id")

    @bp.url_defaults
    def give_company(endpoint: str, values: dict[str, Any]) -> None:
        values.setdefault("company_id", g.get("company_id"))

    @bp.before_request
    def guard() -> None:
        """Refuses pages to those who cannot use them. Actions check again under their lock."""
        with transaction():
            g.companies = companies_of(current_user().id)
            g.sms_are_held_up = is_held_up(MessageKind.INVITATION, g.company_id)
        own = _NEEDED_BY.get(current_app.view_functions[str(request.endpoint)])
        for access in g.companies:
            may_enter = access.is_owner if owners_only else access.can(*([own] if own else needs))
            if access.company.id == g.company_id and may_enter:
                g.access = access
                take_request_slot(g.company_id, access.user_id)
                return
        raise Forbidden

    return bp


def current_access() -> Access:
    access: Access = g.access
    return access


def current_actor() -> Actor:
    return Actor(current_user().id, g.company_id)


def redirect_if_still_allowed(endpoint: str, *needs: Permission) -> ResponseReturnValue:
    """Goes back, or home if the change has cost the manager their own access."""
    with transaction():
        access = access_of(current_user().id, current_access().company)
    return redirect(way_back(url_for(endpoint)) if access.can(*needs) else "/", 303)
