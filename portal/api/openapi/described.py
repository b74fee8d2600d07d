"""What a route takes, gives and refuses. It only describes: the action reads its own input."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from portal.core.errors import Refusal

View = TypeVar("View", bound=Callable[..., object])


class Key(enum.Enum):
    """The Idempotency-Key header."""

    OPTIONAL = enum.auto()
    REQUIRED = enum.auto()


@dataclass(frozen=True)
class Description:
    """Describes the route that it decorates. Refusals that its fields imply need no listing."""

    summary: str
    status: int = 200
    or_creates: bool = False  # and then gives 201
    gives: type[BaseModel] | None = None
    gives_location: bool = False
    body: type[BaseModel] | None = None
    query: type[BaseModel] | None = None
    takes_file: bool = False
    key: Key | None = None
    refusals: Sequence[type[Refusal]] = ()

    def __call__(self, view: View) -> View:
        DESCRIPTIONS[view] = self
        return view


DESCRIPTIONS: dict[object, Description] = {}

described = Description
