"""A link that anyone may open, and a person's request through it."""

import enum
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Access
from portal.core import clock
from portal.core.db.search import folded, matches
from portal.core.db.session import Model, references
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.settings import current_settings

LINK_PATH = "/j"


class LinkNotFound(Refusal):
    code = "IDENTITY_JOIN_LINK_NOT_FOUND"
    status = 404
    message = N_("Join link not found")


class RequestNotFound(Refusal):
    code = "IDENTITY_JOIN_REQUEST_NOT_FOUND"
    status = 404
    message = N_("Request not found")


class NotWaiting(Refusal):
    code = "IDENTITY_JOIN_REQUEST_INVALID_STATUS"
    status = 409
    message = N_("The request is no longer waiting")


class NumberLeft(NotWaiting):
    message = N_("The person no longer has this number. They can ask again from their new one")


class JoinLink(Model):
    __tablename__ = "join_links"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"), index=True)
    token: Mapped[str] = mapped_column(unique=True)  # no secret: it is printed on posters
    name: Mapped[str]
    target_role_id: Mapped[UUID] = mapped_column(references("role_definitions"))
    office_id: Mapped[UUID | None] = mapped_column(references("offices"))
    max_requests: Mapped[int]
    requests: Mapped[int] = mapped_column(default=0)  # but for those withdrawn
    # Never shown as a number: a request that cost no code comes from an account (rule 7).
    codes_left: Mapped[int]
    created_by_user_id: Mapped[UUID] = mapped_column(references("users"))
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]
    deleted_at: Mapped[datetime | None]  # the row stays, so that its page can explain

    @property
    def url(self) -> str:
        return f"{current_settings().base_url}{LINK_PATH}/{self.token}"

    @property
    def is_expired(self) -> bool:
        return clock.now() >= self.expires_at


class RequestStatus(enum.StrEnum):
    WAITING = "Waiting"
    APPROVED = "Approved"
    REJECTED = "Rejected"
    WITHDRAWN = "Withdrawn"


class JoinRequest(Model):
    __tablename__ = "join_requests"
    __table_args__ = (
        Index(None, "company_id", "created_at", "id"),
        Index(None, "company_id", "status"),
        Index(None, "user_id", "join_link_id"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    join_link_id: Mapped[UUID] = mapped_column(references("join_links"))
    office_id: Mapped[UUID | None] = mapped_column(references("offices"))
    user_id: Mapped[UUID] = mapped_column(references("users"))  # never shown to the company
    # As the person gave them. The company learns nothing of their account (rule 7).
    name: Mapped[str | None]
    phone_number: Mapped[str] = mapped_column(String(32), index=True)
    status: Mapped[RequestStatus]
    invitation_id: Mapped[UUID | None] = mapped_column(references("company_invitations"))
    created_at: Mapped[datetime]
    version: Mapped[int]

    def settle(self, status: RequestStatus, invitation_id: UUID | None = None) -> None:
        if self.status is not RequestStatus.WAITING:
            raise NotWaiting
        self.status, self.invitation_id, self.version = status, invitation_id, self.version + 1


IS_WAITING = JoinRequest.status == RequestStatus.WAITING


def links_seen_by(access: Access) -> ColumnElement[bool]:
    return (JoinLink.company_id == access.company.id) & access.within_reach(JoinLink.office_id)


def requests_seen_by(access: Access) -> ColumnElement[bool]:
    return (JoinRequest.company_id == access.company.id) & access.within_reach(
        JoinRequest.office_id
    )


def requests_matching(search: str) -> ColumnElement[bool]:
    return matches(search, JoinRequest.phone_number, [folded(JoinRequest.name)])
