"""What putting a record did. Each kind's action takes many, so a `PUT` and an import share it."""

import enum
from collections.abc import Callable, Mapping
from typing import TypeVar

from portal.core.db.session import savepoint
from portal.core.errors import Refusal

K = TypeVar("K")


class Result(enum.StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"


PutOutcome = Result | Refusal


def attempt(change: Callable[..., Result], *arguments: object) -> PutOutcome:
    """Makes one record's change. A refusal undoes that alone, so an import can name them all."""
    try:
        with savepoint():
            return change(*arguments)
    except Refusal as refusal:
        return refusal


def only(outcomes: Mapping[K, PutOutcome]) -> Result:
    (outcome,) = outcomes.values()
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome
