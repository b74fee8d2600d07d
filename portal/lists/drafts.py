"""A list between its upload and its sending. It belongs to the manager who uploaded it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import JSON, ColumnElement, Index, Row, delete, func, select
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Actor
from portal.companies.access_checks import authorize, authorize_whole_company
from portal.companies.locks import Lock
from portal.companies.models import Permission, agent_role_id
from portal.companies.offices import office_for, open_office
from portal.companies.roles.definitions import grantable_by_invitation
from portal.core import clock
from portal.core.db.session import Model, advisory_lock, db, references
from portal.core.documents import MAX_NAME_LENGTH, Request
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.core.text import has_control_characters, one_line, search_key
from portal.invitations.inviting.creating import DEFAULT_DAYS, Terms
from portal.lists.checking import ListEntry
from portal.lists.matching import HOLDERS, NEW_PERSON, SAME_PERSON, Kind, matchings
from portal.lists.parsing.lines import Line, tidy_cell, width_of
from portal.lists.parsing.tables.columns import Layout, for_staff, other_phones_for, people_in
from portal.lists.saved_columns import LAYOUT, as_last_time, remember

MAX_DRAFTS = 10  # of one manager in one company
_TEXTS = ("name", "written_phone", "external_id", "email", "started")
EDITABLE = (*_TEXTS, "right_name")  # the last is a name that the manager says is not damaged

Typed = Mapping[int, Mapping[str, str]] | Mapping[str, Mapping[str, str]]


class DraftNotFound(Refusal):
    code = "IDENTITY_IMPORT_NOT_FOUND"
    status = 404
    message = N_("This list is no longer here. Upload it again")


class TooManyDrafts(Refusal):
    code = "IDENTITY_IMPORT_LIMIT"
    status = 409
    message = N_("You have too many unfinished lists. Send or delete one of those below")


class ColumnsRequest(Request):
    phone_column: int | None = None
    name_columns: tuple[int, ...] = ()
    other_phones: bool = False
    external_id_column: int | None = None
    office_column: int | None = None
    role_column: int | None = None
    email_column: int | None = None
    started_column: int | None = None


class Draft(Model):
    __tablename__ = "import_drafts"
    __table_args__ = (
        Index("ix_import_drafts_sending", "updated_at", postgresql_where="sent < to_send"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    company_id: Mapped[UUID] = mapped_column(references("companies"))
    user_id: Mapped[UUID] = mapped_column(references("users"))
    source: Mapped[str]  # the file's name
    is_staff: Mapped[bool] = mapped_column(server_default="false")  # they already work here
    stored_lines: Mapped[list[Any]] = mapped_column("lines", JSON)
    stored_layout: Mapped[dict[str, Any]] = mapped_column("layout", JSON)
    corrections: Mapped[dict[str, dict[str, str]]] = mapped_column(JSON)  # by the entry's key
    stored_rows: Mapped[list[Any]] = mapped_column("rows", JSON)  # the three above, checked
    target_role_id: Mapped[UUID] = mapped_column(references("role_definitions"))
    expires_in_days: Mapped[int]
    office_id: Mapped[UUID | None] = mapped_column(references("offices"))
    settled: Mapped[dict[str, dict[str, str]]] = mapped_column(JSONB, server_default="{}")
    waits_for_morning: Mapped[bool] = mapped_column(server_default="true")
    revision: Mapped[int]  # a confirm counts only for the revision that the manager saw

    confirmed_rows: Mapped[list[Any]] = mapped_column(JSON, default=list)
    to_send: Mapped[int] = mapped_column(default=0)
    sent: Mapped[int] = mapped_column(default=0)
    # Of those sent, since someone may have been quicker. Of a staff list, the rows that Team has.
    invited: Mapped[int] = mapped_column(default=0)
    sms_not_before: Mapped[datetime | None]
    stopped_because: Mapped[str | None]
    updated_at: Mapped[datetime]

    @property
    def lines(self) -> list[Line]:
        return [Line(*line) for line in self.stored_lines]

    @property
    def layout(self) -> Layout:
        return LAYOUT.validate_python(self.stored_layout)

    @property
    def entries(self) -> list[ListEntry]:
        return [ListEntry(*row) for row in self.stored_rows]

    @property
    def is_sending(self) -> bool:
        return self.sent < self.to_send

    @property
    def waits_for_its_hour(self) -> bool:
        return self.sms_not_before is not None and self.sms_not_before > clock.now()

    def touch(self) -> None:
        self.revision += 1
        self.updated_at = clock.now()

    def take_columns(self, layout: Layout) -> None:
        self.stored_layout = asdict(layout)
        found = [] if layout.phone is None else people_in(self.lines, layout)
        self.stored_rows = [self._corrected(ListEntry.of(person)) for person in found]
        self.touch()

    def correct(self, typed: Typed) -> bool:
        """Takes what is EDITABLE, and `ticked` as "1" or "". Says whether any of it was new."""
        by_key = {str(key): fields for key, fields in typed.items()}
        entries, corrections = self.entries, dict(self.corrections)
        for index, entry in enumerate(entries):
            now = entry._asdict() | {"ticked": "1" * entry.is_ticked}
            now["right_name"] = entry.name * entry.is_name_right
            given = {field: tidy_cell(text) for field, text in by_key.get(entry.key, {}).items()}
            if new := {field: text for field, text in given.items() if text != now[field]}:
                corrections[entry.key] = corrections.get(entry.key, {}) | new
                entries[index] = _with(entry, corrections[entry.key])
        if corrections == self.corrections:
            return False
        self.stored_rows, self.corrections = entries, corrections
        self.touch()
        return True

    def settle(self, kind: Kind, choices: Mapping[str, str]) -> bool:
        """What the list's words for an office or a role mean. Says whether any of it was new."""
        earlier = self.settled.get(kind, {})
        written = {search_key(getattr(entry, kind)) for entry in self.entries} if choices else ()
        settled = earlier | {key: tidy_cell(id_) for key, id_ in choices.items() if key in written}
        if settled == earlier:
            return False
        self.settled = self.settled | {kind: settled}
        self.touch()
        return True

    def settle_holders(self, answers: Mapping[str, str]) -> bool:
        """Takes, by phone, whether a former member's number is theirs. Says whether any was new."""
        earlier, phones = (
            self.settled.get(HOLDERS, {}),
            {entry.phone for entry in self.entries} if answers else (),
        )
        settled = earlier | {
            phone: said
            for phone, said in answers.items()
            if phone in phones and said in (SAME_PERSON, NEW_PERSON)
        }
        if settled == earlier:
            return False
        self.settled = self.settled | {HOLDERS: settled}
        self.touch()
        return True

    def _corrected(self, entry: ListEntry) -> ListEntry:
        correction = self.corrections.get(entry.key)
        return _with(entry, correction) if correction else entry.checked()


