"""The counts on the list's tabs and the overview, from one pass over the invitations that wait."""

from typing import NamedTuple

from sqlalchemy import Executable, func

from portal.companies.access import Access
from portal.companies.built_once import built_once
from portal.core.db.session import db
from portal.invitations.models import Invitation, Status
from portal.invitations.reading.counts import counting
from portal.sms.queries import is_unreached


class Tally(NamedTuple):
    by_status: dict[Status, int]
    unreached: list[str]  # the phone of each that waits though its SMS has missed

    @property
    def total(self) -> int:
        return sum(self.by_status.values())

    @property
    def unreached_people(self) -> int:
        return len(set(self.unreached))


def tally(access: Access, search: str = "") -> Tally:
    rows = db.session.execute(_counting(access, search)) if search else _of_all(access)
    counted = Tally(dict.fromkeys(Status, 0), [])
    for status, count, unreached in rows:
        counted.by_status[status] += count
        counted.unreached.extend(unreached or ())
    return counted


def _counting(access: Access, search: str = "") -> Executable:
    phones = func.array_agg(Invitation.phone_number).filter(is_unreached(access.company.id))
    return counting(access, search, phones)


_of_all = built_once(_counting)
