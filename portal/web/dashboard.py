"""The frame of a company's pages. Each URL names its company, so two tabs cannot cross."""

from typing import Any

from flask import Blueprint, g, redirect, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access import Access, Actor, access_of
from portal.companies.models import Permission
from portal.companies.queries import companies_of
from portal.core.database import transaction
from portal.core.errors import Forbidden
from portal.core.shares import take_share
from portal.notifications.holds import is_held_up
from portal.notifications.messages import Kind
from portal.web.forms import way_back
from portal.web.visitor import current_user


def company_blueprint(
    name: str, url_prefix: str, *needs: Permission, owners_only: bool = False
) -> Blueprint:
    """Its views find the company in `current_actor()`, and their links inherit it."""
    bp = Blueprint(name, __name__, url_prefix=f"/c/<id:company_id>{url_prefix}")

    @bp.url_value_preprocessor
    def take_company(endpoint: str | None, values: dict[str, Any] | None) -> None:
        g.company_id = (values or {}).pop("company_id")

    @bp.url_defaults
    def give_company(endpoint: str, values: dict[str, Any]) -> None:
        values.setdefault("company_id", g.get("company_id"))

    @bp.before_request
    def guard() -> None:
        """Actions check again under their lock; this keeps forms from those who cannot use them."""
        with transaction():
            g.companies = companies_of(current_user().id)
            g.sms_are_held_up = is_held_up(Kind.INVITATION, g.company_id)
        for access in g.companies:
            may_enter = access.is_owner if owners_only else access.can(*needs)
            if access.company.id == g.company_id and may_enter:
                g.access = access
                take_share(g.company_id)
                return
        raise Forbidden

    return bp


def current_access() -> Access:
    access: Access = g.access
    return access


def current_actor() -> Actor:
    return Actor(current_user().id, g.company_id)


def redirect_if_still_allowed(endpoint: str, *needs: Permission) -> ResponseReturnValue:
    """After a change that may have cost the manager their own access."""
    with transaction():
        access = access_of(current_user().id, current_access().company)
    return redirect(way_back(url_for(endpoint)) if access.can(*needs) else "/", 303)
