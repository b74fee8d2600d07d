"""All that the portal asks of a CRM."""

import enum
import threading
from collections.abc import Collection
from datetime import date, timedelta
from typing import NamedTuple, Protocol

from portal.companies.members.name_parts import NameParts


class Trouble(enum.StrEnum):
    """Why the CRM is not as it should be. The values are stored."""

    # Of the whole connection.
    EXPIRED = "Expired"
    ADDRESS_LOST = "AddressLost"  # sealed under another secret key
    NOT_PAID = "NotPaid"
    NO_SCOPE = "NoScope"
    NOT_ADMIN = "NotAdmin"
    BUSY = "Busy"
    UNREACHABLE = "Unreachable"
    TOO_LARGE = "TooLarge"
    # Of one person.
    NO_EMAIL = "NoEmail"
    BAD_EMAIL = "BadEmail"
    EMAIL_TAKEN = "EmailTaken"
    HAS_A_USER = "HasAUser"
    NO_SEATS = "NoSeats"
    NO_DEPARTMENT = "NoDepartment"
    NO_SUCH_USER = "NoSuchUser"
    IS_THE_MAKER = "IsTheMaker"
    OWNER_LEFT = "OwnerLeft"
    REFUSED = "Refused"


class ConnectionFailed(Exception):
    """No call can succeed for now. It carries none of the CRM's words, nor the address."""

    def __init__(self, trouble: Trouble, *, may_be_done: bool = False) -> None:
        self.trouble, self.may_be_done = trouble, may_be_done


class NotDone(Exception):
    """One person's change was not made."""

    def __init__(self, trouble: Trouble) -> None:
        self.trouble = trouble


class Department(NamedTuple):
    id: str
    name: str
    is_root: bool


class CrmUser(NamedTuple):
    id: str
    name: str
    email: str | None
    phones: tuple[str, ...]  # the mobiles, in E.164, the likeliest first
    department_ids: tuple[str, ...]
    is_active: bool
    is_employee: bool  # and not a guest from outside
    started_on: date | None


class Newcomer(NamedTuple):
    name: NameParts
    email: str
    phone: str | None
    department_id: str


class Connector(Protocol):
    """Each call may raise `ConnectionFailed`, and each change `NotDone`."""

    def __init__(self, address: str, giving_up: threading.Event | None = None) -> None: ...

    @staticmethod
    def read_address(written: str) -> str:
        """The address in its one form. Raises ValueError, with words for a person."""

    @property
    def rest(self) -> timedelta:
        """How long to leave the CRM alone after the calls made so far."""

    def check(self) -> str:
        """Checks the address's rights, and gives the id of the user whom it acts as."""

    def departments(self) -> list[Department]: ...

    def users(self) -> list[CrmUser]:
        """All of them, the dismissed too."""

    def user(self, user_id: str) -> CrmUser | None: ...

    def add(self, newcomer: Newcomer) -> str: ...

    def set_active(self, user_id: str, *, is_active: bool) -> None: ...

    def set_departments(self, user_id: str, department_ids: Collection[str]) -> None: ...
