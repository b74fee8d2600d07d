"""Refusals. Each has a stable code, an HTTP status and a message for people."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import ClassVar

from portal.core.i18n import N_, gettext

MAX_FAULTS = 20  # more than any request has fields
_MAX_FAULTS_IN_A_LINE = 5  # a batch gives, and stores, a line for each of its items


class Refusal(Exception):
    """The portal understood the request and will not do it. The transaction rolls back."""

    code: ClassVar[str]
    status: ClassVar[int]
    message: ClassVar[str]

    @property
    def title(self) -> str:
        return gettext(self.message)

    @property
    def api_title(self) -> str:
        """The API's `title`. Where it differs from `title`, that goes in `detail`."""
        return self.title

    def extras(self) -> dict[str, object]:
        """Further members of the API's problem document."""
        return {}

    def headers(self) -> dict[str, str]:
        return {}


@dataclass(frozen=True)
class Fault:
    field: str
    message: str


class InvalidInput(Refusal):
    code = "ValidationError"
    status = 400
    message = N_("Check what you entered")

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(islice(faults, MAX_FAULTS))

    @classmethod
    def at(cls, field: str, message: str) -> "InvalidInput":
        return cls([Fault(field, message)])

    def in_one_line(self) -> str:
        named = [f"{f.field}: {f.message}" for f in self.faults[:_MAX_FAULTS_IN_A_LINE]]
        return "; ".join(named + ["…"] * (len(self.faults) > len(named)))

    def extras(self) -> dict[str, object]:
        return {"errors": [{"field": f.field, "message": f.message} for f in self.faults]}


class Unauthorized(Refusal):
    code = "UNAUTHORIZED"
    status = 401
    message = N_("A valid access token is required")

    def headers(self) -> dict[str, str]:
        return {"WWW-Authenticate": "Bearer"}


class Forbidden(Refusal):
    code = "FORBIDDEN"
    status = 403
    message = N_("You do not have permission")

    @property
    def api_title(self) -> str:
        """The title that the contract fixes for this code, whatever a subclass tells people."""
        return gettext(Forbidden.message)


class ConcurrencyConflict(Refusal):
    code = "CONCURRENCY_CONFLICT"
    status = 409
    message = N_("Someone else was changing this at the same moment. Try again")


class Unavailable(Refusal):
    code = "SERVICE_UNAVAILABLE"
    status = 503
    message = N_("The portal is unavailable for a moment")

    def headers(self) -> dict[str, str]:
        return {"Retry-After": "2"}


class RateLimited(Refusal):
    code = "RATE_LIMITED"
    status = 429
    message = N_("Too many attempts. Try again in %(wait)s")

    def __init__(self, wait: timedelta) -> None:
        self.retry_after_seconds = max(1, math.ceil(wait.total_seconds()))

    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self.retry_after_seconds)}

    @property
    def title(self) -> str:
        return gettext(self.message, wait=self.wait_in_words)

    @property
    def wait_in_words(self) -> str:
        """The wait, rounded up so that someone who waits this long is let in."""
        seconds = self.retry_after_seconds
        if seconds <= 60:
            return gettext("%(count)d s", count=seconds)
        if seconds <= 3600:
            return gettext("%(count)d min", count=math.ceil(seconds / 60))
        return gettext("%(count)d h", count=math.ceil(seconds / 3600))
