"""Which events take something away, and what the record keeps of each: ids, never a name."""

import enum
from typing import Any
from uuid import UUID

from pydantic_core import from_json
from sqlalchemy import select, union_all

from portal.accounts.erased_phones import seal_phone, sealed_phones_of
from portal.accounts.events import PersonChange, PersonChanged
from portal.accounts.users import get_user
from portal.companies.events import (
    Cause,
    CompanyNews,
    IntegrationChanged,
    MemberChanged,
    RoleChanged,
)
from portal.companies.members.staff_records import StaffRecord, StaffRecordEnded
from portal.companies.models import Company, Membership
from portal.core.db.session import db
from portal.core.documents import Document
from portal.core.events.log import Event
from portal.core.events.readers import Recorded
from portal.core.phones import erased_phone, is_erased
from portal.integrations.webhooks.models import Endpoint
from portal.invitations.events import InvitationChanged
from portal.invitations.models import Invitation, Status
from portal.joining.events import JoinLinkChanged
from portal.oidc.models import App
from portal.recovery.lost_phone import RecoveryRequest


class RemovalKind(enum.StrEnum):
    """What was taken away. The values are stored, and those of `PersonChange` are kinds too."""

    INVITATION_ENDED = "invitation_ended"
    INVITATION_ACCEPTED = "invitation_accepted"  # to be revoked, should its person lose access
    MEMBER_CHANGED = "member_changed"
    STAFF_RECORD_ENDED = "staff_record_ended"
    ROLE_CHANGED = "role_changed"
    ROLE_ARCHIVED = "role_archived"
    STATUS_SET = "status_set"
    UNVERIFIED = "unverified"
    RETENTION_SET = "retention_set"  # the worker then erases the same candidates again
    KEY_REVOKED = "key_revoked"
    WEBHOOK_STOPPED = "webhook_stopped"
    WEBHOOK_ROTATED = "webhook_rotated"
    APP_DELETED = "app_deleted"
    APP_ROTATED = "app_rotated"
    CRM_DISCONNECTED = "crm_disconnected"
    CRM_UNMATCHED = "crm_unmatched"
    JOIN_LINK_DELETED = "join_link_deleted"


class Removal(Document):
    id: UUID  # the event's
    kind: RemovalKind | PersonChange
    subject_id: UUID
    company_id: UUID
    facts: dict[str, Any]


_MEMBER_FACTS = ("userId", "status", "roleIds", "managesOfficeIds", "paused")
_LOSSES = (Cause.ROLES_SET, Cause.LIMIT_SET, Cause.LEFT, Cause.REMOVED, Cause.PAUSED, Cause.RESUMED)
# By an event's type and cause: the kind, and the fields of its payload that are kept.
_KEPT: dict[tuple[str, str | None], tuple[RemovalKind, tuple[str, ...]]] = {
    **{(MemberChanged.event_type, c): (RemovalKind.MEMBER_CHANGED, _MEMBER_FACTS) for c in _LOSSES},
    (RoleChanged.event_type, Cause.ROLE_EDITED): (
        RemovalKind.ROLE_CHANGED,
        ("permissions", "hiringOnly"),
    ),
    (StaffRecordEnded.event_type, None): (RemovalKind.STAFF_RECORD_ENDED, ("status", "userId")),
    (RoleChanged.event_type, Cause.ROLE_ARCHIVED): (RemovalKind.ROLE_ARCHIVED, ()),
    (CompanyNews.event_type, Cause.STATUS_SET): (RemovalKind.STATUS_SET, ("status",)),
    (CompanyNews.event_type, Cause.UNVERIFIED): (RemovalKind.UNVERIFIED, ()),
    (CompanyNews.event_type, Cause.RETENTION_SET): (RemovalKind.RETENTION_SET, ()),
    (IntegrationChanged.event_type, Cause.KEY_REVOKED): (RemovalKind.KEY_REVOKED, ()),
    (IntegrationChanged.event_type, Cause.HOOK_DELETED): (RemovalKind.KEY_REVOKED, ()),
    (IntegrationChanged.event_type, Cause.CRM_DISCONNECTED): (RemovalKind.CRM_DISCONNECTED, ()),
    (IntegrationChanged.event_type, Cause.CRM_UNMATCHED): (RemovalKind.CRM_UNMATCHED, ()),
    (IntegrationChanged.event_type, Cause.WEBHOOK_OFF): (RemovalKind.WEBHOOK_STOPPED, ()),
    (IntegrationChanged.event_type, Cause.WEBHOOK_DELETED): (RemovalKind.WEBHOOK_STOPPED, ()),
    # Its new address may hold a secret, so it is not kept, and the old one must get nothing.
    (IntegrationChanged.event_type, Cause.WEBHOOK_EDITED): (RemovalKind.WEBHOOK_STOPPED, ()),
    (IntegrationChanged.event_type, Cause.WEBHOOK_ROTATED): (RemovalKind.WEBHOOK_ROTATED, ()),
    (IntegrationChanged.event_type, Cause.APP_DELETED): (RemovalKind.APP_DELETED, ()),
    (IntegrationChanged.event_type, Cause.APP_ROTATED): (RemovalKind.APP_ROTATED, ()),
}
_BY_STATUS = {
    Status.REVOKED: RemovalKind.INVITATION_ENDED,
    Status.DECLINED: RemovalKind.INVITATION_ENDED,
    Status.ACCEPTED: RemovalKind.INVITATION_ACCEPTED,
}


