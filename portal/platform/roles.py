"""A platform's roles: a company's own, or with no company the platform's."""

from collections.abc import Mapping
from uuid import UUID

from sqlalchemy import exists, select

from portal.companies.errors import CompanyNotFound, SystemRole
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.memberships import holders_of
from portal.companies.models import CompanyInfo, Role, RoleKind, RoleStatus
from portal.companies.roles.custom_permissions import gather_own_permissions
from portal.companies.roles.definitions import (
    RoleRequest,
    define_role,
    record_role,
    redefine_role,
    require_distinct_name,
    roles_of_company,
)
from portal.companies.roles.names import read_alike
from portal.core.db.session import db, is_one_of
from portal.core.errors import InvalidInput
from portal.core.events.log import Event
from portal.core.i18n import gettext
from portal.invitations.models import IS_PENDING, Invitation
from portal.platform.results import PutOutcome, Result, attempt
from portal.team.roles import archive_role_as_operator, change_role


class RoleRecord(RoleRequest):
    clearable = frozenset({"company_id"})

    company_id: UUID | None
    status: RoleStatus | None = None

    def is_stored_as(self, role: Role) -> bool:
        wanted = self.name, self.company_id, self.status or role.status
        return wanted == (role.name, role.company_id, role.status) and self.has_the_rights_of(role)


def unchanged_roles(records: Mapping[UUID, RoleRecord]) -> set[UUID]:
    stored = db.session.scalars(select(Role).where(is_one_of(Role.id, records)))
    return {role.id for role in stored if records[role.id].is_stored_as(role)}


def put_roles(records: Mapping[UUID, RoleRecord]) -> dict[UUID, PutOutcome]:
    same = unchanged_roles(records)
    return {
        id_: Result.UNCHANGED if id_ in same else attempt(_put, id_, wanted)
        for id_, wanted in records.items()
    }


def vacate_names(records: Mapping[UUID, RoleRecord]) -> None:
    """Frees the names that these roles are about to leave. Their companies are locked."""
    in_use = Role.company_id.is_not(None) & (Role.status == RoleStatus.ACTIVE)
    for role in db.session.scalars(select(Role).where(is_one_of(Role.id, records), in_use)):
        wanted = records[role.id]
        stays = wanted.company_id == role.company_id and wanted.status is not RoleStatus.ARCHIVED
        if stays and not read_alike(role.name, wanted.name):
            role.name = f"vacated-{role.id}"  # only inside an import's transaction


def archived_roles(company_id: UUID) -> set[UUID]:
    theirs = select(Role.id).where(Role.company_id == company_id)
    return set(db.session.scalars(theirs.where(Role.status == RoleStatus.ARCHIVED)))


def _put(role_id: UUID, wanted: RoleRecord) -> Result:
    company = _locked_company(wanted.company_id) if wanted.company_id else None
    if role := db.session.get(Role, role_id, populate_existing=True):
        _change(company, role, wanted)
        return Result.UPDATED
    if company and wanted.status is not RoleStatus.ARCHIVED:
        _retire_starting_role(company.id, wanted.name)
    role = define_role(wanted.company_id, wanted, role_id=role_id)
    if wanted.status is RoleStatus.ARCHIVED:
        archive_role_as_operator(role_id)
    elif company:
        require_distinct_name(company.id, role)
    return Result.CREATED


def _locked_company(company_id: UUID) -> CompanyInfo:
    try:
        return get_company(company_id, Lock.EXCLUSIVE)
    except CompanyNotFound as refusal:
        raise InvalidInput.at("companyId", refusal.title) from None


def _change(company: CompanyInfo | None, role: Role, wanted: RoleRecord) -> None:
    if role.kind is RoleKind.SYSTEM:
        raise SystemRole
    if role.company_id != wanted.company_id:
        raise InvalidInput.at("companyId", gettext("A role cannot move to another company"))
    if wanted.status is RoleStatus.ARCHIVED and role.status is RoleStatus.ACTIVE:
        archive_role_as_operator(role.id)
    if company and role.status is RoleStatus.ACTIVE:
        change_role(company, role, wanted, None, within_their_office=False)
        return
    redefine_role(role, wanted)  # nobody holds it
    if wanted.status is RoleStatus.ACTIVE:
        role.status = RoleStatus.ACTIVE
        if company:
            require_distinct_name(company.id, role)
            record_role(role, None, Cause.ROLE_CREATED)
            gather_own_permissions(company.id, None)


def _retire_starting_role(company_id: UUID, name: str) -> None:
    """Archives the «Менеджер» that the portal made, if it is unused and in this one's way."""
    for role in roles_of_company(company_id):
        if role.kind is RoleKind.INTERNAL and read_alike(role.name, name):
            was_touched = exists().where(Event.subject_id == role.id)  # it alone is made with none
            is_offered = exists().where(
                Invitation.company_id == company_id,
                Invitation.target_role_id == role.id,
                IS_PENDING,
            )
            if not (
                holders_of(company_id, role.id)
                or db.session.scalar(select(was_touched | is_offered))
            ):
                role.status = RoleStatus.ARCHIVED
