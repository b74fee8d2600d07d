"""The columns that a company chose for a header, kept for its next list with the same one."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime
from itertools import takewhile
from typing import Any
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import JSON
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.core.text import search_key
from portal.lists.parsing.lines import Line
from portal.lists.parsing.shapes import find_numbers
from portal.lists.parsing.tables.columns import Layout, describe_columns, other_phones_for
from portal.lists.parsing.tables.header import find_header

LAYOUT = TypeAdapter(Layout)


class ColumnMapping(Model):
    __tablename__ = "import_mappings"

    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    header_digest: Mapped[bytes] = mapped_column(primary_key=True)  # a title may be anything
    layout: Mapped[dict[str, Any]] = mapped_column(JSON)
    used_at: Mapped[datetime]


def as_last_time(company_id: UUID, lines: Sequence[Line], guessed: Layout) -> Layout:
    digest = _digest(lines)
    if not digest or not (mapping := db.session.get(ColumnMapping, (company_id, digest))):
        return guessed
    layout = replace(LAYOUT.validate_python(mapping.layout), first_row=guessed.first_row)
    if layout.phone not in {column.index for column in describe_columns(lines, layout)}:
        return guessed  # it had no title, and this list has nothing there
    mapping.used_at = clock.now()
    if layout.other_phones:  # which of them hold any differs from list to list
        return replace(layout, other_phones=other_phones_for(lines, layout))
    return layout


def remember(company_id: UUID, lines: Sequence[Line], layout: Layout) -> None:
    if layout.phone is not None and (digest := _digest(lines)):
        latest = {"layout": asdict(layout), "used_at": clock.now()}
        db.session.execute(
            insert(ColumnMapping)
            .values(company_id=company_id, header_digest=digest, **latest)
            .on_conflict_do_update(constraint="pk_import_mappings", set_=latest)
        )


def _digest(lines: Sequence[Line]) -> bytes | None:
    titles = list(map(search_key, find_header(lines).cells or _above_the_numbers(lines)))
    return hashlib.blake2s(repr(titles).encode()).digest() if len(titles) > 1 else None


def _above_the_numbers(lines: Sequence[Line]) -> Sequence[str]:
    """The line above the first number, as titles: unknown ones are those most worth remembering."""
    above = list(takewhile(lambda line: not any(map(find_numbers, line.cells)), lines))
    return above[-1].cells if above else ()
