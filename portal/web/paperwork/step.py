"""The ticks and questions before Accept, which every way of joining shows and reads alike."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

from flask import request

from portal.companies.members.memberships import find_membership
from portal.companies.models import CompanyInfo
from portal.core.errors import InvalidInput, Refusal
from portal.paperwork.agreeing import PersonsReply
from portal.paperwork.errors import DocumentsRequired
from portal.paperwork.models import DocumentVersion
from portal.paperwork.queries import agreed_among, current_versions
from portal.paperwork.questions import Question, questions_of
from portal.web.shared.visitor import client_address, current_user, proven

_ANSWER = "answers."


class JoiningStep(NamedTuple):
    versions: Sequence[DocumentVersion]
    questions: Sequence[Question]
    answers: Mapping[str, str]  # given earlier


def joining_step(company: CompanyInfo) -> JoiningStep:
    """What the visitor has yet to agree to, the portal's own documents included."""
    questions = [question for question in questions_of(company) if question.is_asked]
    membership = find_membership(company.id, current_user().id) if questions else None
    earlier = membership.answers if membership else None
    return JoiningStep(not_yet_agreed(company.id, None), questions, earlier or {})


def not_yet_agreed(*company_ids: UUID | None) -> list[DocumentVersion]:
    versions = current_versions(*company_ids, with_text=True)
    agreed = agreed_among(current_user().id, versions)
    return [version for version in versions if version.id not in agreed]


def reply_in_form(questions: Collection[Question] = ()) -> PersonsReply:
    """Call it in a transaction. An answer to a question that has gone meanwhile is dropped."""
    fields = {
        "acceptedVersionIds": request.form.getlist("acceptedVersionIds"),
        "answers": {
            each.key: request.form[_ANSWER + each.key]
            for each in questions
            if _ANSWER + each.key in request.form
        },
    }
    return PersonsReply(
        fields, proven() if fields["acceptedVersionIds"] else None, client_address()
    )


def errors_in_step(refusal: Refusal | None) -> dict[str, str]:
    """By the name of each box: an answer's, or a document's version."""
    errors = {}
    if isinstance(refusal, DocumentsRequired):
        ticked = request.form.getlist("acceptedVersionIds", type=UUID)
        errors = {str(id_): refusal.title for id_ in refusal.version_ids if id_ not in ticked}
    if isinstance(refusal, DocumentsRequired | InvalidInput):
        errors |= {fault.field: fault.message for fault in refusal.faults}
    return errors
