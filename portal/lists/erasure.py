"""Takes a person's rows out of uploaded lists, and leaves everyone else's."""

import json
from typing import Any

from sqlalchemy import select, update

from portal.core.db.retention import ErasedPerson
from portal.core.db.session import db
from portal.lists.checking import ListEntry, key_of
from portal.lists.drafts import Draft
from portal.lists.parsing.lines import Line, with_places
from portal.lists.parsing.mentions import Mentions, holds_a_mobile
from portal.lists.parsing.shapes import ATTEMPT_DIGITS, find_numbers
from portal.lists.sent import SentList

_FREE_TEXT = ("name", "external_id", "office", "role", "email")


def erase_from_drafts(person: ErasedPerson) -> int:
    """Erases the person from every draft, one at a time, and says how many changed."""
    mentions, changed = Mentions(person.phones), 0
    drafts = select(Draft.id).where(person.here(Draft.company_id)).order_by(Draft.id)
    for draft_id in db.session.scalars(drafts).all():
        draft = db.session.get(Draft, draft_id)
        if draft and _may_know(draft, mentions) and _knows(draft, mentions):
            db.session.refresh(draft, with_for_update=True)
            _remove(draft, mentions)
            db.session.flush()
            changed += 1
    _erase_from_file_names(person, mentions)
    return changed


def _may_know(draft: Draft, mentions: Mentions) -> bool:
    """Whether the draft may hold their number, by a quick sieve over all of its text."""
    parts = [draft.stored_lines, draft.stored_rows, draft.corrections, draft.confirmed_rows]
    return mentions.may_be_in(json.dumps(parts, ensure_ascii=False))


def _erase_from_file_names(person: ErasedPerson, mentions: Mentions) -> None:
    """Cuts their numbers out of file names: an exported chat is named after the other side."""
    for model in (Draft, SentList):
        here = person.here(model.company_id)
        for source in db.session.scalars(select(model.source).where(here).distinct()).all():
            if (cut := mentions.cut_from(source)) != source:
                db.session.execute(
                    update(model).where(here, model.source == source).values(source=cut)
                )


def _knows(draft: Draft, mentions: Mentions) -> bool:
    entries = [*draft.entries, *_confirmed(draft)]
    return any(_is_theirs(e, mentions) or mentions.found_in(e.name) for e in entries) or any(
        mentions.found_in(text) for texts in _texts_by_key(draft).values() for text in texts
    )


def _confirmed(draft: Draft) -> list[ListEntry]:
    return [ListEntry(*row) for row in draft.confirmed_rows]


def _lines_by_key(draft: Draft) -> dict[str, Line]:
    return {key_of(line.number, place): line for line, place in with_places(draft.lines)}


def _texts_by_key(draft: Draft) -> dict[str, list[str]]:
    """Each row's typed fixes and all its cells, since the manager may yet choose another column."""
    return {
        key: [*line.cells, *draft.corrections.get(key, {}).values()]
        for key, line in _lines_by_key(draft).items()
    }


def _is_theirs(entry: ListEntry, mentions: Mentions) -> bool:
    return entry.phone in mentions.phones if entry.phone else mentions.found_in(entry.written_phone)


def _their_keys(draft: Draft, mentions: Mentions) -> set[str]:
    """The keys of their rows. Not a row with its own number that names theirs, as a mentor's."""
    entries = draft.entries
    numbered = {e.key for e in entries if find_numbers(e.written_phone, ATTEMPT_DIGITS)}
    return {entry.key for entry in entries if _is_theirs(entry, mentions)} | {
        key
        for key, texts in _texts_by_key(draft).items()
        if key not in numbered
        and any(map(mentions.found_in, texts))
        and not any(holds_a_mobile(mentions.cut_from(text)) for text in texts)
    }


def _remove(draft: Draft, mentions: Mentions) -> None:
    """Blanks them out.

    Lines and confirmed rows keep their places, by which keys and sending count.
    """
    theirs, cut = _their_keys(draft, mentions), mentions.cut_from
    draft.stored_lines = [
        line._replace(cells=["" if key in theirs else cut(text) for text in line.cells])
        for key, line in _lines_by_key(draft).items()
    ]
    draft.corrections = {
        key: {field: cut(text) for field, text in typed.items()}
        for key, typed in draft.corrections.items()
        if key not in theirs
    }
    draft.settled = {
        kind: {text: id_ for text, id_ in words.items() if not mentions.found_in(text)}
        for kind, words in draft.settled.items()
    }
    draft.stored_rows = [
        _without_mentions(entry, mentions) for entry in draft.entries if entry.key not in theirs
    ]
    draft.confirmed_rows = [  # by their own phones: the columns may have been chosen again since
        ListEntry(entry.number, "", "", None)
        if _is_theirs(entry, mentions)
        else _without_mentions(entry, mentions)
        for entry in _confirmed(draft)
    ]
    draft.revision += 1


def _without_mentions(entry: ListEntry, mentions: Mentions) -> ListEntry:
    texts: dict[str, Any] = {
        field: mentions.cut_from(getattr(entry, field)) for field in _FREE_TEXT
    }
    cut = entry._replace(**texts)
    return entry if cut == entry else cut.checked()
