"""Which credentials open a route, said beside it. With nothing said, only a person's token does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from portal.companies.api_keys import Scope

View = TypeVar("View", bound=Callable[..., object])


@dataclass(frozen=True)
class OpenedTo:
    scopes: tuple[Scope, ...] = ()  # a company's key needs any one of them
    member_key: bool = False  # which invites and reads, and never changes the team
    operator_key: bool = False
    sync_key: bool = False  # and nothing else, not even a person's token
    anyone: bool = False
    as_a_guest: bool = False  # the view counts the request against the company that invited
    confirms_the_token: bool = False  # the view reads the account, and must call `confirm_token`


_ROUTES: dict[object, OpenedTo] = {}
_TO_PEOPLE = OpenedTo()


def opened_to(*scopes: Scope, **others: bool) -> Callable[[View], View]:
    def note(view: View) -> View:
        _ROUTES[view] = OpenedTo(scopes, **others)
        return view

    return note


def who_may_call(view: object) -> OpenedTo:
    return _ROUTES.get(view, _TO_PEOPLE)
