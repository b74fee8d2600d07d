"""All companies, as an operator looks through them."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, exists, false, literal, select, true

from portal.accounts.operators import Operator, authorize_operator
from portal.accounts.users import User
from portal.companies.models import Company, CompanyStatus, RoleAssignment, owner_role_id
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.search import SearchText, folded, matches
from portal.core.db.session import db


class CompanyFilter(PageRequest):
    q: SearchText = ""
    status: CompanyStatus | None = None
    verified: bool | None = None


def list_companies(by: Operator, fields: object) -> Page[Company]:
    authorize_operator(by)
    wanted = CompanyFilter.read(fields)
    query = select(Company).where(_matching(wanted.q) if wanted.q else true())
    if wanted.status:
        query = query.where(Company.status == wanted.status)
    if wanted.verified is not None:
        query = query.where(Company.is_verified == wanted.verified)
    order = (Company.created_at, Company.id)
    return fetch_page(query, wanted, by=order, item=lambda company: company)


def owners_of(company_id: UUID) -> Sequence[User]:
    owns = (RoleAssignment.role_id == owner_role_id()) & RoleAssignment.ended_at.is_(None)
    query = select(User).join(RoleAssignment).where(RoleAssignment.company_id == company_id, owns)
    return db.session.scalars(query.order_by(RoleAssignment.created_at)).all()


def _matching(search: str) -> ColumnElement[bool]:
    """Matches words of a name or city, a tax number, an owner's phone, or the id."""
    texts = (Company.name, Company.pending_name, Company.city, Company.tax_number)
    keys = [folded(text) for text in texts]
    has_the_owner = exists().where(
        RoleAssignment.company_id == Company.id,
        RoleAssignment.role_id == owner_role_id(),  # past ones too: a closed company has no other
        RoleAssignment.user_id == User.id,
        matches(search, User.phone_number, [literal("")]),
    )
    is_named = (Company.tax_number == search) | _has_the_id(search)  # either can read as a phone
    return matches(search, literal(""), keys) | has_the_owner | is_named


def _has_the_id(search: str) -> ColumnElement[bool]:
    try:
        return Company.id == UUID(search)
    except ValueError:
        return false()
