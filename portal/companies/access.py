"""What a person or a key holds in a company, and what follows from it."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, true
from sqlalchemy.orm import QueryableAttribute

from portal.companies.models import CHANGE_MEMBERS, OWNER_CODE, CompanyInfo, Permission, RoleInfo
from portal.core.errors import Forbidden

# Roles and integrations cannot be managed for one office.
WHOLE_COMPANY_PERMISSIONS = frozenset[str](
    {Permission.MANAGE_ROLES, Permission.MANAGE_INTEGRATIONS}
)


class Actor(NamedTuple):
    """A person acting in a company. It claims nothing: actions check it."""

    user_id: UUID
    company_id: UUID

    @property
    def key_id(self) -> UUID | None:
        return None


class KeyActor(Actor):
    """A company's key. `user_id` is its maker, for records that must name a person."""

    _key_id: UUID

    def __new__(cls, user_id: UUID, company_id: UUID, key_id: UUID) -> "KeyActor":
        actor = super().__new__(cls, user_id, company_id)
        actor._key_id = key_id
        return actor

    @property
    def key_id(self) -> UUID:
        return self._key_id


class Access(NamedTuple):
    """What one person holds in one company. While they are paused that is nothing: see `kept`."""

    user_id: UUID
    company: CompanyInfo
    roles: tuple[RoleInfo, ...]
    permissions: frozenset[str]  # as they were when read, even if a role is edited afterwards
    rights: frozenset[str]  # those, and what they imply
    key_id: UUID | None = None  # if a company's key holds them, and not the person
    office_ids: frozenset[UUID] | None = None  # if they manage only these
    is_paused: bool = False
    when_resumed: "Access | None" = None

    @classmethod
    def through(
        cls,
        roles: Iterable[RoleInfo],
        user_id: UUID,
        company: CompanyInfo,
        office_ids: Iterable[UUID] | None = None,
    ) -> "Access":
        held = tuple(roles)
        permissions = frozenset(p for role in held for p in company.permissions_of(role))
        limit = None if office_ids is None else frozenset(office_ids)
        rights = permissions.union(*(role.rights for role in held))
        return cls(user_id, company, held, permissions, rights, office_ids=limit)

    def paused(self) -> "Access":
        nothing, kept = frozenset[str](), self._replace(is_paused=True)
        return kept._replace(roles=(), permissions=nothing, rights=nothing, when_resumed=kept)

    def held_by(self, user_id: UUID) -> "Access":
        """The same access for another person."""
        kept = self.when_resumed and self.when_resumed.held_by(user_id)
        return Access(user_id, *self[1:-1], kept)

    @property
    def kept(self) -> "Access":
        """What they hold, paused or not. It is for changing a member, never for letting one in."""
        return self.when_resumed or self

    @property
    def reads(self) -> bool:
        return self.can(Permission.READ_USERS)

    @property
    def hires(self) -> bool:
        return self.can(Permission.MANAGE_USERS)

    @property
    def changes_members(self) -> bool:
        return self.can(CHANGE_MEMBERS)

    @property
    def actor(self) -> Actor:
        if self.key_id:
            return KeyActor(self.user_id, self.company.id, self.key_id)
        return Actor(self.user_id, self.company.id)

    @property
    def role_ids(self) -> set[UUID]:
        return {role.id for role in self.roles}

    @property
    def is_owner(self) -> bool:
        return any(role.code == OWNER_CODE for role in self.roles)

    @property
    def has_integrations(self) -> bool:
        """Whether they may use integrations. Events hold phones, so it takes managing users too."""
        return self.can(Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS)

    @property
    def manages_anything(self) -> bool:
        return not self.permissions.isdisjoint(Permission)

    @property
    def is_limited(self) -> bool:
        return self.office_ids is not None

    @property
    def in_every_office(self) -> "Access":
        """The same access with no limit to offices, for reads that show them at most names."""
        return self._replace(office_ids=None)

    @property
    def needs_the_whole_company(self) -> bool:
        return not self.permissions.isdisjoint(WHOLE_COMPANY_PERMISSIONS)

    @property
    def open_office_ids(self) -> list[UUID]:
        """The open offices in which they can put someone."""
        return [id_ for id_ in self.company.office_ids or () if self.reaches([id_])]

    def reaches(self, office_ids: Iterable[UUID | None] | None) -> bool:
        """Whether they manage all these offices. None means the whole company."""
        if self.office_ids is None:
            return True
        return office_ids is not None and self.office_ids.issuperset(office_ids)

    def within_reach(self, office_id: QueryableAttribute[UUID | None]) -> ColumnElement[bool]:
        return true() if self.office_ids is None else office_id.in_(sorted(self.office_ids))

    def can(self, *rights: str) -> bool:
        return self.rights.issuperset(rights)

    def covers(self, role: RoleInfo) -> bool:
        """Whether they may grant the role: they hold all of it. Only an owner makes an owner."""
        if self.is_owner or role.code == OWNER_CODE:
            return self.is_owner  # who also holds a permission that no role has had yet
        return self.rights >= role.rights

    def outranks(self, other: "Access") -> bool:
        """Whether they may demote or remove the other, who must hold no more than they do."""
        other = other.kept
        if other.manages_anything and not self.reaches(other.office_ids):
            return False
        return self.is_owner or (not other.is_owner and self.rights >= other.rights)

    def require_cover(self, *roles: RoleInfo) -> None:
        if not all(map(self.covers, roles)):
            raise Forbidden


def rights_gained(old: Access | RoleInfo, new: Access | RoleInfo) -> set[str]:
    """The new permissions, and the right to change members if it only hired until now."""
    gained = {*new.permissions} - old.rights
    if Permission.MANAGE_USERS in old.rights and CHANGE_MEMBERS in new.rights - old.rights:
        gained.add(CHANGE_MEMBERS)
    return gained
