"""What the API's read routes return."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Generic, Self, TypeVar
from uuid import UUID

import orjson
from flask import Response
from pydantic import ConfigDict
from pydantic_core import to_jsonable_python

from portal.accounts.sessions import Proven
from portal.accounts.tokens import TOKEN_LIFETIME, issue_token
from portal.accounts.users import User, UserType
from portal.api.paperwork.shapes import Asked, asked_by_each
from portal.chasing.warnings import InviteWarning
from portal.companies.access import Access
from portal.companies.events import WholeMember
from portal.companies.members.history import Source
from portal.companies.members.queries import Member, page_of_facts
from portal.companies.models import CompanyInfo, RoleInfo, RoleKind
from portal.core.documents import Document
from portal.core.events.log import Event
from portal.core.i18n import Language
from portal.invitations.inviting.preview import Verdict
from portal.invitations.links import link_to
from portal.invitations.models import Status
from portal.invitations.reading.views import InvitationView
from portal.lists.checking import JudgedRow
from portal.sms.outcomes import SmsStatus
from portal.sms.queries import deliveries

T = TypeVar("T", bound=Document)


def json_answer(document: object, status: int = 200) -> Response:
    """For a hot route: writes the JSON that pydantic would, but sooner."""
    body = orjson.dumps(document, default=to_jsonable_python, option=orjson.OPT_UTC_Z)
    return Response(body, status, content_type="application/json")


class PageOf(Document, Generic[T]):
    items: list[T]
    next_cursor: str | None


class _AnyInvitation(Document):
    """What both the company and the invitee may read."""

    invitation_id: UUID
    company_id: UUID
    phone_number: str
    target_role_id: UUID
    status: Status
    expires_at: datetime
    created_at: datetime
    invited_by_user_id: UUID
    accepted_by_user_id: UUID | None
    version: int
    link: str
    sms_status: SmsStatus | None
    message: str | None
    locale: Language | None
    redirect_url: str | None
    send_sms: bool

    @classmethod
    def of(cls, view: InvitationView, sms_status: SmsStatus | None, **given: object) -> Self:
        invitation = view.invitation
        allowed = (name for name, field in cls.model_fields.items() if field.is_required())
        return cls(
            **invitation.fields(
                allowed,
                invitation_id=invitation.id,
                status=invitation.current_status,
                link=link_to(invitation.id),
                sms_status=sms_status,
                **given,
            )
        )


class InvitationDocument(_AnyInvitation):
    invitee_name: str | None
    external_id: str | None
    metadata: dict[str, str]
    office_id: UUID | None
    source: Source
    new_person: bool


class OwnInvitationDocument(Asked, _AnyInvitation):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    # Never filled in. Clients expect the two keys.
    invitee_name: str | None = None
    external_id: str | None = None

    @classmethod
    def of_each(cls, views: Sequence[InvitationView]) -> list[Self]:
        sms = deliveries([view.invitation.id for view in views])
        asked = asked_by_each([view.company for view in views])
        return [cls.of(v, sms[v.invitation.id].status, **asked[v.company.id]) for v in views]


class PreviewRow(Document):
    row: int
    name: str | None
    phone_number: str | None
    verdict: Verdict
    message: str | None

    @classmethod
    def of(cls, judged: JudgedRow, warning: InviteWarning | None = None) -> "PreviewRow":
        return cls(
            row=judged.row.number,
            name=judged.row.name or None,
            phone_number=judged.row.phone,
            verdict=judged.verdict,
            message=judged.message or (warning.words if warning else None),
        )


class PreviewDocument(Document):
    rows: list[PreviewRow]


class FeedItem(Document):
    position: int
    id: UUID
    type: str
    time: datetime
    data: dict[str, Any]

    @classmethod
    def of(cls, event: Event) -> "FeedItem":
        return cls(
            position=event.position,
            id=event.event_id,
            type=event.type,
            time=event.created_at,
            data=event.payload,
        )


class FeedDocument(Document):
    items: list[FeedItem]


class MemberDocument(WholeMember):
    answers: dict[str, str]  # which no event carries

    @classmethod
    def of(cls, member: Member) -> "MemberDocument":
        return cls(**member.facts, answers=member.membership.answers or {})


def page_of_members(access: Access, fields: object) -> Response:
    page = page_of_facts(access, fields)
    return json_answer({"items": page.items, "nextCursor": page.next_cursor})


class RoleDocument(Document):
    role_id: UUID
    code: str
    name: str
    permissions: list[str]
    hiring_only: bool

    @classmethod
    def of(cls, role: RoleInfo, company: CompanyInfo | None = None) -> "RoleDocument":
        name = role.local_name if role.kind is RoleKind.SYSTEM else role.name
        permissions = company.permissions_of(role) if company else role.permissions
        return cls.taken_from(role, role_id=role.id, name=name, permissions=permissions)


class MembershipDocument(Document):
    company_id: UUID
    role_ids: list[UUID]
    permissions: list[str]
    paused: bool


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

    @classmethod
    def issued_to(
        cls, user: User, proven: Proven | None, company_id: UUID | None
    ) -> "TokenDocument":
        return cls(
            access_token=issue_token(user, company_id, proven),
            token_type="Bearer",
            expires_in=int(TOKEN_LIFETIME.total_seconds()),
            user_id=user.id,
        )
