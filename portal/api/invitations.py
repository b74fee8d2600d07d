"""A company's invitations."""

from uuid import UUID

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from pydantic import Field

from portal.api.credentials import caller_allowed_to, caller_if_read, caller_in_company
from portal.api.documents import (
    InvitationDocument,
    PageOf,
    PreviewDocument,
    PreviewRow,
    json_answer,
)
from portal.api.inputs import idempotency_key, json_body, once_if_keyed, query_fields
from portal.api.invitation_rows import ROWS, documents_of
from portal.api.openapi.described import Key, described
from portal.api.opened_to import opened_to
from portal.chasing.warnings import warnings_about
from portal.companies.access_checks import authorize
from portal.companies.api_keys import Scope
from portal.companies.errors import COMPANY_REFUSALS, ROLE_REFUSALS, CompanySuspended
from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited
from portal.core.i18n import gettext
from portal.invitations import revoking
from portal.invitations.answering import Resolved
from portal.invitations.errors import (
    DuplicateInvitation,
    InvitationExpired,
    InvitationNotFound,
    NotPending,
)
from portal.invitations.inviting import batches, creating
from portal.invitations.inviting.preview import Verdict
from portal.invitations.reading import queries
from portal.invitations.reading.filters import InvitationFilter
from portal.lists.checking import entries_in, judge
from portal.sms import resending

bp = Blueprint("invitations", __name__, url_prefix="/companies/my/agent-invitations")


class InviteBatch(batches.BatchRequest):
    # For the description only: the action reads the items one by one, to refuse each alone.
    items: list[creating.InviteRequest] = Field(min_length=1, max_length=batches.MAX_BATCH_ITEMS)


@bp.post("")
@opened_to(Scope.WRITE_INVITATIONS, member_key=True)
@described(
    "Invite an agent",
    status=201,
    body=creating.InviteRequest,
    key=Key.REQUIRED,
    gives=creating.Invited,
    gives_location=True,
    refusals=[*COMPANY_REFUSALS, *ROLE_REFUSALS, DuplicateInvitation, RateLimited],
)
def invite() -> ResponseReturnValue:
    """Queues the SMS. The answer never tells whether the phone has an account."""
    invited = creating.invite(caller_in_company(), json_body(), idempotency_key(), caller_if_read())
    answer = json_answer(invited, 201)
    answer.headers["Location"] = f"{request.script_root}{request.path}/{invited.invitation_id}"
    return answer


@bp.post("/batch")
@opened_to(Scope.WRITE_INVITATIONS, member_key=True)
@described(
    "Invite up to 1,000",
    body=InviteBatch,
    key=Key.REQUIRED,
    gives=batches.BatchResult,
    refusals=[*COMPANY_REFUSALS, RateLimited],
)
def invite_batch() -> ResponseReturnValue:
    """A bad item is refused by itself. Past the daily limit, the whole batch is refused."""
    with transaction():
        result = batches.invite_batch(caller_in_company(), json_body(), idempotency_key())
    return result.as_json()


@bp.post("/previews")
@opened_to(Scope.WRITE_INVITATIONS, member_key=True)
@described("Check a list", takes_file=True, gives=PreviewDocument)
def preview() -> ResponseReturnValue:
    """Reads a table, contacts, a chat or text, up to 10,000 people. Invites nobody."""
    with transaction():
        access = authorize(caller_in_company(), Permission.MANAGE_USERS)
    if (file := request.files.get("file")) is None:
        raise InvalidInput.at("file", gettext("Send the list as the multipart field “file”"))
    entries = entries_in(file.read(), access.company.id)
    with transaction():
        judged = judge(access, entries)
        new = [entry.phone for entry, verdict in judged if verdict is Verdict.NEW and entry.phone]
        warnings = warnings_about(access, new)
    described_rows = [PreviewRow.of(each, warnings.get(each.row.phone or "")) for each in judged]
    return PreviewDocument(rows=described_rows).as_json()


@bp.post("/<id:invitation_id>/revoke")
@opened_to(Scope.WRITE_INVITATIONS, member_key=True)
@described(
    "Revoke an invitation",
    key=Key.OPTIONAL,
    gives=Resolved,
    refusals=[InvitationNotFound, NotPending],
)
def revoke(invitation_id: UUID) -> ResponseReturnValue:
    actor = caller_in_company()
    with transaction():
        authorize(actor, Permission.MANAGE_USERS)  # a replay, too, is only for those who may
        return once_if_keyed(
            invitation_id, actor.company_id, lambda id_: revoking.revoke(actor, id_), Resolved
        ).as_json()


@bp.post("/<id:invitation_id>/resend")
@opened_to(Scope.WRITE_INVITATIONS, member_key=True)
@described(
    "Resend the SMS",
    status=202,
    refusals=[
        InvitationNotFound,
        NotPending,
        InvitationExpired,
        CompanySuspended,
        resending.SmsStopped,
        resending.SmsTurnedOff,
        RateLimited,
    ],
)
def resend(invitation_id: UUID) -> ResponseReturnValue:
    """The same link and deadline. At least a minute apart, and at most three SMS a day."""
    with transaction():
        resending.resend(caller_in_company(), invitation_id)
    return {}, 202


@bp.get("")
@opened_to(Scope.READ_INVITATIONS, member_key=True)
@described("List invitations", query=InvitationFilter, gives=PageOf[InvitationDocument])
def index() -> ResponseReturnValue:
    """Newest first."""
    access = caller_allowed_to(Permission.READ_USERS)
    page = queries.page_of_rows(access, InvitationFilter.read(query_fields()), ROWS)
    items = documents_of(page.items, access.company.id)
    return json_answer({"items": items, "nextCursor": page.next_cursor})


@bp.get("/<id:invitation_id>")
@opened_to(Scope.READ_INVITATIONS, member_key=True)
@described("Read an invitation", gives=InvitationDocument, refusals=[InvitationNotFound])
def read(invitation_id: UUID) -> ResponseReturnValue:
    access = caller_allowed_to(Permission.READ_USERS)
    row = queries.get_visible_row(access, invitation_id, ROWS)
    return json_answer(documents_of([row], access.company.id)[0])
