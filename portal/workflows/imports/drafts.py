"""A list between its upload and its sending. It belongs to the manager who uploaded it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from pydantic import TypeAdapter
from sqlalchemy import JSON, Index, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Actor, Lock, authorize
from portal.companies.models import AGENT_ROLE_ID, Permission
from portal.companies.offices import office_for
from portal.companies.roles import grantable_by_invitation
from portal.core import clock
from portal.core.database import Model, db, references
from portal.core.documents import MAX_NAME_LENGTH, Request
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.core.text import has_control_characters, one_line
from portal.invitations.inviting import DEFAULT_DAYS, Terms
from portal.rosters.columns import Candidate, Layout, candidates, guess_layout
from portal.rosters.lines import Line, tidy_cell
from portal.workflows.imports.checking import Row, check

_LAYOUT = TypeAdapter(Layout)


class DraftNotFound(Refusal):
    code = "IDENTITY_IMPORT_NOT_FOUND"
    status = 404
    message = N_("This list is no longer here. Upload it again")


class ColumnsRequest(Request):
    phone_column: int | None = None
    name_columns: tuple[int, ...] = ()


class Draft(Model):
    __tablename__ = "import_drafts"
    __table_args__ = (
        Index("ix_import_drafts_sending", "updated_at", postgresql_where="sent < to_send"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"))
    source: Mapped[str]  # the file's name
    stored_lines: Mapped[list[Any]] = mapped_column("lines", JSON)
    stored_layout: Mapped[dict[str, Any]] = mapped_column("layout", JSON)
    corrections: Mapped[dict[str, dict[str, str]]] = mapped_column(JSON)  # by row number
    stored_rows: Mapped[list[Any]] = mapped_column("rows", JSON)  # the three above, checked
    target_role_id: Mapped[UUID] = mapped_column(references("role_definitions"))
    expires_in_days: Mapped[int]
    office_id: Mapped[UUID | None] = mapped_column(references("offices"))
    revision: Mapped[int]  # a confirm counts only for the revision that the manager saw

    confirmed_rows: Mapped[list[Any]] = mapped_column(JSON, default=list)
    to_send: Mapped[int] = mapped_column(default=0)
    sent: Mapped[int] = mapped_column(default=0)
    invited: Mapped[int] = mapped_column(default=0)  # of those sent; someone may have been quicker
    sms_not_before: Mapped[datetime | None]
    stopped_because: Mapped[str | None]
    updated_at: Mapped[datetime]

    @property
    def lines(self) -> list[Line]:
        return [Line(*line) for line in self.stored_lines]

    @property
    def layout(self) -> Layout:
        return _LAYOUT.validate_python(self.stored_layout)

    @property
    def rows(self) -> list[Row]:
        return [Row(*row) for row in self.stored_rows]

    @property
    def is_sending(self) -> bool:
        return self.sent < self.to_send

    @property
    def invited_numbers(self) -> set[int]:
        """The rows that the latest sending invited."""
        done = (Row(*row) for row in self.confirmed_rows[: self.sent])
        return {row.number for row in done if row.phone}

    def strike_out(self, phones: Collection[str | None]) -> None:
        """Confirmed rows that someone else got to first."""
        rows = (Row(*row) for row in self.confirmed_rows)
        self.confirmed_rows = [r._replace(phone=None) if r.phone in phones else r for r in rows]

    def touch(self) -> None:
        self.revision += 1
        self.updated_at = clock.now()

    def take_columns(self, layout: Layout) -> None:
        self.stored_layout = asdict(layout)
        found = [] if layout.phone is None else candidates(self.lines, layout)
        self.stored_rows = [check(self._corrected(candidate)) for candidate in found]
        self.touch()

    def correct(self, typed: Mapping[int, Mapping[str, str]]) -> bool:
        """Takes a `name` or `written_phone` for some rows, and says whether any was new."""
        rows, changed = self.rows, False
        for index, row in enumerate(rows):
            given = {k: tidy_cell(v) for k, v in typed.get(row.number, {}).items()}
            if new := {k: v for k, v in given.items() if v != getattr(row, k)}:
                earlier = self.corrections.get(str(row.number), {})
                self.corrections = self.corrections | {str(row.number): earlier | new}
                rows[index], changed = check(self._corrected(Candidate(*row[:3]))), True
        if changed:
            self.stored_rows = rows
            self.touch()
        return changed

    def _corrected(self, candidate: Candidate) -> Candidate:
        correction = self.corrections.get(str(candidate.row), {})
        return Candidate(
            candidate.row,
            correction.get("name", candidate.name),
            correction.get("written_phone", candidate.written_phone),
        )


def start_draft(actor: Actor, source: str, lines: Sequence[Line]) -> UUID:
    access = authorize(actor, Permission.MANAGE_USERS)
    draft = Draft(
        id=uuid4(),
        company_id=actor.company_id,
        user_id=actor.user_id,
        source="" if has_control_characters(source) else one_line(source)[:MAX_NAME_LENGTH],
        stored_lines=list(lines),
        corrections={},
        target_role_id=AGENT_ROLE_ID,
        expires_in_days=DEFAULT_DAYS,
        office_id=next(iter(access.open_office_ids), None) if access.is_limited else None,
        revision=0,
    )
    draft.take_columns(guess_layout(draft.lines))
    db.session.add(draft)
    return draft.id


def get_draft(actor: Actor, draft_id: UUID, *, lock: bool = False) -> Draft:
    authorize(actor, Permission.MANAGE_USERS, Lock.SHARED if lock else Lock.NONE)
    query = select(Draft).where(
        Draft.id == draft_id, Draft.company_id == actor.company_id, Draft.user_id == actor.user_id
    )
    if draft := db.session.scalar(query.with_for_update() if lock else query):
        return draft
    raise DraftNotFound


def choose_columns(actor: Actor, draft_id: UUID, fields: object) -> None:
    draft, wanted = get_draft(actor, draft_id, lock=True), ColumnsRequest.read(fields)
    exists = range(max(len(line.cells) for line in draft.lines))
    phone = wanted.phone_column if wanted.phone_column in exists else None
    names = tuple(dict.fromkeys(column for column in wanted.name_columns if column in exists))
    draft.take_columns(replace(draft.layout, phone=phone, names=names))


def amend_draft(
    actor: Actor, draft_id: UUID, terms: Terms, typed: Mapping[int, Mapping[str, str]]
) -> bool:
    """Says whether any row changed."""
    draft = get_draft(actor, draft_id, lock=True)
    if draft.is_sending:
        return False
    access = authorize(actor, Permission.MANAGE_USERS)
    role = grantable_by_invitation(access, terms.target_role_id)
    draft.office_id = office_for(access, terms.office_id)
    draft.target_role_id, draft.expires_in_days = role.id, terms.expires_in_days
    return draft.correct(typed)