def is_worth_loading(event: Recorded) -> bool:
    """Sieves out new and expired invitations, which are most of the log."""
    is_an_invitations = event.type == InvitationChanged.event_type
    return not is_an_invitations or from_json(event.payload_json)["status"] in _BY_STATUS


def removal_in(event: Event) -> Removal | None:
    kind, fields = _kind_of(event)
    if kind is None:
        return None
    facts = {name: event.payload.get(name) for name in fields} | _looked_up(kind, event.subject_id)
    if kind is PersonChange.CONSENT_WITHDRAWN:
        facts["at"] = event.created_at.isoformat()
    about = {"subject_id": event.subject_id, "company_id": event.company_id}
    return Removal(id=event.event_id, kind=kind, facts=facts, **about)


def _kind_of(event: Event) -> tuple[RemovalKind | PersonChange | None, tuple[str, ...]]:
    if event.type == PersonChanged.event_type:
        return PersonChange(str(event.cause)), ("ids",)
    if event.type == InvitationChanged.event_type:
        return _BY_STATUS.get(event.payload["status"]), ("acceptedByUserId",)
    if event.type == JoinLinkChanged.event_type and event.payload["isDeleted"]:
        return RemovalKind.JOIN_LINK_DELETED, ()
    return _KEPT.get((event.type, event.cause), (None, ()))


def _looked_up(kind: RemovalKind | PersonChange, subject_id: UUID) -> dict[str, Any]:
    """What the event leaves out, as it is now."""
    if kind in (PersonChange.PHONE_CHANGED, PersonChange.STOP_LIFTED):
        return _sealed(get_user(subject_id).phone_number)
    if kind is RemovalKind.MEMBER_CHANGED:
        return {
            "pausedFor": db.session.scalar(select(Membership.paused_for).filter_by(id=subject_id))
        }
    if kind in (PersonChange.ERASED, PersonChange.ERASED_IN_A_COMPANY):
        return {"sealedPhones": sealed_phones_of(subject_id)}
    if kind is PersonChange.STOPPED:
        models = (Invitation, StaffRecord, RecoveryRequest)
        phones = union_all(
            *(select(each.phone_number).where(each.id == subject_id) for each in models)
        )
        return _sealed(db.session.scalar(phones) or erased_phone())
    if kind is RemovalKind.RETENTION_SET:
        return {"days": db.session.get_one(Company, subject_id).candidate_retention_days}
    if kind is RemovalKind.APP_ROTATED:
        return {"secretHash": db.session.get_one(App, subject_id).secret_hash.hex()}
    if kind is RemovalKind.WEBHOOK_ROTATED and (endpoint := db.session.get(Endpoint, subject_id)):
        return {"generation": endpoint.secret_generation}
    return {}


def _sealed(phone: str) -> dict[str, Any]:
    return {} if is_erased(phone) else {"sealedPhone": seal_phone(phone)}
