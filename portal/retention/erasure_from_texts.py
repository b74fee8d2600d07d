"""Cuts a person's number out of what others have typed, and leaves the rest of their words."""

from typing import NamedTuple
from uuid import UUID

from sqlalchemy import false, func, or_, select, update

from portal.accounts.former_phones import PhonePeriod
from portal.core.db.retention import FreeText, rows_changed
from portal.core.db.session import Model, db
from portal.lists.parsing.mentions import Mentions
from portal.retention.tables import every_table


class Text(NamedTuple):
    model: type[Model]
    place: FreeText
    company_id: UUID
    written: str
    without_the_number: str


def texts_that_name(
    mentions: Mentions, present: PhonePeriod, only_in: UUID | None = None
) -> list[Text]:
    """Finds the texts that name them. It reads whole tables, so call it before any lock."""
    found = []
    for model, place in [(each.model, place) for each in every_table() for place in each.free_text]:
        columns = model.__table__.c
        digits = func.regexp_replace(columns[place.text], r"\D", "", "g")
        query = select(columns[place.company_id], columns[place.text]).where(
            or_(false(), *(digits.contains(tail) for tail in mentions.tails))
        )
        if only_in:
            query = query.where(columns[place.company_id] == only_in)
        if place.written_at is not None:  # earlier, it was the number of someone else
            query = query.where(columns[place.written_at] > present.since)
        for company_id, written in db.session.execute(query.distinct()):
            if (rest := mentions.cut_from_lines(written)) != written:
                found.append(Text(model, place, company_id, written, rest))
    return found


def erase_from_texts(texts: list[Text]) -> int:
    """Cuts them out of the texts, and says how many rows changed. Their companies are locked."""
    changed = 0
    for model, place, company_id, written, rest in texts:
        rows = update(model).filter_by(**{place.company_id: company_id, place.text: written})
        changed += rows_changed(rows.values({place.text: rest}))
    return changed
