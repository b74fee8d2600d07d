"""A platform's own users, companies, roles and members. Only a sync key opens these."""

from typing import Self
from uuid import UUID

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from portal.accounts.events import NO_COMPANY
from portal.accounts.operators import authorize_sync
from portal.accounts.users import PhoneTaken, User, UserNotFound, UserType, get_user
from portal.api.credentials import caller_as_operator
from portal.api.documents import FeedItem, MemberDocument, PageOf, RoleDocument, page_of_members
from portal.api.inputs import json_body, query_fields
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.api.platform.companies import PlatformCompanyDocument, company_documents
from portal.companies.access import Access
from portal.companies.errors import (
    ROLE_REFUSALS,
    CompanyNotFound,
    CompanySuspended,
    LastOwner,
    MemberNotFound,
)
from portal.companies.locks import get_company
from portal.companies.members.queries import MemberFilter, members_among
from portal.companies.models import Role, RoleStatus
from portal.core.db.session import db, transaction
from portal.core.documents import Document
from portal.core.phones import is_a_number
from portal.integrations.feed import PlatformFeedRequest, read_platform_feed
from portal.platform import members, records, users
from portal.platform.companies import CompanyRecord
from portal.platform.results import Result
from portal.platform.roles import RoleRecord

bp = Blueprint("sync", __name__, url_prefix="/platform")


class UserDocument(Document):
    user_id: UUID
    phone_number: str | None
    name: str | None
    type: UserType

    @classmethod
    def of(cls, user: User) -> Self:
        phone = user.phone_number if is_a_number(user.phone_number) else None
        return cls.taken_from(user, user_id=user.id, phone_number=phone)


class PlatformRoleDocument(RoleDocument):
    company_id: UUID | None
    status: RoleStatus


class PlatformFeedItem(FeedItem):
    company_id: UUID | None


class PlatformFeedDocument(Document):
    items: list[PlatformFeedItem]


@bp.put("/users/<id:user_id>")
@opened_to(sync_key=True)
@described(
    "Put a user",
    or_creates=True,
    body=users.UserRecord,
    gives=UserDocument,
    refusals=[PhoneTaken, users.UserErased],
)
def put_user(user_id: UUID) -> ResponseReturnValue:
    """A changed phone ends the account's sessions and tokens. A landline counts as no phone."""
    with transaction():
        result = records.put_user(caller_as_operator(), user_id, json_body())
        return _answer(UserDocument.of(get_user(user_id)), result)


@bp.get("/users/<id:user_id>")
@opened_to(sync_key=True)
@described("Read a user", gives=UserDocument, refusals=[UserNotFound])
def read_user(user_id: UUID) -> ResponseReturnValue:
    with transaction():
        return UserDocument.of(users.read_user(caller_as_operator(), user_id)).as_json()


@bp.delete("/users/<id:user_id>")
@opened_to(sync_key=True)
@described("Erase a user", status=204, refusals=[UserNotFound, LastOwner])
def erase_user(user_id: UUID) -> ResponseReturnValue:
    """For good: the id cannot be put again."""
    with transaction():
        users.erase_user(caller_as_operator(), user_id)
    return "", 204


@bp.get("/users")
@opened_to(sync_key=True)
@described("List users", query=users.UserFilter, gives=PageOf[UserDocument])
def list_users() -> ResponseReturnValue:
    """Newest first."""
    with transaction():
        page = users.list_users(caller_as_operator(), query_fields())
    return PageOf[UserDocument](
        items=map(UserDocument.of, page.items), next_cursor=page.next_cursor
    ).as_json()


@bp.put("/companies/<id:company_id>")
@opened_to(sync_key=True)
@described(
    "Put a company",
    or_creates=True,
    body=CompanyRecord,
    gives=PlatformCompanyDocument,
    refusals=[CompanySuspended],
)
def put_company(company_id: UUID) -> ResponseReturnValue:
    """Fields that are left out stay as they are. `ownerUserId` counts only when it is new."""
    with transaction():
        result = records.put_company(caller_as_operator(), company_id, json_body())
        return _answer(company_documents([get_company(company_id)])[0], result)


@bp.put("/roles/<id:role_id>")
@opened_to(sync_key=True)
@described("Put a role", or_creates=True, body=RoleRecord, gives=PlatformRoleDocument)
def put_role(role_id: UUID) -> ResponseReturnValue:
    """Archiving it ends its assignments and revokes its waiting invitations."""
    with transaction():
        result = records.put_role(caller_as_operator(), role_id, json_body())
        role = db.session.get_one(Role, role_id)
        return _answer(PlatformRoleDocument.taken_from(role, role_id=role_id), result)


@bp.put("/companies/<id:company_id>/members/<id:user_id>")
@opened_to(sync_key=True)
@described(
    "Put a member",
    or_creates=True,
    body=members.MemberRecord,
    gives=MemberDocument,
    refusals=[CompanyNotFound, UserNotFound, CompanySuspended, LastOwner, *ROLE_REFUSALS],
)
def put_member(company_id: UUID, user_id: UUID) -> ResponseReturnValue:
    """They then hold exactly these roles. No invitation is made, and no SMS goes."""
    with transaction():
        result = records.put_member(caller_as_operator(), company_id, user_id, json_body())
        (member,) = members_among(_whole_company(company_id), [user_id])
        return _answer(MemberDocument.of(member), result)


@bp.delete("/companies/<id:company_id>/members/<id:user_id>")
@opened_to(sync_key=True)
@described(
    "Remove a member",
    status=204,
    refusals=[CompanyNotFound, UserNotFound, MemberNotFound, LastOwner],
)
def remove_member(company_id: UUID, user_id: UUID) -> ResponseReturnValue:
    """Their keys and webhooks end, and the waiting invitations to and from them are revoked."""
    with transaction():
        members.remove_member(caller_as_operator(), company_id, user_id)
    return "", 204


@bp.get("/companies/<id:company_id>/members")
@opened_to(sync_key=True)
@described(
    "List any company's members",
    query=MemberFilter,
    gives=PageOf[MemberDocument],
    refusals=[CompanyNotFound],
)
def list_members(company_id: UUID) -> ResponseReturnValue:
    with transaction():
        authorize_sync(caller_as_operator())
        return page_of_members(_whole_company(company_id), query_fields())


@bp.get("/events")
@opened_to(sync_key=True)
@described("Read every company's events", query=PlatformFeedRequest, gives=PlatformFeedDocument)
def events() -> ResponseReturnValue:
    """Oldest first, with none skipped. No items means that you have caught up."""
    types = ",".join(request.args.getlist("types")) or None
    found = read_platform_feed(caller_as_operator(), {**query_fields(), "types": types})
    items = (
        PlatformFeedItem(
            **dict(FeedItem.of(each)),
            company_id=None if each.company_id == NO_COMPANY else each.company_id,
        )
        for each in found
    )
    return PlatformFeedDocument(items=items).as_json()


def _whole_company(company_id: UUID) -> Access:
    return Access.through([], UUID(int=0), get_company(company_id))


def _answer(document: Document, result: Result) -> ResponseReturnValue:
    return document.as_json(), 201 if result is Result.CREATED else 200
