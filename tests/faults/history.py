"""All that a run leaves behind, as plain data. Ids are strings."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple


class Seat(NamedTuple):
    company_id: str
    user_id: str
    phone: str
    role_id: str


@dataclass(frozen=True)
class Call:
    """A request, and the answer at which its client stopped retrying."""

    action: str
    key: str
    seat: Seat
    invitation_id: str | None = None
    status: int | None = None
    body: dict | None = None
    setbacks: tuple[str, ...] = ()  # what each earlier attempt got

    @property
    def succeeded(self):
        return self.status in {200, 201}


class Invitation(NamedTuple):
    company_id: str
    phone: str
    role_id: str
    status: str
    version: int
    sms_status: str | None


class Membership(NamedTuple):
    id: str
    company_id: str
    user_id: str
    invitation_id: str
    status: str


class Assignment(NamedTuple):
    company_id: str
    user_id: str
    role_id: str


class Event(NamedTuple):
    id: str
    topic: str
    key: str
    payload: dict


class Sms(NamedTuple):
    """One that a provider took."""

    invitation_id: str
    phone: str
    provider: str


class Member(NamedTuple):
    """A membership with the roles that it has now."""

    id: str
    company_id: str
    user_id: str
    status: str
    role_ids: list[str]  # sorted
    phone: str
    name: str | None
    version: int
    is_from_the_release: bool = False  # which had no event for a whole member
    is_paused: bool = False


class Step(NamedTuple):
    """A request in the life of an agency."""

    action: str
    status: int
    is_expected: bool
    setbacks: tuple[str, ...] = ()


class Agency(NamedTuple):
    """One that signed up."""

    id: str
    founder_id: str
    status: str
    members: frozenset[str]
    requests: tuple[tuple[str, str], ...]  # who asked to join and what came of it, sorted
    paused: frozenset[str] = frozenset()
    unconfirmed: frozenset[str] = frozenset()  # the phones of the staff records that wait
    headcount: int = 0


class Bulk(NamedTuple):
    """Counts of rows."""

    action: str
    asked: int
    said: int
    found: int
    meanwhile: tuple[int, ...] = ()  # after each failed attempt, if it is all or nothing


class TokenCall(NamedTuple):
    company_id: str
    user_id: str
    grant: str
    asked_at: float
    was_issued: bool


class Removal(NamedTuple):
    """A loss of access."""

    company_id: str
    user_id: str
    acknowledged_at: float
    cause: str = "removal"  # or a pause, or a merge
    until: float = math.inf  # when its manager began to ask to resume


@dataclass
class Diary:
    """What those who run agencies and send lists did and were told."""

    steps: list[Step] = field(default_factory=list)
    agencies: list[Agency] = field(default_factory=list)  # as each should be now
    lists: list[list[str]] = field(default_factory=list)  # of invitations
    approved: set[str] = field(default_factory=set)  # the invitations that join requests led to
    bulks: list[Bulk] = field(default_factory=list)
    token_calls: list[TokenCall] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)


@dataclass
class History:
    faults: list[str]
    left_out: dict[str, str]  # kinds of fault, and why
    has_settled: bool
    # What the clients did and were told.
    calls: list[Call]
    made_overdue: set[str]
    diary: Diary
    # The database.
    invitations: dict[str, Invitation]
    memberships: list[Membership]  # these two leave out owners, and agencies that signed up
    assignments: list[Assignment]
    members: list[Member]
    agencies: list[Agency]
    logged: list[Event]
    member_events: list[Event]
    # The outside.
    published: list[Event]  # each partition in its order
    texted: list[Sms]
