"""What the log is told about companies, roles, memberships and access."""

import enum
from datetime import datetime
from uuid import UUID

from pydantic import Field

from portal.companies.models import CompanyStatus, CompanyType, MembershipStatus
from portal.core.documents import Document
from portal.core.events.log import Payload


class Cause(enum.StrEnum):
    """Why an event happened, where its payload does not say."""

    JOINED = "joined"
    LEFT = "left"
    REMOVED = "removed"
    CONFIRMED = "confirmed"
    PAUSED = "paused"
    RESUMED = "resumed"
    MERGED = "merged"
    RECOVERY_ASKED = "recovery_asked"
    STAFF_ADDED = "staff_added"
    ROLES_SET = "roles_set"
    ROLE_CREATED = "role_created"
    ROLE_EDITED = "role_edited"
    ROLE_ARCHIVED = "role_archived"
    STATUS_SET = "status_set"
    NUMBER_FIXED = "number_fixed"
    REPLACED = "replaced"
    NUMBER_LEFT = "number_left"
    RESTORED = "restored"
    ERASED = "erased"
    CLOSED = "closed"
    PROFILE_EDITED = "profile_edited"
    VERIFICATION_ASKED = "verification_asked"
    VERIFICATION_REFUSED = "verification_refused"
    VERIFIED = "verified"
    UNVERIFIED = "unverified"
    NAME_ASKED = "name_asked"
    NAME_WITHDRAWN = "name_withdrawn"
    NAME_APPROVED = "name_approved"
    NAME_REFUSED = "name_refused"
    QUOTA_SET = "quota_set"
    SMS_RESUMED = "sms_resumed"
    EXPORTED = "exported"
    LINK_ISSUED = "link_issued"
    PHONE_SET = "phone_set"
    KEY_CREATED = "key_created"
    KEY_REVOKED = "key_revoked"
    HOOK_ADDED = "hook_added"
    HOOK_EDITED = "hook_edited"
    HOOK_DELETED = "hook_deleted"
    CRM_CONNECTED = "crm_connected"
    CRM_MATCHED = "crm_matched"
    CRM_UNMATCHED = "crm_unmatched"
    CRM_DISCONNECTED = "crm_disconnected"
    DISMISSAL_FAILED = "dismissal_failed"
    ACCOUNT_CHANGED = "account_changed"
    MEMBER_EDITED = "member_edited"
    EMAIL_APPROVED = "email_approved"
    MOVED = "moved"
    LIMIT_SET = "limit_set"
    OFFICE_OPENED = "office_opened"
    OFFICE_RENAMED = "office_renamed"
    OFFICE_ARCHIVED = "office_archived"
    DOCUMENT_PUBLISHED = "document_published"
    DOCUMENT_RETIRED = "document_retired"
    QUESTIONS_SET = "questions_set"
    ANSWERED = "answered"
    WITHDRAWN = "withdrawn"
    RETENTION_SET = "retention_set"
    APP_ADDED = "app_added"
    APP_EDITED = "app_edited"
    APP_ROTATED = "app_rotated"
    APP_DELETED = "app_deleted"
    LOGOUT_LOST = "logout_lost"
    WEBHOOK_ADDED = "webhook_added"
    WEBHOOK_EDITED = "webhook_edited"
    WEBHOOK_ROTATED = "webhook_rotated"
    WEBHOOK_ON = "webhook_on"
    WEBHOOK_OFF = "webhook_off"
    WEBHOOK_DELETED = "webhook_deleted"


class MembershipChanged(Payload):
    """A membership opened or ended, or a member accepted another invitation."""

    event_type = "pin.identity.agent-membership-changed.v1"

    id: UUID
    user_id: UUID
    status: MembershipStatus
    invitation_id: UUID | None
    version: int


class UserAccessChanged(Payload):
    """What a person holds in a company after a change. `version` counts across companies."""

    event_type = "pin.identity.user-access-changed.v1"

    user_id: UUID
    role_ids: list[UUID]
    permissions: list[str]
    version: int


class WholeMember(Document):
    user_id: UUID
    name: str | None
    phone_number: str
    role_ids: list[UUID]
    joined_at: datetime
    status: MembershipStatus
    permissions: list[str]
    paused: bool
    external_id: str | None
    email: str | None
    metadata: dict[str, str]
    office_id: UUID | None
    manages_office_ids: list[UUID] | None
    version: int


class MemberChanged(WholeMember, Payload):
    """The whole member, after a change to any part: name and phone too."""

    event_type = "pin.identity.member-changed.v1"


class CompanyChanged(Payload):
    """A company was made, or anything of its own changed."""

    event_type = "pin.identity.company-changed.v1"

    company_id: UUID = Field(exclude=True)
    id: UUID
    name: str
    type: CompanyType
    status: CompanyStatus
    verified: bool
    version: int


class RoleChanged(Payload):
    event_type = "portal.role-changed"

    name: str
    permissions: list[str]
    hiring_only: bool = False


class OfficeChanged(Payload):
    event_type = "portal.office-changed"

    name: str


class CompanySettings(Document):
    name: str
    time_zone: str
    reminds: bool


class CompanyNews(Payload):
    """For Activity: what happened to the company, and why."""

    event_type = "portal.company-changed"

    name: str
    status: str
    time_zone: str
    reminds: bool | None = None
    was: CompanySettings | None = None  # if the settings are what changed
    note: str | None = None  # the operator's reason, or the value that the cause speaks of
    edited: list[str] | None = None  # the profile's fields: by name, as a value may be a phone


class MemberHelped(Payload):
    """The operator did something to the account of one who runs the company."""

    event_type = "portal.member-helped"

    user_id: UUID


class IntegrationChanged(Payload):
    event_type = "portal.integration-changed"

    name: str  # of a key, a hook or an app, or the host of a webhook or a CRM
