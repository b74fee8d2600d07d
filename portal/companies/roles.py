"""Which roles exist, and which of them a company may hand out."""

from functools import cache
from uuid import UUID, uuid4

from sqlalchemy import or_, select

from portal.companies.access import Access, Actor, authorize_role_change
from portal.companies.errors import (
    RoleNotAssignable,
    RoleNotFound,
    RoleOfAnotherCompany,
    SystemRole,
)
from portal.companies.events import Cause, RoleChanged
from portal.companies.models import (
    AGENT_ROLE_ID,
    OWNER_ROLE_ID,
    Permission,
    Role,
    RoleKind,
    RoleStatus,
)
from portal.core import clock
from portal.core.database import db
from portal.core.documents import Name, Request
from portal.core.errors import InvalidInput
from portal.core.events import Change, record
from portal.core.i18n import gettext
from portal.core.text import search_key


class RoleRequest(Request):
    name: Name
    permissions: list[Permission] = []  # noqa: RUF012 - pydantic copies it


def get_role(role_id: UUID) -> Role:
    if role_id == AGENT_ROLE_ID:
        return _agent_role()
    role = db.session.get(Role, role_id, populate_existing=True)
    if role is None or role.status is RoleStatus.ARCHIVED:
        raise RoleNotFound
    return role


@cache
def _agent_role() -> Role:
    """Most invitations are to it, and a system role never changes."""
    role = db.session.get_one(Role, AGENT_ROLE_ID)
    db.session.expunge(role)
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


def own_role(access: Access, role_id: UUID) -> Role:
    """One that this person may edit or archive."""
    role = assignable_role(access.company.id, role_id)
    if role.kind is RoleKind.SYSTEM:
        raise SystemRole
    access.require_cover(role)
    return role


def create_role(actor: Actor, fields: object) -> Role:
    access = authorize_role_change(actor)
    role = define_role(actor.company_id, RoleRequest.read(fields), actor.user_id)
    access.require_cover(role)
    return role


def require_distinct_name(company_id: UUID, role: Role) -> None:
    """For pages, where roles are told apart by name alone. The API goes by ids."""
    others = (other for other in roles_of_company(company_id) if other.id != role.id)
    if search_key(role.name) in {search_key(other.title) for other in others}:
        raise InvalidInput.at("name", gettext("There is already a role with this name"))


def define_role(
    company_id: UUID | None, request: RoleRequest, actor_id: UUID | None = None
) -> Role:
    """An internal role, or with no company a platform role."""
    role = _new_role(company_id, request)
    record_role(role, actor_id, Cause.ROLE_CREATED)
    return role


def define_manager_role(company_id: UUID) -> None:
    """Every company starts with it, so it is not news."""
    fields = {"name": "Менеджер", "permissions": [Permission.MANAGE_USERS]}
    _new_role(company_id, RoleRequest.read(fields))


def redefine_role(role: Role, request: RoleRequest) -> None:
    role.name = request.name
    role.permissions = sorted({permission.value for permission in request.permissions})


def record_role(role: Role, actor_id: UUID | None, cause: Cause) -> None:
    if role.company_id:
        payload = RoleChanged.model_validate(role, from_attributes=True)
        record(Change(role.id, payload, actor_id, cause))


def _new_role(company_id: UUID | None, request: RoleRequest) -> Role:
    role_id = uuid4()
    role = Role(
        id=role_id,
        code=f"role-{role_id.hex}",
        kind=RoleKind.INTERNAL if company_id else RoleKind.PLATFORM,
        company_id=company_id,
        created_at=clock.now(),
    )
    redefine_role(role, request)
    db.session.add(role)
    return role
