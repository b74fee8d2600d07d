"""Finds a person in whatever a form, a robot or a script has sent."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from portal.core.documents import MAX_NAME_LENGTH, read_email
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.core.phones import UnreadablePhone, read_phone
from portal.core.text import has_control_characters, one_line

MAX_FIELDS = 200
MAX_LENGTH = 200  # of a field's name, and of its value

_USUAL_NAMES = {
    "phone": ("phone", "phonenumber", "phone_number", "tel", "телефон"),
    "name": ("name", "inviteename", "имя", "фио"),
    "email": ("email", "e-mail", "почта"),
    "id": ("id", "externalid"),
}
# What senders add about themselves. It is not kept.
_CREDENTIALS = re.compile(r"^auth\b|token|secret|passw|cookie|api.?key", re.I)
_LOST_PLUS = re.compile(r"^ (?=[1-9])")  # a query string turns a bare + into a space
_LIKE_A_PHONE = re.compile(r"\+?\d[\d ()-]{8,18}\d")


class Lead(NamedTuple):
    phone_number: str
    name: str | None
    email: str | None
    external_id: str | None


def flat_fields(sent: Iterable[tuple[str, object]]) -> dict[str, str]:
    """Text by name, with nested names joined by dots. Of a repeated name, the first filled one."""
    leaves = list(islice(_leaves("", sent), MAX_FIELDS + 1))
    if len(leaves) > MAX_FIELDS:
        raise InvalidInput.at("body", gettext("Send at most %(limit)d fields", limit=MAX_FIELDS))
    fields: dict[str, str] = {}
    for name, value in leaves:
        if not (_CREDENTIALS.search(name) or fields.get(name := _tidy(name))):
            fields[name] = _tidy(_with_its_plus(value))
    return fields


def read_lead(fields: Mapping[str, str], field_names: Mapping[str, str]) -> Lead:
    """Only the phone must be right: a lead is not lost over a name or an e-mail."""
    found = {ours: value_of(ours, fields, field_names) for ours in _USUAL_NAMES}
    try:
        phone = read_phone(found["phone"])
    except UnreadablePhone as error:
        raise InvalidInput.at("phone", str(error)) from None
    email = None
    with suppress(ValueError):
        email = read_email(found["email"])
    return Lead(phone, found["name"][:MAX_NAME_LENGTH].strip() or None, email, found["id"] or None)


def name_of(ours: str, fields: Mapping[str, str], field_names: Mapping[str, str]) -> str | None:
    """The filled field that stands for one of ours, in any case."""
    by_folded = {name.casefold(): name for name, value in fields.items() if value}
    wanted = [field_names[ours].casefold()] if ours in field_names else _USUAL_NAMES[ours]
    return next((by_folded[name] for name in wanted if name in by_folded), None)


def value_of(ours: str, fields: Mapping[str, str], field_names: Mapping[str, str]) -> str:
    return fields[name] if (name := name_of(ours, fields, field_names)) else ""


def phones_in(fields: Mapping[str, str]) -> list[str]:
    """Looks in runs of digits and in single words, since a space may part two numbers or one."""
    phones, text = set(), "\n".join(fields.values())
    for written in {*_LIKE_A_PHONE.findall(text), *_LIKE_A_PHONE.findall("\n".join(text.split()))}:
        with suppress(UnreadablePhone):
            phones.add(read_phone(written))
    return sorted(phones)


def _leaves(prefix: str, items: Iterable[tuple[object, object]]) -> Iterator[tuple[str, str]]:
    for name, value in items:
        if isinstance(value, dict):
            yield from _leaves(f"{prefix}{name}.", value.items())
        elif isinstance(value, list) and all(isinstance(each, str | int) for each in value):
            yield f"{prefix}{name}", ", ".join(map(str, value))
        elif isinstance(value, list):
            yield from _leaves(f"{prefix}{name}.", enumerate(value))
        elif value is not None:
            yield f"{prefix}{name}", str(value)


def _with_its_plus(value: str) -> str:
    """Puts back a lost plus, if the value is a phone only with it."""
    if _LOST_PLUS.match(value) and not _is_a_phone(value) and _is_a_phone(f"+{value[1:]}"):
        return f"+{value[1:]}"
    return value


def _is_a_phone(text: str) -> bool:
    with suppress(UnreadablePhone):
        return bool(read_phone(text))
    return False


def _tidy(text: str) -> str:
    return one_line("".join(" " if has_control_characters(c) else c for c in text[:MAX_LENGTH]))