_IS_IDLE = Draft.sent >= Draft.to_send
_ROWS = func.json_array_length(Draft.stored_rows)
_HAS_ALL_GONE = (Draft.invited > 0) & (Draft.invited >= _ROWS)


def _with(entry: ListEntry, correction: Mapping[str, str]) -> ListEntry:
    fields: dict[str, Any] = {name: correction[name] for name in _TEXTS if name in correction}
    is_ticked = bool(correction.get("ticked", entry.is_ticked))
    is_name_right = correction.get("right_name") == fields.get("name", entry.name)
    return entry._replace(**fields, is_ticked=is_ticked, is_name_right=is_name_right).checked()


def start_draft(
    actor: Actor, source: str, lines: Sequence[Line], layout: Layout, *, is_staff: bool = False
) -> UUID:
    access = authorize(actor, Permission.MANAGE_USERS)
    draft = Draft(
        id=uuid4(),
        company_id=actor.company_id,
        user_id=actor.user_id,
        source="" if has_control_characters(source) else one_line(source)[:MAX_NAME_LENGTH],
        is_staff=is_staff,
        stored_lines=list(lines),
        corrections={},
        settled={},
        target_role_id=agent_role_id(),
        expires_in_days=DEFAULT_DAYS,
        office_id=next(iter(access.open_office_ids), None) if access.is_limited else None,
        revision=0,
    )
    layout = as_last_time(actor.company_id, lines, layout)
    if is_staff:
        draft.take_columns(for_staff(lines, layout))
    else:
        office = layout.office if access.open_office_ids else None
        draft.take_columns(replace(layout, office=office, email=None, started=None))
    _make_room(actor)
    db.session.add(draft)
    return draft.id


