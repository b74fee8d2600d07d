"""What the API's read routes return."""

from datetime import datetime
from typing import Generic, TypeVar
from uuid import UUID

from portal.accounts.users import UserType
from portal.core.documents import Document
from portal.invitations.links import link_to
from portal.invitations.model import Status
from portal.invitations.queries import InvitationView
from portal.notifications.messages import SmsStatus

T = TypeVar("T", bound=Document)


class PageOf(Document, Generic[T]):
    items: list[T]
    next_cursor: str | None


class InvitationDocument(Document):
    invitation_id: UUID
    company_id: UUID
    phone_number: str
    invitee_name: str | None
    external_id: str | None
    target_role_id: UUID
    status: Status
    expires_at: datetime
    created_at: datetime
    invited_by_user_id: UUID
    accepted_by_user_id: UUID | None
    version: int
    link: str
    sms_status: SmsStatus | None

    @classmethod
    def of(cls, view: InvitationView, sms_status: SmsStatus | None) -> "InvitationDocument":
        invitation = view.invitation
        return cls(
            invitation_id=invitation.id,
            company_id=invitation.company_id,
            phone_number=invitation.phone_number,
            invitee_name=invitation.invitee_name,
            external_id=invitation.external_id,
            target_role_id=invitation.target_role_id,
            status=invitation.current_status,
            expires_at=invitation.expires_at,
            created_at=invitation.created_at,
            invited_by_user_id=invitation.invited_by_user_id,
            accepted_by_user_id=invitation.accepted_by_user_id,
            version=invitation.version,
            link=link_to(invitation.id),
            sms_status=sms_status,
        )


class MembershipDocument(Document):
    company_id: UUID
    role_ids: list[UUID]


class MeDocument(Document):
    user_id: UUID
    phone_number: str
    name: str | None
    type: UserType
    memberships: list[MembershipDocument]


class TokenDocument(Document):
    access_token: str
    token_type: str
    expires_in: int
    user_id: UUID
