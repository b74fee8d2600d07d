"""One HTTP call to a provider, and the values that are safe to take from its answer."""

import json
import math
import re
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any

import httpx

from portal.core.outgoing_http import Reply, exchange
from portal.sms.providers.base import AccountFailure, NoAnswer, ProviderError, TryLater

MAX_ANSWER_BYTES = 256 * 1024
MINUTES_A_DAY = 24 * 60


class ProviderAnswer(Reply):
    def json_object(self) -> dict[str, Any]:
        """The body as a JSON object, or an empty one if it is anything else."""
        with suppress(ValueError, RecursionError):
            return as_object(json.loads(self.body.decode(errors="replace")))
        return {}

    def unexpected(self) -> ProviderError:
        """The error for an answer that is not in the provider's own terms: a proxy's, perhaps."""
        if self.status in {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS}:
            return TryLater(f"HTTP {self.status}")
        if HTTPStatus.MULTIPLE_CHOICES <= self.status < HTTPStatus.INTERNAL_SERVER_ERROR:
            return AccountFailure(f"HTTP {self.status}: check the address and the credentials")
        # Even 503: a proxy also says that when it loses the connection after passing a request on.
        return NoAnswer(f"HTTP {self.status} with an answer that says nothing certain")


def call(request: httpx.Request, timeout_seconds: float) -> ProviderAnswer:
    """Makes the call. Raises TryLater if no byte was written, NoAnswer for a later failure."""
    outcome = exchange(request, timeout_seconds, max_body_bytes=MAX_ANSWER_BYTES)
    if isinstance(outcome, Reply):
        return ProviderAnswer(outcome.status, outcome.body)
    if outcome.may_have_arrived:
        raise NoAnswer(f"no answer: {outcome.cause}")
    raise TryLater(f"cannot connect: {outcome.cause}")


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_code(value: object) -> int | None:
    """The value as a number too short to be a phone or a sign-in code, so it is safe to log."""
    return int(str(value)) if re.fullmatch(r"-?[0-9]{1,5}", str(value)) else None


def as_id(value: object) -> str | None:
    """The value as an id that is safe in a path or a comma-separated list, or None."""
    is_id = type(value) in {str, int} and re.fullmatch(r"[0-9A-Za-z_-]{1,64}", str(value))
    return str(value) if is_id else None


def as_cost(amount: object, currency: object) -> str | None:
    """The cost with its currency and no sign: Twilio writes a charge as a negative number."""
    found = re.fullmatch(r"-?([0-9]{1,4}(?:\.[0-9]{1,6})?) ([A-Za-z]{3}|)", f"{amount} {currency}")
    return f"{found[1]} {found[2].upper()}".strip() if found else None


def lifetime_minutes(valid_for: timedelta) -> int:
    """The lifetime in minutes, from one to a day's, which is the range that providers take."""
    return min(max(math.ceil(valid_for / timedelta(minutes=1)), 1), MINUTES_A_DAY)
