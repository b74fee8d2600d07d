from uuid import UUID

from portal.core.errors import Refusal
from portal.core.i18n import N_


class InvitationNotFound(Refusal):
    code = "IDENTITY_INVITATION_NOT_FOUND"
    status = 404
    message = N_("Invitation not found")


class DuplicateInvitation(Refusal):
    code = "IDENTITY_INVITATION_DUPLICATE"
    status = 409
    message = N_("An invitation has already been sent")

    def __init__(self, invitation_id: UUID | None) -> None:
        self.invitation_id = invitation_id  # none if it is in an office beyond the caller's

    def extras(self) -> dict[str, object]:
        return {"invitationId": str(self.invitation_id)} if self.invitation_id else {}


class NotPending(Refusal):
    code = "IDENTITY_INVITATION_INVALID_STATUS"
    status = 409
    message = N_("The invitation is no longer waiting for an answer")


class PhoneMismatch(Refusal):
    code = "IDENTITY_INVITATION_PHONE_MISMATCH"
    status = 403
    message = N_("The invitation was sent to another number")


class InvitationExpired(Refusal):
    code = "IDENTITY_INVITATION_EXPIRED"
    status = 410
    message = N_("The invitation has expired")


class AlreadyMember(Refusal):
    code = "IDENTITY_ALREADY_MEMBER"
    status = 409
    message = N_("Already in the team")


class AlreadyCorrected(NotPending):
    message = N_("This invitation has been corrected, and another has replaced it")

    def __init__(self, invitation_id: UUID) -> None:
        self.invitation_id = invitation_id  # of the replacement
