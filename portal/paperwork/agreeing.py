"""A person's own ticks and answers. Nothing else makes a receipt, and nobody can do it for them."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from pydantic import Field
from sqlalchemy import ColumnElement

from portal.accounts.events import PersonChange, record_person_change
from portal.accounts.sessions import Proven
from portal.accounts.users import User, lock_user
from portal.companies.access_checks import access_of
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.events import member_changes
from portal.companies.members.identifiers import offer_identifier
from portal.companies.members.memberships import active_membership, find_membership
from portal.companies.models import CompanyInfo, Membership, PausedFor
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.documents import Request
from portal.core.errors import Fault, InvalidInput
from portal.core.events.log import Change, record
from portal.core.i18n import gettext
from portal.core.phones import is_a_number
from portal.paperwork.errors import (
    DocumentsChanged,
    DocumentsRequired,
    NotAConsent,
    PhoneReportedLost,
)
from portal.paperwork.events import ReceiptChanged
from portal.paperwork.models import STANDS, DocumentKind, DocumentVersion, Receipt
from portal.paperwork.queries import (
    ReceiptView,
    agreed_among,
    current_versions,
    own_receipt,
    receipts_where,
)
from portal.paperwork.questions import Question, QuestionType, questions_of

_MOST_SENT = 100


class ReplyRequest(Request):
    accepted_version_ids: list[UUID] = Field(default_factory=list, max_length=_MOST_SENT)
    answers: dict[str, str | None] = Field(default_factory=dict, max_length=_MOST_SENT)


class PersonsReply(NamedTuple):
    """What the person sent, how their session or token was proven, and from which address."""

    fields: object
    proven: Proven | None
    address: str | None


NO_REPLY = PersonsReply({}, None, None)


def take_on_joining(
    company: CompanyInfo, user: User, membership: Membership, reply: PersonsReply
) -> None:
    """The step of every way to join: refuses unless all that is required has been given.

    The company and the user are locked.
    """
    if not has_anything_to_take(company, reply):
        return
    given, questions = ReplyRequest.read(reply.fields), questions_of(company)
    versions = _not_yet_agreed(user.id, given.accepted_version_ids, company.id, None)
    answers, faults = _read_answers(
        questions, membership.answers or {}, given.answers, needed=[q.key for q in questions]
    )
    if missing := [v.id for v in versions if v.required and v.id not in given.accepted_version_ids]:
        raise DocumentsRequired(missing, faults)
    if faults:
        raise InvalidInput(faults)
    _give_receipts(user, [v for v in versions if v.id in given.accepted_version_ids], reply)
    _store_answers(company, membership, questions, answers)


def has_anything_to_take(company: CompanyInfo, reply: PersonsReply) -> bool:
    has_ticks = isinstance(reply.fields, dict) and reply.fields.get("acceptedVersionIds")
    return bool(company.has_paperwork or has_ticks)


def agree(user_id: UUID, company_id: UUID | None, reply: PersonsReply) -> int:
    """A member's ticks, or anyone's for the portal's own documents. Says how many were new."""
    if company_id:
        lock_own_membership(user_id, company_id)
    user, ticked = lock_user(user_id), ReplyRequest.read(reply.fields).accepted_version_ids
    versions = [v for v in _not_yet_agreed(user_id, ticked, company_id) if v.id in ticked]
    _give_receipts(user, versions, reply)
    return len(versions)


def own_membership(user_id: UUID, company_id: UUID) -> Membership:
    """The place in which they read and give answers. Not while a stranger may have their phone."""
    membership = active_membership(company_id, user_id)
    if membership.paused_for is PausedFor.LOST_PHONE:
        raise PhoneReportedLost
    return membership


def lock_own_membership(user_id: UUID, company_id: UUID) -> tuple[CompanyInfo, Membership]:
    own_membership(user_id, company_id)  # so that no outsider gets the lock
    company = get_company(company_id, Lock.SHARED)
    lock_user(user_id)
    return company, own_membership(user_id, company_id)


def correct_answers(user_id: UUID, company_id: UUID, fields: object) -> None:
    """A member may leave a new question for later, but not clear a required answer."""
    company, membership = lock_own_membership(user_id, company_id)
    questions, given = questions_of(company), ReplyRequest.read(fields).answers
    stored = membership.answers or {}
    answers, faults = _read_answers(questions, stored, given, needed=stored)
    if faults:
        raise InvalidInput(faults)
    _store_answers(company, membership, questions, answers)


