"""Takes a person's rows out of uploaded lists, and leaves everyone else's."""

from collections.abc import Collection

from sqlalchemy import select, update

from portal.core.database import db
from portal.rosters.lines import Line, with_places
from portal.rosters.mentions import Mentions, holds_a_mobile
from portal.rosters.shapes import ATTEMPT_DIGITS, find_numbers
from portal.workflows.imports.checking import Entry, key_of
from portal.workflows.imports.drafts import Draft
from portal.workflows.imports.sent_lists import SentList

_FREE_TEXT = ("name", "external_id", "office", "role")


def erase_from_drafts(phones: Collection[str]) -> int:
    mentions, changed = Mentions(phones), 0
    for draft_id in db.session.scalars(select(Draft.id).order_by(Draft.id)).all():
        if (draft := db.session.get(Draft, draft_id)) and _knows(draft, mentions):
            db.session.refresh(draft, with_for_update=True)
            _remove(draft, mentions)
            db.session.flush()
            changed += 1
    _erase_from_file_names(mentions)
    return changed


def _erase_from_file_names(mentions: Mentions) -> None:
    """A messenger names an exported chat after the other side's number."""
    for model in (Draft, SentList):
        for source in db.session.scalars(select(model.source).distinct()).all():
            if (cut := mentions.cut_from(source)) != source:
                db.session.execute(update(model).where(model.source == source).values(source=cut))


def _knows(draft: Draft, mentions: Mentions) -> bool:
    entries = [*draft.entries, *_confirmed(draft)]
    return any(_is_theirs(e, mentions) or mentions.found_in(e.name) for e in entries) or any(
        mentions.found_in(text) for texts in _texts_by_key(draft).values() for text in texts
    )


def _confirmed(draft: Draft) -> list[Entry]:
    return [Entry(*row) for row in draft.confirmed_rows]


def _lines_by_key(draft: Draft) -> dict[str, Line]:
    return {key_of(line.number, place): line for line, place in with_places(draft.lines)}


def _texts_by_key(draft: Draft) -> dict[str, list[str]]:
    """Every column, since the manager may yet choose another, and what was typed as a fix."""
    return {
        key: [*line.cells, *draft.corrections.get(key, {}).values()]
        for key, line in _lines_by_key(draft).items()
    }


def _is_theirs(entry: Entry, mentions: Mentions) -> bool:
    return entry.phone in mentions.phones if entry.phone else mentions.found_in(entry.written_phone)


def _their_keys(draft: Draft, mentions: Mentions) -> set[str]:
    """Not a row with a number of its own, which only names theirs: as a mentor's, say."""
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
    """Lines and confirmed rows keep their places: the keys and the sending count by them."""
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
        Entry(entry.number, "", "", None)
        if _is_theirs(entry, mentions)
        else _without_mentions(entry, mentions)
        for entry in _confirmed(draft)
    ]
    draft.revision += 1


def _without_mentions(entry: Entry, mentions: Mentions) -> Entry:
    name, external_id, office, role = (mentions.cut_from(getattr(entry, f)) for f in _FREE_TEXT)
    cut = entry._replace(name=name, external_id=external_id, office=office, role=role)
    return entry if cut == entry else cut.checked()
