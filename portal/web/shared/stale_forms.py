"""An edit form carries what it showed, so that a page left open undoes nobody's change."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from flask import request
from pydantic import TypeAdapter, ValidationError
from werkzeug.datastructures import MultiDict

from portal.core.errors import ConcurrencyConflict
from portal.core.i18n import N_
from portal.web.shared.forms import take_as_typed
from portal.web.shared.wording import from_to

_SHOWN = TypeAdapter(dict[str, dict[str, str]])


class StaleForm(ConcurrencyConflict):
    message = N_("This was changed after you opened the page, so nothing was saved")

    def __init__(self, differences: list[str]) -> None:
        self.differences = differences


class Field(NamedTuple):
    name: str
    label: str
    values: Mapping[str, str]  # as the form sends them, with the words for each
    is_ticks: bool = False


def one(name: str, label: str, value: object, words: str | None = None) -> Field:
    text = "" if value is None else str(value)
    return Field(name, label, {text: words or text})


def ticks(name: str, label: str, ticked: Mapping[str, str]) -> Field:
    return Field(name, label, ticked, is_ticks=True)


class ShownValues:
    """The fields of a form, as they are stored now."""

    def __init__(self, *fields: Field) -> None:
        self._fields = fields

    def __str__(self) -> str:
        return json.dumps({field.name: field.values for field in self._fields}, ensure_ascii=False)

    def require_shown(self) -> None:
        """Refuses a form that showed other values than are stored. Call it under the action's lock.

        A stale form comes back holding what is stored now, with this person's changes on top.
        """
        if "shown" not in request.form:
            return
        shown, merged, differences = _shown(), MultiDict(request.form), []
        for field in self._fields:
            was, now = shown.get(field.name, {}), field.values
            typed = {text.replace("\r\n", "\n") for text in request.form.getlist(field.name)}
            if was.keys() != now.keys() != typed:
                differences.append(from_to(field.label, _words(was), _words(now)))
                merged.setlist(field.name, _merge(field, set(was), typed))
        if differences:
            merged["shown"] = str(self)
            take_as_typed(merged)
            raise StaleForm(differences)


def is_edited() -> bool:
    """Whether the form differs from what it says that it showed."""
    return any(
        set(was) - {""} != set(request.form.getlist(name)) - {""}
        for name, was in (_shown() if "shown" in request.form else {}).items()
    )


def _shown() -> dict[str, dict[str, str]]:
    try:
        return _SHOWN.validate_json(request.form["shown"])
    except ValidationError:
        return {}


def _merge(field: Field, was: set[str], typed: set[str]) -> set[str]:
    if field.is_ticks:
        return ({*field.values} | (typed - was)) - (was - typed)
    return {*field.values} if typed == was else typed


def _words(values: Mapping[str, str]) -> str:
    return ", ".join(values.values())