def withdraw(user_id: UUID, receipt_id: UUID) -> ReceiptView:
    """Withdraws the consent in all its versions. The place in the team stays."""
    view = own_receipt(user_id, receipt_id)
    if view.version.kind is not DocumentKind.CONSENT:
        raise NotAConsent
    lock_user(user_id)
    db.session.refresh(view.receipt)
    if not view.receipt.withdrawn_at:  # or an old tab would undo a later yes
        withdraw_from(user_id, [view.version.document_id], clock.now())
    return view


def withdraw_from(user_id: UUID, document_ids: Sequence[UUID], at: datetime) -> None:
    """The user is locked."""
    consents: ColumnElement[bool] = is_one_of(DocumentVersion.document_id, document_ids)
    consents &= DocumentVersion.kind == DocumentKind.CONSENT
    if views := receipts_where(Receipt.user_id == user_id, STANDS, consents):
        for view in views:
            view.receipt.withdrawn_at = at
            is_the_latest = view is views[-1]  # Activity tells of one withdrawal once
            _publish(
                user_id, view.receipt, view.version, Cause.WITHDRAWN if is_the_latest else None
            )
        record_person_change(PersonChange.CONSENT_WITHDRAWN, user_id, document_ids)


def _not_yet_agreed(
    user_id: UUID, ticked: Sequence[UUID], *company_ids: UUID | None
) -> list[DocumentVersion]:
    """The current versions with no receipt. Refuses a tick for any but a current one."""
    current = current_versions(*company_ids)
    agreed = agreed_among(user_id, current)
    versions = [version for version in current if version.id not in agreed]
    if {*ticked} - {version.id for version in current}:
        raise DocumentsChanged(version.id for version in versions if version.required)
    return versions


def _give_receipts(user: User, versions: Sequence[DocumentVersion], reply: PersonsReply) -> None:
    by, at = reply.proven or (None, None)
    for version in versions:
        receipt = Receipt(
            version_id=version.id,
            company_id=version.company_id,
            accepted_at=clock.now(),
            proven_by=by,
            proven_at=at,
            user_id=user.id,
            name=user.name,
            phone_number=user.phone_number if is_a_number(user.phone_number) else None,
            address=reply.address,
        )
        db.session.add(receipt)
        db.session.flush()
        _publish(user.id, receipt, version, None)


def _publish(
    user_id: UUID, receipt: Receipt, version: DocumentVersion, cause: Cause | None
) -> None:
    if membership := receipt.company_id and find_membership(receipt.company_id, user_id):
        payload = ReceiptChanged.taken_from(
            receipt,
            document_id=version.document_id,
            title=version.title,
            sha256=version.sha256,
            version=2 if receipt.withdrawn_at else 1,
        )
        record(Change(membership.id, payload, user_id, cause))


def _read_answers(
    questions: Sequence[Question],
    stored: Mapping[str, str],
    given: Mapping[str, str | None],
    *,
    needed: Collection[str],
) -> tuple[dict[str, str], list[Fault]]:
    """Puts the given answers over the stored ones. A blank clears one that is not needed."""
    known = {q.key: q for q in questions if q.is_asked or q.key in stored}
    faults = [
        Fault(f"answers.{key[:40]}", gettext("There is no such question"))
        for key in given
        if key not in known
    ]
    answers = {}
    for key, question in known.items():
        answer = stored.get(key)
        try:
            if given.get(key, answer) != answer:
                answer = question.read_answer(given[key] or "")
            if answer:
                answers[key] = answer
            elif question.required and key in needed:
                raise ValueError(gettext("Fill this in"))
        except ValueError as error:
            faults.append(Fault(f"answers.{key}", str(error)))
    return answers, faults


def _store_answers(
    company: CompanyInfo,
    membership: Membership,
    questions: Sequence[Question],
    answers: dict[str, str],
) -> None:
    """The first e-mail asked for is also the member's, unless the company gave them another."""
    earlier, had_email = membership.answers or {}, membership.email
    membership.answers = answers or None
    key = next((q.key for q in questions if q.type is QuestionType.EMAIL), "")
    if earlier.get(key) != answers.get(key) and had_email in (None, earlier.get(key)):
        membership.email = None
        offer_identifier(membership, "email", answers.get(key))
    if earlier != answers:
        held = access_of(membership.user_id, company)
        record(*member_changes([held], membership.user_id, Cause.ANSWERED))