def unfinished_drafts(actor: Actor) -> Sequence[Row[UUID, str, datetime, int]]:
    """The drafts with rows that have not been invited, the latest first."""
    heads = select(Draft.id, Draft.source, Draft.updated_at, _ROWS.label("rows"))
    unfinished = heads.where(_is_own(actor), _IS_IDLE, ~_HAS_ALL_GONE)
    return db.session.execute(unfinished.order_by(Draft.updated_at.desc())).all()


def delete_draft(actor: Actor, draft_id: UUID) -> None:
    """Deletes a draft, unless it is being sent or is gone already."""
    authorize(actor, Permission.MANAGE_USERS)
    db.session.execute(delete(Draft).where(_is_own(actor), Draft.id == draft_id, _IS_IDLE))


def _make_room(actor: Actor) -> None:
    """Deletes the oldest lists whose every row was invited. No other goes unasked."""
    advisory_lock(f"drafts:{actor.company_id}:{actor.user_id}")
    excess = db.session.scalars(select(func.count()).where(_is_own(actor))).one() + 1 - MAX_DRAFTS
    if excess > 0:
        sent = select(Draft.id).where(_is_own(actor), _HAS_ALL_GONE, _IS_IDLE)
        oldest = db.session.scalars(sent.order_by(Draft.updated_at).limit(excess)).all()
        if len(oldest) < excess:
            raise TooManyDrafts
        db.session.execute(delete(Draft).where(Draft.id.in_(oldest)))


def _is_own(actor: Actor) -> ColumnElement[bool]:
    return (Draft.company_id == actor.company_id) & (Draft.user_id == actor.user_id)


def get_draft(actor: Actor, draft_id: UUID, *, lock: bool = False) -> Draft:
    """The manager's own draft. Only it is locked, so work on a long list holds up nobody else."""
    authorize(actor, Permission.MANAGE_USERS)
    query = select(Draft).where(_is_own(actor), Draft.id == draft_id)
    if draft := db.session.scalar(query.with_for_update() if lock else query):
        return draft
    raise DraftNotFound


def choose_columns(actor: Actor, draft_id: UUID, fields: object) -> None:
    draft, wanted = get_draft(actor, draft_id, lock=True), ColumnsRequest.read(fields)
    lines, earlier = draft.lines, draft.layout
    columns = range(width_of(lines))

    def existing(column: int | None) -> int | None:
        return column if column in columns else None

    phone = existing(wanted.phone_column)
    names = tuple(dict.fromkeys(column for column in wanted.name_columns if column in columns))
    layout = Layout(
        earlier.first_row,
        phone,
        names,
        is_phone_chosen=earlier.is_phone_chosen or phone != earlier.phone,
        spare_names=earlier.spare_names if names == earlier.names else (),
        external_id=existing(wanted.external_id_column),
        office=existing(wanted.office_column),
        role=existing(wanted.role_column),
        email=existing(wanted.email_column) if draft.is_staff else None,
        started=existing(wanted.started_column) if draft.is_staff else None,
    )
    if wanted.other_phones:
        layout = replace(layout, other_phones=other_phones_for(lines, layout))
    draft.take_columns(layout)
    remember(actor.company_id, lines, layout)


def amend_draft(actor: Actor, draft_id: UUID, terms: Terms, typed: Typed) -> bool:
    """Takes the terms and what was typed on the rows. Says whether any row changed."""
    draft = get_draft(actor, draft_id, lock=True)
    if draft.is_sending:
        return False
    access = authorize(actor, Permission.MANAGE_USERS)
    role = grantable_by_invitation(access, terms.target_role_id)
    draft.office_id = office_for(access, terms.office_id)
    draft.target_role_id, draft.expires_in_days = role.id, terms.expires_in_days
    return draft.correct(typed)


def open_named_offices(actor: Actor, draft_id: UUID, keys: Collection[str]) -> None:
    """Makes the offices that the list names and the company lacks: those that the page listed."""
    draft, access = (
        get_draft(actor, draft_id, lock=True),
        authorize_whole_company(actor, Lock.EXCLUSIVE),
    )
    ticked = (entry for entry in draft.entries if entry.is_ticked)
    matching = matchings(access, draft.settled)["office"]
    for key, written, _ in matching.strangers(ticked, "office"):
        if key in keys and matching.id_for(written) is None:
            open_office(actor, {"name": written})
    draft.touch()
