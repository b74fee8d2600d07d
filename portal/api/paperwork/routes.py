"""A company's documents and questions, receipts, and erasing one person in a company."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.accounts.users import PhoneRequest
from portal.api.credentials import caller_id, caller_in_company
from portal.api.documents import PageOf
from portal.api.inputs import json_body, query_fields
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.api.paperwork.shapes import (
    QuestionDocument,
    QuestionsDocument,
    ReceiptDocument,
    VersionDocument,
)
from portal.companies.access_checks import authorize
from portal.companies.api_keys import Scope
from portal.companies.errors import MemberNotFound
from portal.companies.models import Permission
from portal.core.db.paging import Page, PageRequest
from portal.core.db.session import transaction
from portal.core.errors import RateLimited
from portal.paperwork import agreeing, publishing, queries, questions
from portal.paperwork.errors import DocumentNotFound, NotAConsent, ReceiptNotFound
from portal.retention.erasure_in_a_company import ErasedHere, StillAMember, erase_here

bp = Blueprint("paperwork", __name__)

_COMPANY = "/companies/my"


@bp.get(f"{_COMPANY}/documents")
@opened_to(Scope.READ_MEMBERS, member_key=True)
@described("List documents", gives=PageOf[VersionDocument])
def list_documents() -> ResponseReturnValue:
    """The current version of each, all on one page."""
    with transaction():
        company = authorize(caller_in_company(), Permission.READ_USERS).company
        items = [
            VersionDocument.of(v) for v in queries.versions_asked_by([company], with_text=True)
        ]
    return PageOf[VersionDocument](items=items, next_cursor=None).as_json()


@bp.post(f"{_COMPANY}/documents")
@described(
    "Publish a document",
    status=201,
    body=publishing.VersionRequest,
    gives=VersionDocument,
    refusals=[RateLimited],
)
def publish() -> ResponseReturnValue:
    """For an owner. A PDF is published in the browser."""
    with transaction():
        version = publishing.publish_text(caller_in_company(), None, json_body())
        return VersionDocument.of(version).as_json(), 201


@bp.put(f"{_COMPANY}/documents/<id:document_id>")
@described(
    "Publish a new version",
    body=publishing.VersionRequest,
    gives=VersionDocument,
    refusals=[DocumentNotFound, RateLimited],
)
def publish_version(document_id: UUID) -> ResponseReturnValue:
    """For an owner. A request that changes nothing gives the current version."""
    with transaction():
        version = publishing.publish_text(caller_in_company(), document_id, json_body())
        return VersionDocument.of(version).as_json()


@bp.delete(f"{_COMPANY}/documents/<id:document_id>")
@described("Retire a document", status=204, refusals=[DocumentNotFound])
def retire(document_id: UUID) -> ResponseReturnValue:
    """For an owner. Nobody is asked for it any more. Its versions and receipts stay."""
    with transaction():
        publishing.retire(caller_in_company(), document_id)
    return "", 204


@bp.get(f"{_COMPANY}/questions")
@opened_to(Scope.READ_MEMBERS, member_key=True)
@described("List questions", gives=QuestionsDocument)
def list_questions() -> ResponseReturnValue:
    with transaction():
        company = authorize(caller_in_company(), Permission.READ_USERS).company
        return _questions(questions.questions_asked_by(company))


@bp.put(f"{_COMPANY}/questions")
@described("Set the questions", body=questions.QuestionsRequest, gives=QuestionsDocument)
def set_questions() -> ResponseReturnValue:
    """For an owner. One that is left out is no longer asked, and its answers stay."""
    with transaction():
        return _questions(questions.set_questions(caller_in_company(), json_body()))


@bp.get(f"{_COMPANY}/members/<id:user_id>/receipts")
@opened_to(Scope.READ_MEMBERS, member_key=True)
@described(
    "List a member's receipts",
    query=PageRequest,
    gives=PageOf[ReceiptDocument],
    refusals=[MemberNotFound],
)
def members_receipts(user_id: UUID) -> ResponseReturnValue:
    """Of a former member too."""
    with transaction():
        access = authorize(caller_in_company(), Permission.READ_USERS)
        return _receipts(queries.members_receipts(access, user_id, query_fields()))


@bp.post(f"{_COMPANY}/erasures")
@described(
    "Erase a candidate or a former member",
    body=PhoneRequest,
    gives=ErasedHere,
    refusals=[StillAMember],
)
def erase() -> ResponseReturnValue:
    """For an owner. In this company alone, and for good. It counts what went."""
    with transaction():
        return erase_here(caller_in_company(), json_body()).as_json()


@bp.get("/me/receipts")
@described("List my receipts", query=PageRequest, gives=PageOf[ReceiptDocument])
def own_receipts() -> ResponseReturnValue:
    with transaction():
        return _receipts(queries.own_receipts(caller_id(), query_fields()))


@bp.post("/me/receipts/<id:receipt_id>/withdraw")
@described("Withdraw a consent", gives=ReceiptDocument, refusals=[ReceiptNotFound, NotAConsent])
def withdraw(receipt_id: UUID) -> ResponseReturnValue:
    """In all its versions. My place in the team stays."""
    with transaction():
        return ReceiptDocument.of(agreeing.withdraw(caller_id(), receipt_id)).as_json()


def _questions(asked: Iterable[questions.Question]) -> dict[str, Any]:
    return QuestionsDocument(items=map(QuestionDocument.taken_from, asked)).as_json()


def _receipts(page: Page[queries.ReceiptView]) -> dict[str, Any]:
    items = map(ReceiptDocument.of, page.items)
    return PageOf[ReceiptDocument](items=items, next_cursor=page.next_cursor).as_json()
