"""All that the portal holds about one person, for that person.

What managers wrote for themselves is named and not quoted: they were promised that, and it is the
company's to disclose.
"""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

import pydantic_core
from pydantic.alias_generators import to_camel
from sqlalchemy import ColumnElement, select

from portal.accounts.former_phones import FormerPhone, phone_periods, within
from portal.accounts.passkeys import Passkey
from portal.accounts.sessions import BrowserSession
from portal.accounts.users import accounts_merged_into, get_user
from portal.companies.members.history import MembershipPeriod
from portal.companies.members.staff_records import StaffRecord
from portal.companies.models import Company, Membership, Office, PausedFor, Role, RoleAssignment
from portal.core.db.session import db, is_one_of
from portal.core.phones import published_phone
from portal.inbound_hooks.models import HookCall
from portal.invitations.models import Invitation
from portal.invitations.notes import Note
from portal.joining.models import JoinRequest
from portal.oidc.consents import consents_of
from portal.paperwork.models import DocumentVersion, Receipt
from portal.paperwork.questions import Question
from portal.recovery.lost_phone import RecoveryRequest
from portal.retention.their_invitations import their_invitations
from portal.sms.models import Message
from portal.sms.stops import OptOut

Row = dict[str, Any]

# What an id in a row stands for.
_NAMED = {"company_id": Company, "office_id": Office, "role_id": Role, "target_role_id": Role}
_THE_COMPANYS_OWN = (
    "invitee_name",
    "invited_as",
    "display_name",
    "external_id",
    "custom_data",
    "fields",
    "pause_reason",
    "end_reason",
)


def own_data(user_id: UUID) -> bytes:
    """As JSON."""
    user = get_user(user_id)
    accounts = [user, *accounts_merged_into(user_id)]
    ids = [account.id for account in accounts]
    periods = [p for each in accounts for p in phone_periods(each.phone_number, each.id)]
    # Not one that was meant for another, nor one for them that went to another's number.
    found = [their_invitations(account, periods) for account in accounts]
    invited = is_one_of(
        Invitation.id, {id_ for each in found for id_ in each.by_number & each.by_words}
    ) & Invitation.phone_number.in_({period.phone for period in periods})

    def theirs(model: Any) -> ColumnElement[bool]:
        return is_one_of(model.user_id, ids)

    def to_them(model: Any) -> ColumnElement[bool]:
        return within(periods, model.phone_number, model.created_at)

    memberships = select(Membership.id).where(theirs(Membership))
    agreed = select(Receipt.version_id).where(theirs(Receipt))
    data = {
        "account": _row(user, "id name language type created_at last_used_at")
        | {"phoneNumber": published_phone(user.phone_number)},
        "formerPhones": _rows(FormerPhone, "phone_number left_at", theirs(FormerPhone)),
        "sessions": _rows(
            BrowserSession, "user_agent proof created_at expires_at", theirs(BrowserSession)
        ),
        "passkeys": _rows(Passkey, "name created_at last_used_at", theirs(Passkey)),
        "memberships": [
            _row(each, "company_id status office_id joined_at paused_at ended_at end_cause")
            | ({} if each.paused_for is PausedFor.LOST_PHONE else _what_they_gave(each))
            for each in _all(Membership, theirs(Membership))
        ],
        "offices": _rows(
            MembershipPeriod,
            "company_id office_id began_at ended_at",
            MembershipPeriod.membership_id.in_(memberships),
        ),
        "roles": _rows(
            RoleAssignment, "company_id role_id created_at ended_at", theirs(RoleAssignment)
        ),
        "invitations": [
            _row(
                each,
                "company_id phone_number target_role_id message created_at expires_at "
                "accepted_at declined_at revoked_at",
            )
            | {
                "status": each.current_status,
                "managersNotes": len(_all(Note, Note.invitation_id == each.id)),
            }
            for each in _all(Invitation, invited)
        ],
        "joinRequests": _rows(
            JoinRequest, "company_id name phone_number status created_at", theirs(JoinRequest)
        ),
        "formsAndRobots": _rows(HookCall, "company_id phone_number created_at", to_them(HookCall)),
        "staffRecords": _rows(
            StaffRecord,
            "company_id name phone_number email status office_id target_role_id joined_at "
            "created_at",
            theirs(StaffRecord) | (to_them(StaffRecord) & StaffRecord.user_id.is_(None)),
        ),
        "lostPhoneRequests": _rows(
            RecoveryRequest, "company_id phone_number status created_at", theirs(RecoveryRequest)
        ),
        "receipts": _rows(
            Receipt,
            "id company_id version_id name phone_number address proven_by accepted_at withdrawn_at",
            theirs(Receipt),
        ),
        "documents": _rows(
            DocumentVersion,
            "id company_id title kind number sha256 url text",
            DocumentVersion.id.in_(agreed),
        ),
        "apps": [
            {"name": app.name, "company": company.name, "allowedAt": consent.given_at}
            for consent, app, company in consents_of(user_id)
        ],
        "sms": _rows(
            Message, "company_id kind phone_number status created_at sent_at", to_them(Message)
        ),
        "stops": _rows(OptOut, "company_id phone_number reason created_at", to_them(OptOut)),
    }
    return pydantic_core.to_json(data, indent=2)


def _all(model: Any, which: ColumnElement[bool]) -> list[Any]:
    return list(db.session.scalars(select(model).where(which)))


def _rows(model: Any, columns: str, which: ColumnElement[bool]) -> list[Row]:
    return [_row(each, columns) for each in _all(model, which)]


def _row(source: object, columns: str) -> Row:
    row = dict(_field(name, getattr(source, name)) for name in columns.split())
    withheld: Iterable[str] = (n for n in _THE_COMPANYS_OWN if getattr(source, n, None))
    names = [to_camel(name).replace("customData", "metadata") for name in withheld]
    return row | ({"keptByTheCompany": names} if names else {})


def _field(name: str, value: object) -> tuple[str, object]:
    if name not in _NAMED:
        return to_camel(name), value
    named: Any = value and db.session.get(_NAMED[name], value)
    return to_camel(name.removeprefix("target_").removesuffix("_id")), named and named.name


def _what_they_gave(membership: Membership) -> Row:
    answers = membership.answers or {}
    questions = _all(Question, Question.company_id == membership.company_id) if answers else []
    labelled = [
        {"question": q.label, "answer": answers[q.key]} for q in questions if q.key in answers
    ]
    return {"email": membership.email, "answers": labelled}
