"""Takes a person's rows out of uploaded lists, and leaves everyone else's."""

from collections.abc import Collection

from sqlalchemy import select

from portal.core.database import db
from portal.rosters.columns import Candidate
from portal.rosters.mentions import Mentions, holds_a_mobile
from portal.rosters.shapes import ATTEMPT_DIGITS, find_numbers
from portal.workflows.imports.checking import Row, check
from portal.workflows.imports.drafts import Draft


def erase_from_drafts(phones: Collection[str]) -> int:
    mentions, changed = Mentions(phones), 0
    for draft_id in db.session.scalars(select(Draft.id).order_by(Draft.id)).all():
        if (draft := db.session.get(Draft, draft_id)) and _knows(draft, mentions):
            db.session.refresh(draft, with_for_update=True)
            _remove(draft, mentions)
            db.session.flush()
            changed += 1
    return changed


def _knows(draft: Draft, mentions: Mentions) -> bool:
    rows = [*draft.rows, *(Row(*row) for row in draft.confirmed_rows)]
    return any(_is_theirs(row, mentions) or mentions.found_in(row.name) for row in rows) or any(
        mentions.found_in(text) for texts in _texts_by_row(draft).values() for text in texts
    )


def _texts_by_row(draft: Draft) -> dict[int, list[str]]:
    """Every column, since the manager may yet choose another, and what was typed as a fix."""
    return {
        line.number: [*line.cells, *draft.corrections.get(str(line.number), {}).values()]
        for line in draft.lines
    }


def _is_theirs(row: Row, mentions: Mentions) -> bool:
    return row.phone in mentions.phones if row.phone else mentions.found_in(row.written_phone)


def _their_rows(draft: Draft, mentions: Mentions) -> set[int]:
    """Not a row with a number of its own, which only names theirs: as a mentor's, say."""
    numbered = {row.number for row in draft.rows if find_numbers(row.written_phone, ATTEMPT_DIGITS)}
    return {row.number for row in draft.rows if _is_theirs(row, mentions)} | {
        number
        for number, texts in _texts_by_row(draft).items()
        if number not in numbered
        and any(map(mentions.found_in, texts))
        and not any(holds_a_mobile(mentions.cut_from(text)) for text in texts)
    }


def _remove(draft: Draft, mentions: Mentions) -> None:
    """Lines and confirmed rows keep their places: the layout and the sending count by them."""
    theirs, cut = _their_rows(draft, mentions), mentions.cut_from
    draft.stored_lines = [
        line._replace(cells=["" if line.number in theirs else cut(text) for text in line.cells])
        for line in draft.lines
    ]
    draft.corrections = {
        number: {field: cut(text) for field, text in typed.items()}
        for number, typed in draft.corrections.items()
        if int(number) not in theirs
    }
    draft.stored_rows = [
        _without_mentions(row, mentions) for row in draft.rows if row.number not in theirs
    ]
    draft.confirmed_rows = [  # by their own phones: the columns may have been chosen again since
        Row(row.number, "", "", None)
        if _is_theirs(row, mentions)
        else _without_mentions(row, mentions)
        for row in map(Row._make, draft.confirmed_rows)
    ]
    draft.revision += 1


def _without_mentions(row: Row, mentions: Mentions) -> Row:
    name = mentions.cut_from(row.name)
    return row if name == row.name else check(Candidate(row.number, name, row.written_phone))
