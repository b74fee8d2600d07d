"""Bitrix24's users and departments, in the portal's terms."""

import re
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from typing import Any

from portal.core.documents import MAX_NAME_LENGTH
from portal.core.i18n import gettext
from portal.core.phones import UnreadablePhone, read_phone
from portal.crm.bitrix24.rest import MethodRefused, Rest
from portal.crm.connector import ConnectionFailed, CrmUser, Department, Newcomer, NotDone, Trouble
from portal.integrations.webhooks.destinations import read_destination
from portal.lists.parsing.lines import tidy_cell

CALLS_A_SECOND = 2
SCOPES = {"user", "department"}

# Its own page shows the address with a sample method at the end.
_WEBHOOK = re.compile(r"(?P<site>\S+?)/rest/(?:api/)?(?P<key>\d+/\w+)(?:[/?]\S*)?")
_NAME_FIELDS = ("LAST_NAME", "NAME", "SECOND_NAME")
_PHONE_FIELDS = ("PERSONAL_MOBILE", "WORK_PHONE", "PERSONAL_PHONE")
# Refusals differ only in their text, and that of a taken address is in the account's language.
_REFUSALS = {
    "wrong_email": Trouble.BAD_EMAIL,
    "user_count_exceeded": Trouble.NO_SEATS,
    "no_extranet_field": Trouble.NO_DEPARTMENT,
    "access_denied": Trouble.NO_SUCH_USER,
    "уже существует": Trouble.EMAIL_TAKEN,
    "already exists": Trouble.EMAIL_TAKEN,
}


class Bitrix24:
    def __init__(self, address: str, giving_up: threading.Event | None = None) -> None:
        self._rest = Rest(address, giving_up)

    @staticmethod
    def read_address(written: str) -> str:
        if (found := _WEBHOOK.fullmatch(written.strip())) is None:
            example = "https://example.bitrix24.ru/rest/1/abc123/"
            raise ValueError(gettext("Paste an address such as %(example)s", example=example))
        return read_destination(f"{found['site']}/rest/{found['key']}/")

    @property
    def rest(self) -> timedelta:
        return timedelta(seconds=self._rest.calls / CALLS_A_SECOND)

    def check(self) -> str:
        with _reading():
            profile = self._rest.call("profile", {})["result"]
            if not profile["ADMIN"]:
                raise ConnectionFailed(Trouble.NOT_ADMIN)
            if not {*self._rest.call("scope", {})["result"]} >= SCOPES:
                raise ConnectionFailed(Trouble.NO_SCOPE)
            return _id(profile["ID"])

    def departments(self) -> list[Department]:
        with _reading():
            return list(map(_department, self._rest.every_row("department.get", {})))

    def users(self) -> list[CrmUser]:
        with _reading():  # without ADMIN_MODE, those of no department are left out
            return list(map(_user, self._rest.every_row("user.get", {"ADMIN_MODE": "1"})))

    def user(self, user_id: str) -> CrmUser | None:
        with _reading():  # a filter that it does not know would give everyone
            found = self._rest.call("user.get", {"ID": user_id, "ADMIN_MODE": 1})["result"]
            return next((user for user in map(_user, found) if user.id == user_id), None)

    def add(self, newcomer: Newcomer) -> str:
        fields = {
            "EMAIL": newcomer.email,
            "NAME": newcomer.name.given,
            "LAST_NAME": newcomer.name.family,
            "SECOND_NAME": newcomer.name.patronymic,
            "PERSONAL_MOBILE": newcomer.phone,
            "UF_DEPARTMENT": [int(newcomer.department_id)],
        }
        made = self._change("user.add", {name: value for name, value in fields.items() if value})
        with _reading():
            return _id(made)

    def set_active(self, user_id: str, *, is_active: bool) -> None:
        self._change("user.update", {"ID": user_id, "ACTIVE": "Y" if is_active else "N"})

    def set_departments(self, user_id: str, department_ids: Collection[str]) -> None:
        departments = sorted(map(int, department_ids))
        self._change("user.update", {"ID": user_id, "UF_DEPARTMENT": departments})

    def _change(self, method: str, fields: dict[str, Any]) -> object:
        try:
            result = self._rest.call(method, fields)["result"]
        except MethodRefused as refused:
            known = (each for words, each in _REFUSALS.items() if words in refused.description)
            if (trouble := next(known, Trouble.REFUSED)) is Trouble.NO_SUCH_USER:
                self.check()  # the same words mean that its maker is no longer an administrator
            raise NotDone(trouble) from None
        if not result:
            raise NotDone(Trouble.REFUSED)
        return result


@contextmanager
def _reading() -> Iterator[None]:
    """Takes an answer of the wrong shape for no answer."""
    try:
        yield
    except (MethodRefused, LookupError, TypeError, ValueError, AttributeError):
        raise ConnectionFailed(Trouble.UNREACHABLE, may_be_done=True) from None


def _department(row: Any) -> Department:
    return Department(_id(row["ID"]), _text(row, "NAME"), is_root=not row.get("PARENT"))


def _user(row: Any) -> CrmUser:
    phones, started_on = [], None
    for written in filter(None, (_text(row, field) for field in _PHONE_FIELDS)):
        with suppress(UnreadablePhone):
            phones.append(read_phone(written))
    with suppress(ValueError):
        started_on = date.fromisoformat(_text(row, "UF_EMPLOYMENT_DATE")[:10])
    return CrmUser(
        id=_id(row["ID"]),
        name=" ".join(filter(None, (_text(row, f) for f in _NAME_FIELDS)))[:MAX_NAME_LENGTH],
        email=_text(row, "EMAIL").lower() or None,
        phones=tuple(dict.fromkeys(phones)),
        department_ids=tuple(map(_id, row.get("UF_DEPARTMENT") or ())),
        is_active=row["ACTIVE"] in (True, "Y"),
        is_employee=row.get("USER_TYPE", "employee") == "employee",
        started_on=started_on,
    )


def _id(value: Any) -> str:
    return str(int(value))


def _text(row: Any, field: str) -> str:
    return tidy_cell(str(row.get(field) or ""))
