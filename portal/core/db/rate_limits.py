"""Sliding-window limits, counted in the database so that all processes share them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from ipaddress import IPv4Address, IPv6Network, ip_address
from typing import NamedTuple

from sqlalchemy import Identity, Index, delete, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db.session import Model, advisory_lock, db
from portal.core.errors import RateLimited
from portal.core.signing import keyed_hash


class RateHit(Model):
    __tablename__ = "rate_hits"
    __table_args__ = (Index(None, "counter", "created_at"),)

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    counter: Mapped[bytes]  # hashed, because its name holds a phone or an address
    created_at: Mapped[datetime]


def network_of(address: str) -> str:
    """What a limit counts as one caller. A subscriber holds a whole /64 of IPv6 addresses."""
    try:
        parsed = ip_address(address)
    except ValueError:  # a Unix socket, or what a proxy calls an unknown client
        return address
    if isinstance(parsed, IPv4Address):
        return str(parsed)
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))


class Limit(NamedTuple):
    times: int
    per: timedelta


@dataclass(frozen=True)
class Counter:
    name: str
    limits: Sequence[Limit]

    def check(self) -> None:
        """Refuse if one more hit is too many. Others wait here until this transaction ends."""
        advisory_lock(self.name)
        if wait := self.wait():
            raise RateLimited(wait)

    def hit(self) -> None:
        db.session.add(RateHit(counter=self.key, created_at=clock.now()))

    def wait(self) -> timedelta:
        """How long until the next hit is allowed."""
        now = clock.now()
        latest = db.session.scalars(
            select(RateHit.created_at)
            .where(RateHit.counter == self.key)
            .order_by(RateHit.created_at.desc())
            .limit(max(limit.times for limit in self.limits))
        ).all()
        latest = [min(hit, now) for hit in latest]  # the clock may have stepped back
        free_at = [latest[times - 1] + per for times, per in self.limits if len(latest) >= times]
        return max([now, *free_at]) - now

    @property
    def key(self) -> bytes:
        return keyed_hash("counter", self.name)


def take_back_last_hits(keys: Iterable[bytes]) -> None:
    """For a request that came to nothing through no fault of its maker."""
    for key in keys:
        last = select(RateHit.id).filter_by(counter=key).order_by(RateHit.created_at.desc())
        db.session.execute(delete(RateHit).where(RateHit.id.in_(last.limit(1))))
