"""Takes a person's rows out of uploaded lists, and leaves everyone else's."""

import re
from collections.abc import Collection, Iterable

import phonenumbers
from sqlalchemy import select

from portal.core.database import db
from portal.workflows.imports.checking import Row
from portal.workflows.imports.drafts import Draft


def erase_from_drafts(phones: Collection[str]) -> int:
    changed = 0
    for draft_id in db.session.scalars(select(Draft.id).order_by(Draft.id)).all():
        if (draft := db.session.get(Draft, draft_id)) and _rows_about(draft, phones):
            db.session.refresh(draft, with_for_update=True)
            _remove(draft, _rows_about(draft, phones))
            db.session.flush()
            changed += 1
    return changed


def _rows_about(draft: Draft, phones: Collection[str]) -> set[int]:
    """In any column, since the manager may yet choose another."""
    # What comes before the national number depends on the spelling.
    numbers = [str(phonenumbers.parse(phone).national_number) for phone in phones]

    def mention(cells: Iterable[str]) -> bool:
        digits = re.sub(r"[^\d\n]", "", "\n".join(cells))
        return any(number in digits for number in numbers)

    read = [*draft.rows, *(Row(*row) for row in draft.confirmed_rows)]
    return (
        {line.number for line in draft.lines if mention(line.cells)}
        | {int(number) for number, typed in draft.corrections.items() if mention(typed.values())}
        | {row.number for row in read if row.phone in phones}
    )


def _remove(draft: Draft, numbers: set[int]) -> None:
    """Lines and confirmed rows keep their places: the layout and the sending count by them."""
    draft.stored_lines = [
        line._replace(cells=[""] * len(line.cells)) if line.number in numbers else line
        for line in draft.lines
    ]
    draft.corrections = {n: c for n, c in draft.corrections.items() if int(n) not in numbers}
    draft.stored_rows = [row for row in draft.rows if row.number not in numbers]
    draft.confirmed_rows = [
        Row(row[0], "", "", None) if row[0] in numbers else row for row in draft.confirmed_rows
    ]
    draft.revision += 1
