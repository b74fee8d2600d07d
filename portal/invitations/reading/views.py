"""What each kind of reader is shown of an invitation."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from portal.companies.models import CompanyInfo, RoleInfo
from portal.invitations.models import Invitation


@dataclass(frozen=True)
class Offer:
    """All that the invitee's pages get. Whoever has the link can open them."""

    id: UUID
    company: CompanyInfo
    role: RoleInfo
    inviter_name: str | None
    phone_number: str  # shown masked
    is_live: bool
    can_be_disowned: bool
    expires_at: datetime
    accepted_at: datetime | None
    message: str | None


class InvitationView(NamedTuple):
    """For managers: a whole invitation, with the names that a page shows beside it."""

    invitation: Invitation
    company: CompanyInfo
    role: RoleInfo
    inviter_name: str | None
    member_name: str | None  # their name in the team, once they have accepted
    # For managers, where the inviter's account has no name.
    inviter_name_in_team: str | None = None
    inviter_phone: str | None = None
    key_name: str | None = None  # of the company's key that sent it

    @property
    def name(self) -> str | None:
        return self.member_name or self.invitation.invitee_name

    @property
    def offer(self) -> Offer:
        inviter = None if self.key_name else self.inviter_name  # its maker may have left long ago
        around = {"company": self.company, "role": self.role, "inviter_name": inviter}
        return Offer(**self.invitation.fields(Offer.__annotations__, **around))


class ExportedLine(NamedTuple):
    """For a manager's file. What is only looked up is text, which is quicker to load and hash."""

    name: str | None
    phone_number: str
    status: str
    role_id: str
    recruiter_id: str
    expires_at: datetime
    id_while_live: UUID | None
    answered_at: datetime | None
    sms_status: str | None
    office_id: str
    created_at: datetime
    id: UUID
