"""Which roles exist, and which of them a company may hand out."""

from functools import cache
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import or_, select

from portal.companies.access import (
    Access,
    Actor,
    Lock,
    authorize_role_change,
    get_company,
    note_access_change,
)
from portal.companies.errors import (
    RoleNotAssignable,
    RoleNotFound,
    RoleOfAnotherCompany,
    SystemRole,
)
from portal.companies.events import Cause, RoleChanged
from portal.companies.models import (
    AGENT_ROLE_ID,
    MANAGER_ROLE_NAME,
    OWNER_ROLE_ID,
    Permission,
    Role,
    RoleKind,
    RoleStatus,
)
from portal.companies.own_permissions import AnyPermission, gather_own_permissions
from portal.companies.role_names import next_twin_number, require_free_name
from portal.core import clock
from portal.core.database import db
from portal.core.documents import Name, Request
from portal.core.events import Change, record
from portal.core.statements import Columns, run

MANAGER_ROLE: dict[str, Any] = {"name": MANAGER_ROLE_NAME, "permissions": [Permission.MANAGE_USERS]}


_ROLES = Columns(Role)
_ROLE = f"SELECT {_ROLES} FROM identity.role_definitions WHERE id = %(id)s"


class RoleRequest(Request):
    name: Name
    permissions: list[AnyPermission] = []  # noqa: RUF012 - pydantic copies it

    @property
    def sorted_permissions(self) -> list[str]:
        return sorted({str(permission) for permission in self.permissions})


def get_role(role_id: UUID) -> Role:
    """The session's own, to change."""
    return _active(db.session.get(Role, role_id, populate_existing=True))


def _read_role(role_id: UUID) -> Role:
    """A copy, which needs no transaction."""
    return _active(next(map(_ROLES.copy_of, run(_ROLE, id=role_id)), None))


@cache
def _agent_role() -> Role:
    """Most invitations are to it, and a system role never changes."""
    return _read_role(AGENT_ROLE_ID)


def _active(role: Role | None) -> Role:
    if role is None or role.status is RoleStatus.ARCHIVED:
        raise RoleNotFound
    return role


def assignable_role(company_id: UUID, role_id: UUID) -> Role:
    return _assignable(company_id, get_role(role_id))


def _assignable(company_id: UUID, role: Role) -> Role:
    if role.kind is RoleKind.PLATFORM:
        raise RoleNotAssignable
    if role.kind is RoleKind.INTERNAL and role.company_id != company_id:
        raise RoleOfAnotherCompany
    return role


def invitable_role(company_id: UUID, role_id: UUID) -> Role:
    """INV-CI7. Ownership is given to a member, never to an unproven phone."""
    if role_id == OWNER_ROLE_ID:
        raise RoleNotAssignable
    role = _agent_role() if role_id == AGENT_ROLE_ID else _read_role(role_id)
    return _assignable(company_id, role)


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
    require_distinct_name(actor.company_id, role)
    return role


def create_role_as_operator(company_id: UUID | None, request: RoleRequest) -> Role:
    if company_id is None:
        return define_role(None, request)
    get_company(company_id, Lock.EXCLUSIVE)
    require_free_name(request.name, roles_of_company(company_id))
    return define_role(company_id, request)


def require_distinct_name(company_id: UUID, role: Role) -> None:
    """Rule 9. The company is locked."""
    others = [other for other in roles_of_company(company_id) if other.id != role.id]
    require_free_name(role.name, others)


def define_role(
    company_id: UUID | None, request: RoleRequest, actor_id: UUID | None = None
) -> Role:
    """An internal role, or with no company a platform role."""
    role = _new_role(company_id, request)
    record_role(role, actor_id, Cause.ROLE_CREATED)
    if company_id:
        gather_own_permissions(company_id, actor_id)
    return role


def define_manager_role(company_id: UUID) -> None:
    """Every company starts with it, so it is not news."""
    _new_role(company_id, RoleRequest.read(MANAGER_ROLE))


def redefine_role(role: Role, request: RoleRequest) -> None:
    if role.company_id and role.permissions != request.sorted_permissions:
        note_access_change(role.company_id)
    role.name, role.permissions = request.name, request.sorted_permissions


def record_role(role: Role, actor_id: UUID | None, cause: Cause) -> None:
    if role.company_id:
        payload = RoleChanged.model_validate(role, from_attributes=True)
        record(Change(role.id, payload, actor_id, cause))


def _new_role(company_id: UUID | None, request: RoleRequest) -> Role:
    role_id, others = uuid4(), roles_of_company(company_id) if company_id else []
    role = Role(
        id=role_id,
        code=f"role-{role_id.hex}",
        kind=RoleKind.INTERNAL if company_id else RoleKind.PLATFORM,
        company_id=company_id,
        name=request.name,
        permissions=request.sorted_permissions,
        twin_number=next_twin_number(request.name, others),
        created_at=clock.now(),
    )
    db.session.add(role)
    return role
