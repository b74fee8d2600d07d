"""Which roles exist, and which of them a company may hand out."""

from collections.abc import Collection
from functools import cache
from typing import Any, TypeVar
from uuid import UUID, uuid4

from pydantic import Field
from sqlalchemy import bindparam, or_, select

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize_role_change, read_roles
from portal.companies.errors import (
    RoleNotAssignable,
    RoleNotFound,
    RoleOfAnotherCompany,
    SystemRole,
)
from portal.companies.events import Cause, RoleChanged
from portal.companies.locks import Lock, get_company
from portal.companies.models import (
    MANAGER_ROLE_NAME,
    Permission,
    Role,
    RoleInfo,
    RoleKind,
    RoleStatus,
    agent_role_id,
    is_own_permission,
    owner_role_id,
)
from portal.companies.roles.custom_permissions import AnyPermission, gather_own_permissions
from portal.companies.roles.names import next_twin_number, require_free_name
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.documents import Name, Request
from portal.core.events.log import Change, record

MANAGER_ROLE: dict[str, Any] = {"name": MANAGER_ROLE_NAME, "permissions": [Permission.MANAGE_USERS]}


R = TypeVar("R", bound=RoleInfo)

_OF_A_COMPANY = (
    select(Role)
    .where(Role.status == RoleStatus.ACTIVE)
    .where(
        or_(
            Role.id == bindparam("agent"),
            Role.id == bindparam("owner"),
            Role.company_id == bindparam("company"),
        )
    )
    .order_by(Role.kind != RoleKind.SYSTEM, Role.created_at, Role.id)
    .execution_options(prepare=True)
)


class RoleRequest(Request):
    name: Name
    permissions: list[AnyPermission] = []  # noqa: RUF012 - pydantic copies it
    hiring_only: bool | None = Field(None, strict=True)  # left out, it stays as it is

    @property
    def sorted_permissions(self) -> list[str]:
        return sorted({str(permission) for permission in self.permissions})

    def has_the_rights_of(self, role: RoleInfo) -> bool:
        return self.sorted_permissions == role.permissions and self.hiring_only in (
            None,
            role.hiring_only,
        )


def get_role(role_id: UUID) -> Role:
    """The active role as the session's own row, to change."""
    return _active(db.session.get(Role, role_id, populate_existing=True))


def _read_role(role_id: UUID) -> RoleInfo:
    """A read-only copy of the active role, which needs no transaction."""
    return _active(next(iter(read_roles([role_id])), None))


@cache
def _system_role(role_id: UUID) -> RoleInfo:
    """Read once: most people hold one, and it never changes."""
    return _read_role(role_id)


def _active(role: R | None) -> R:
    if role is None or role.status is RoleStatus.ARCHIVED:
        raise RoleNotFound
    return role


def assignable_role(company_id: UUID, role_id: UUID) -> Role:
    return _assignable(company_id, get_role(role_id))


def require_assignable(company_id: UUID, role_id: UUID) -> RoleInfo:
    """Like `assignable_role`, but quicker: it gives a read-only copy."""
    is_a_system_role = role_id in (agent_role_id(), owner_role_id())
    return _assignable(company_id, (_system_role if is_a_system_role else _read_role)(role_id))


def _assignable(company_id: UUID, role: R) -> R:
    if role.kind is RoleKind.PLATFORM:
        raise RoleNotAssignable
    if role.kind is RoleKind.INTERNAL and role.company_id != company_id:
        raise RoleOfAnotherCompany
    return role


def invitable_role(company_id: UUID, role_id: UUID) -> RoleInfo:
    """The role, if an invitation may grant it (INV-CI7). Ownership goes only to a member."""
    if role_id == owner_role_id():
        raise RoleNotAssignable
    return require_assignable(company_id, role_id)


def grantable_by_invitation(access: Access, role_id: UUID) -> RoleInfo:
    role = invitable_role(access.company.id, role_id)
    access.require_cover(role)
    return role


def roles_of_company(company_id: UUID) -> list[Role]:
    """The system roles, then the company's own."""
    ids = {"agent": agent_role_id(), "owner": owner_role_id(), "company": company_id}
    return list(db.session.scalars(_OF_A_COMPANY, ids))


def role_titles(role_ids: Collection[UUID]) -> dict[UUID, str]:
    """Of archived roles too."""
    roles = db.session.scalars(select(Role).where(is_one_of(Role.id, role_ids)))
    return {role.id: role.title for role in roles}


def roles_to_offer(access: Access) -> list[RoleInfo]:
    """What this person can invite someone as."""
    roles = roles_of_company(access.company.id)
    return [role for role in roles if role.id != owner_role_id() and access.covers(role)]


def own_role(access: Access, role_id: UUID) -> Role:
    """The role, if this person may edit or archive it."""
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


def require_distinct_name(company_id: UUID, role: RoleInfo) -> None:
    """Refuses a name that another active role has (rule 9). The company is locked."""
    others = [other for other in roles_of_company(company_id) if other.id != role.id]
    require_free_name(role.name, others)


def define_role(
    company_id: UUID | None,
    request: RoleRequest,
    actor_id: UUID | None = None,
    role_id: UUID | None = None,
) -> Role:
    """Creates an internal role, or with no company a platform role."""
    others = roles_of_company(company_id) if company_id else []
    role = _new_role(role_id or uuid4(), company_id, request, others)
    record_role(role, actor_id, Cause.ROLE_CREATED)
    if company_id and any(map(is_own_permission, role.permissions)):
        gather_own_permissions(company_id, actor_id)
    return role


def define_manager_role(company_id: UUID) -> None:
    """Creates a new company's first role, with no event, since every company starts with it."""
    _new_role(uuid4(), company_id, RoleRequest.read(MANAGER_ROLE), others=[])


def redefine_role(role: Role, request: RoleRequest) -> None:
    role.name, role.permissions = request.name, request.sorted_permissions
    if request.hiring_only is not None:
        role.hiring_only = request.hiring_only


def record_role(role: RoleInfo, actor_id: UUID | None, cause: Cause) -> None:
    if role.company_id:
        payload = RoleChanged.model_validate(role, from_attributes=True)
        record(Change(role.id, payload, actor_id, cause))


def _new_role(
    role_id: UUID, company_id: UUID | None, request: RoleRequest, others: list[Role]
) -> Role:
    role = Role(
        id=role_id,
        code=f"role-{role_id.hex}",
        kind=RoleKind.INTERNAL if company_id else RoleKind.PLATFORM,
        company_id=company_id,
        name=request.name,
        permissions=request.sorted_permissions,
        hiring_only=bool(request.hiring_only),
        twin_number=next_twin_number(request.name, others),
        created_at=clock.now(),
    )
    db.session.add(role)
    return role
