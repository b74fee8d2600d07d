"""An owner publishes the company's documents, and an operator the portal's own."""

import hashlib
import re
from datetime import timedelta
from typing import Annotated
from uuid import UUID, uuid4

from pydantic import AfterValidator, Field
from sqlalchemy import func, select

from portal.accounts.operator_log import OperatorAction, log_action
from portal.accounts.operators import Operator, authorize_operator
from portal.companies.access import Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.changing import record_about, to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.core import clock
from portal.core.db.session import advisory_lock, db
from portal.core.documents import Name, Request, printable
from portal.core.errors import InvalidInput, RateLimited
from portal.core.i18n import gettext
from portal.core.text import one_line
from portal.paperwork.errors import DocumentNotFound, NewerVersionPublished
from portal.paperwork.models import IS_CURRENT, DocumentKind, DocumentVersion, published_by
from portal.paperwork.pdf import require_a_pdf
from portal.paperwork.queries import WITH_CONTENT, current_versions
from portal.paperwork.starting_text import first_gap

Publisher = Actor | Operator

MAX_DOCUMENTS = 10
MAX_TEXT_LENGTH = 100_000
VERSIONS_A_DAY = 50  # drafts too, since each may hold a file
DRAFT_LASTS = timedelta(days=1)

_LOGGED_AS = {
    Cause.DOCUMENT_PUBLISHED: OperatorAction.DOCUMENT_PUBLISHED,
    Cause.DOCUMENT_RETIRED: OperatorAction.DOCUMENT_RETIRED,
}


def _whole_text(text: str) -> str:
    """Checks the text and changes nothing in it, since its hash is published."""
    if not one_line(text):
        raise ValueError(gettext("Fill this in"))
    printable(re.sub(r"[\t\r\n]", "", text))
    return text


class _Heading(Request):
    title: Name
    kind: DocumentKind
    required: bool = Field(True, strict=True)


class VersionRequest(_Heading):
    text: Annotated[str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(_whole_text)]


def authorize_publisher(by: Publisher, lock: Lock = Lock.NONE) -> UUID | None:
    """Gives the company whose documents they publish, or None for the portal's."""
    if not isinstance(by, Operator):
        return authorize_owner(by, lock).company.id
    authorize_operator(by, freshly_proven=lock is not Lock.NONE)
    if lock is not Lock.NONE:
        advisory_lock("the portal's documents")
    return None


def publish_text(by: Publisher, document_id: UUID | None, fields: object) -> DocumentVersion:
    """Publishes a new document, or a new version of one, in a single step."""
    return publish(by, make_draft(by, document_id, fields).id)


def make_draft(
    by: Publisher, document_id: UUID | None, fields: object, pdf: bytes | None = None
) -> DocumentVersion:
    """Stores a text or a PDF that only its publishers see."""
    company_id = authorize_publisher(by, Lock.EXCLUSIVE)
    earlier = _current(company_id, document_id) if document_id else None
    if pdf is None:
        wanted: _Heading = VersionRequest.read(fields)
    else:
        wanted = _Heading.read(fields)
        require_a_pdf(pdf)
    _require_room(company_id, is_new=earlier is None)
    draft = DocumentVersion(
        id=uuid4(),
        document_id=document_id or uuid4(),
        company_id=company_id,
        number=earlier.number + 1 if earlier else 1,
        title=wanted.title,
        kind=wanted.kind,
        required=wanted.required and company_id is not None,  # the portal's stop nobody
        text=getattr(wanted, "text", None),
        pdf=pdf,
        is_pdf=pdf is not None,
        created_at=clock.now(),
    )
    draft.sha256 = hashlib.sha256(draft.content).hexdigest()
    db.session.add(draft)
    db.session.flush()
    return draft


def publish(by: Publisher, draft_id: UUID) -> DocumentVersion:
    """Makes the draft current. One that changes nothing is dropped, so nobody is asked again."""
    draft = get_version(by, draft_id, Lock.EXCLUSIVE)
    if draft.published_at:
        return draft
    if gap := first_gap(draft.text or ""):
        raise InvalidInput.at("text", gettext("Fill in or remove %(gap)s", gap=gap))
    now = clock.now()
    earlier = _current(draft.company_id, draft.document_id) if draft.number > 1 else None
    for current in [earlier] if earlier else current_versions(draft.company_id):
        if _say_the_same(current, draft):
            db.session.delete(draft)
            return current
        if current.title == draft.title and (current.published_at or now) > draft.created_at:
            raise NewerVersionPublished  # an earlier try at it, from an old tab or after Back
    if earlier is None:
        _require_a_place(draft.company_id)
    elif earlier.number + 1 != draft.number:
        raise NewerVersionPublished
    else:
        earlier.ended_at = now
        db.session.flush()
    draft.published_at = now
    _note(by, Cause.DOCUMENT_PUBLISHED, draft)
    return draft


def retire(by: Publisher, document_id: UUID) -> None:
    """Nobody is asked for it any more. Its versions and their receipts stay."""
    version = _current(authorize_publisher(by, Lock.EXCLUSIVE), document_id)
    version.ended_at = clock.now()
    _note(by, Cause.DOCUMENT_RETIRED, version)


def get_version(by: Publisher, version_id: UUID, lock: Lock = Lock.NONE) -> DocumentVersion:
    """Any of their own versions, drafts too, with its text or file."""
    theirs = select(DocumentVersion).where(published_by(authorize_publisher(by, lock)))
    if version := db.session.scalar(theirs.filter_by(id=version_id).options(*WITH_CONTENT)):
        return version
    raise DocumentNotFound


def _current(company_id: UUID | None, document_id: UUID) -> DocumentVersion:
    query = select(DocumentVersion).where(published_by(company_id), IS_CURRENT)
    if version := db.session.scalar(query.filter_by(document_id=document_id)):
        return version
    raise DocumentNotFound


def _say_the_same(one: DocumentVersion, other: DocumentVersion) -> bool:
    names = ("title", "kind", "required", "sha256")
    return all(getattr(one, name) == getattr(other, name) for name in names)


def _require_room(company_id: UUID | None, *, is_new: bool) -> None:
    day, made_at = timedelta(days=1), DocumentVersion.created_at
    recent = select(func.count(), func.min(made_at)).where(
        published_by(company_id), made_at.between(clock.now() - day, clock.horizon())
    )
    count, first = db.session.execute(recent).one()
    if count >= VERSIONS_A_DAY:
        raise RateLimited(first + day - clock.now())
    if is_new:
        _require_a_place(company_id)


def _require_a_place(company_id: UUID | None) -> None:
    if len(current_versions(company_id)) >= MAX_DOCUMENTS:
        message = gettext("There can be %(count)d documents. Retire one first", count=MAX_DOCUMENTS)
        raise InvalidInput.at("title", message)


def _note(by: Publisher, cause: Cause, version: DocumentVersion) -> None:
    note = f"{version.title} ({version.number})"
    if isinstance(by, Operator):
        log_action(by, _LOGGED_AS[cause], detail=note)
    else:
        company = to_change(get_company(by.company_id))
        company.has_paperwork = True
        record_about(company, by.user_id, cause, note=note)
