"""Which roles exist, and which of them a company may hand out."""

from uuid import UUID, uuid4

from sqlalchemy import or_, select

from portal.companies.access import Access
from portal.companies.errors import RoleNotAssignable, RoleNotFound, RoleOfAnotherCompany
from portal.companies.models import OWNER_ROLE_ID, Permission, Role, RoleKind, RoleStatus
from portal.core import clock
from portal.core.database import db
from portal.core.documents import Name, Request


class RoleRequest(Request):
    name: Name
    permissions: list[Permission] = []  # noqa: RUF012 - pydantic copies it


def get_role(role_id: UUID) -> Role:
    role = db.session.get(Role, role_id, populate_existing=True)
    if role is None or role.status is RoleStatus.ARCHIVED:
        raise RoleNotFound
    return role


def assignable_role(company_id: UUID, role_id: UUID) -> Role:
    role = get_role(role_id)
    if role.kind is RoleKind.PLATFORM:
        raise RoleNotAssignable
    if role.kind is RoleKind.INTERNAL and role.company_id != company_id:
        raise RoleOfAnotherCompany
    return role


def invitable_role(company_id: UUID, role_id: UUID) -> Role:
    """INV-CI7. Ownership is given to a member, never to an unproven phone."""
    if role_id == OWNER_ROLE_ID:
        raise RoleNotAssignable
    return assignable_role(company_id, role_id)


def grantable_by_invitation(access: Access, role_id: UUID) -> Role:
    role = invitable_role(access.company.id, role_id)
    access.require_cover(role)
    return role


def roles_of_company(company_id: UUID) -> list[Role]:
    """The system roles, then the company's own."""
    query = select(Role).where(
        Role.status == RoleStatus.ACTIVE,
        or_(Role.kind == RoleKind.SYSTEM, Role.company_id == company_id),
    )
    order = (Role.kind != RoleKind.SYSTEM, Role.created_at, Role.id)
    return list(db.session.scalars(query.order_by(*order)))


def roles_to_offer(access: Access) -> list[Role]:
    """What this person can invite someone as."""
    roles = roles_of_company(access.company.id)
    return [role for role in roles if role.id != OWNER_ROLE_ID and access.covers(role)]


def define_role(company_id: UUID | None, request: RoleRequest) -> Role:
    """An internal role, or with no company a platform role."""
    role_id = uuid4()
    role = Role(
        id=role_id,
        code=f"role-{role_id.hex}",
        name=request.name,
        kind=RoleKind.INTERNAL if company_id else RoleKind.PLATFORM,
        company_id=company_id,
        permissions=sorted({permission.value for permission in request.permissions}),
        created_at=clock.now(),
    )
    db.session.add(role)
    return role
