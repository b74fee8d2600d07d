"""Keeps a company's role names distinct in every language, as pages show only the name."""

from collections.abc import Collection
from itertools import count

from portal.companies.models import MANAGER_ROLE_NAME, RoleInfo
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.core.text import search_key

_IN_RUSSIAN = {"agent": "агент", "owner": "владелец", "manager": MANAGER_ROLE_NAME.casefold()}


def read_alike(one: str, other: str) -> bool:
    return _folded(one) == _folded(other)


def require_free_name(name: str, others: Collection[RoleInfo]) -> None:
    if any(read_alike(name, other.name) or read_alike(name, other.title) for other in others):
        raise InvalidInput.at("name", gettext("There is already a role with this name"))


def next_twin_number(name: str, others: Collection[RoleInfo]) -> int | None:
    taken = {other.twin_number for other in others if read_alike(name, other.name)}
    return next(number for number in count(2) if number not in taken) if taken else None


def _folded(name: str) -> str:
    key = search_key(name)
    return _IN_RUSSIAN.get(key, key)
