"""What a manager changed on a list's page: only that, so a page left open undoes no later fix."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from flask import request

from portal.core.i18n import gettext
from portal.lists.drafts import EDITABLE
from portal.lists.parsing.tables.columns import Column, Layout
from portal.web.shared.stale_forms import ShownValues, one, ticks

_NAME_COLUMNS = ("nameColumn1", "nameColumn2", "nameColumn3")
_MORE_COLUMNS = ("externalIdColumn", "officeColumn", "roleColumn", "emailColumn", "startedColumn")


def typed_rows() -> dict[str, dict[str, str]]:
    typed: dict[str, dict[str, str]] = defaultdict(dict)
    ticked = set(request.form.getlist("ticked"))
    for key in set(request.form.get("shown-ticked", "").split()) - ticked:
        typed[key]["ticked"] = ""
    for key in set(request.form.get("shown-unticked", "").split()) & ticked:
        typed[key]["ticked"] = "1"
    for key in request.form.get("include", "").split():
        typed[key]["ticked"] = "1"
    for key, phone in _edited("pick"):
        typed[key]["written_phone"] = phone
    for field in EDITABLE:
        for key, text in _edited(field):
            typed[key][field] = text
    return dict(typed)


def settled_words(kind: str) -> dict[str, str]:
    return dict(_edited(kind))


def chosen_columns() -> dict[str, object]:
    return {
        **{name: request.form.get(name, type=int) for name in ("phoneColumn", *_MORE_COLUMNS)},
        "nameColumns": [request.form.get(name, -1, type=int) for name in _NAME_COLUMNS],
        "otherPhones": "otherPhones" in request.form,
    }


def columns_version(layout: Layout, columns: Sequence[Column]) -> ShownValues:
    letters: dict[int | None, str] = {column.index: column.letter for column in columns}
    fields = zip(
        ("phoneColumn", *_MORE_COLUMNS, *_NAME_COLUMNS),
        [
            gettext("Phone"),
            gettext("Id in your system"),
            gettext("Office"),
            gettext("Role"),
            gettext("E-mail"),
            gettext("Start date"),
        ]
        + [gettext("Name")] * 3,
        [
            layout.phone,
            layout.external_id,
            layout.office,
            layout.role,
            layout.email,
            layout.started,
            *layout.names,
            *[None] * 3,
        ],
        strict=False,
    )
    others = {"1": gettext("Yes")} if layout.other_phones else {}
    return ShownValues(
        *(
            one(name, label, index, letters[index]) if index in letters else one(name, label, None)
            for name, label, index in fields
        ),
        ticks("otherPhones", gettext("Other phone columns"), others),
    )


def _edited(field: str) -> Iterator[tuple[str, str]]:
    for name, value in request.form.items():
        kind, _, key = name.partition("-")
        if kind == field and value != request.form.get(f"shown-{name}"):
            yield key, value
