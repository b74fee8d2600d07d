"""What becomes of companies, their teams and their keys in clean-up, erasure and export."""

from sqlalchemy import ColumnElement, case, select, update

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.api_keys import ApiKey
from portal.companies.events import Cause, MemberChanged
from portal.companies.locks import get_company
from portal.companies.members.events import member_changes
from portal.companies.members.history import HAS_ENDED, MembershipPeriod
from portal.companies.members.queries import NAME_IN_TEAM
from portal.companies.models import Company, Membership, Office, Role, RoleAssignment, RoleKind
from portal.companies.profile.details import PROFILE_FIELDS
from portal.companies.profile.logos import Logo
from portal.core.db.retention import (
    A_COMPANYS_OWN,
    IDS_ONLY,
    ErasedPerson,
    Export,
    FreeText,
    Table,
    rows_changed,
)
from portal.core.db.session import db, is_one_of
from portal.core.events.log import Event, record
from portal.core.phones import NONE_PREFIX


def _erase_contacts(person: ErasedPerson) -> int:
    theirs = update(Company).where(
        Company.contact_phone.in_(person.phones), person.here(Company.id)
    )
    return rows_changed(
        theirs.values(contact_name=None, contact_phone=None, version=Company.version + 1)
    )


def _memberships_of(person: ErasedPerson) -> ColumnElement[bool]:
    return (Membership.user_id == person.user_id) & person.here(Membership.company_id)


def _erase_memberships(person: ErasedPerson) -> int:
    """Clears the rows, which have all ended, and their past events."""
    erased = db.session.scalars(
        update(Membership)
        .where(_memberships_of(person))
        .values(last_phone=person.placeholder, last_name=None, last_search_key="")
        .values(invited_as=None, invited_as_key=None, external_id=None, custom_data=None)
        .values(display_name=None, end_reason=None, email=None, clashes=None, answers=None)
        .values(approved_email=None)
        .returning(Membership)
    ).all()
    nothing: dict[str, object] = {"name": None, "externalId": None, "metadata": {}}
    about_them = is_one_of(Event.subject_id, [membership.id for membership in erased])
    for event in db.session.scalars(
        select(Event).where(about_them, Event.type == MemberChanged.event_type)
    ):
        no_email = {"email": None} if "email" in event.payload else {}
        event.payload = event.payload | nothing | no_email | {"phoneNumber": person.placeholder}
    for membership in erased:  # so that a system which mirrors the team forgets them too
        no_access = Access.through([], membership.user_id, get_company(membership.company_id))
        record(*member_changes([no_access], None, Cause.ERASED))
    return len(erased)


def _erase_past_reasons(person: ErasedPerson) -> int:
    theirs = select(Membership.id).where(_memberships_of(person))
    with_a_reason = update(MembershipPeriod).where(
        MembershipPeriod.membership_id.in_(theirs),
        HAS_ENDED,
        MembershipPeriod.end_reason.is_not(None),
    )
    return rows_changed(with_a_reason.values(end_reason=None))


_NAME = select(NAME_IN_TEAM).where(User.id == Membership.user_id).correlate(Membership)

TABLES = [
    Table(
        Company,
        erase=_erase_contacts,
        in_one_company=True,
        free_text=[FreeText("welcome_text", company_id="id", written_at=None)],
        export=Export(
            "company",
            f"id name type status time_zone reminds candidate_retention_days created_at "
            f"{' '.join(PROFILE_FIELDS)}",
            more=(Company.is_verified.label("verified"),),
            rows_of=lambda company_id: Company.id == company_id,
        ),
    ),
    Table(
        Membership,
        erase=_erase_memberships,
        in_one_company=True,
        free_text=[
            FreeText("end_reason", written_at="ended_at"),
            FreeText("pause_reason", written_at="paused_at"),
        ],
        export=Export(
            "members",
            "id user_id status invitation_id external_id office_id manages_office_ids "
            "email answers joined_at paused_at pause_reason ended_at end_cause end_reason",
            "joined_at id",
            (
                _NAME.label("name"),
                case(
                    (~Membership.known_phone.startswith(NONE_PREFIX), Membership.known_phone)
                ).label("phone_number"),
                Membership.custom_data.label("metadata"),
            ),
        ),
    ),
    Table(
        MembershipPeriod,
        erase=_erase_past_reasons,
        in_one_company=True,
        free_text=[FreeText("end_reason", written_at="ended_at")],
        export=Export(
            "office-history",
            "id membership_id staff_record_id office_id recruiter_id source began_at is_joining "
            "ended_at is_leaving end_reason",
            "began_at id",
        ),
    ),
    Table(
        Role,
        not_erased=A_COMPANYS_OWN,
        export=Export(
            "roles",
            "id code name status permissions hiring_only created_at",
            rows_of=lambda id_: (Role.company_id == id_) | (Role.kind == RoleKind.SYSTEM),
        ),
    ),
    Table(
        RoleAssignment,
        not_erased=IDS_ONLY,
        export=Export("role-assignments", "id user_id role_id created_at ended_at"),
    ),
    Table(
        Office,
        not_erased=A_COMPANYS_OWN,
        export=Export("offices", "id name created_at archived_at"),
    ),
    Table(
        ApiKey,
        not_erased=A_COMPANYS_OWN,
        export=Export(
            "api-keys", "id name user_id scopes created_at expires_at last_used_at revoked_at"
        ),
    ),
    Table(Logo, not_erased=A_COMPANYS_OWN, not_exported="It goes as a picture, not as rows"),
]
