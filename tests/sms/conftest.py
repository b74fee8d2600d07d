from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from portal.core import clock
from tests.support.fake_provider import fake_provider
from tests.support.sms import Smsc


@pytest.fixture
def travel_to(travel):
    """`travel_to(21)` goes forward to the next time that it is 21:00 in Moscow."""

    def go(hour, minute=0, zone="Europe/Moscow"):
        now = clock.now().astimezone(ZoneInfo(zone))
        ahead = datetime.combine(now.date(), time(hour, minute), now.tzinfo) - now
        travel(seconds=(ahead % timedelta(days=1)).total_seconds())

    return go


@pytest.fixture
def noon(travel_to):
    """Far from the night, and from the hour at which daily limits renew."""
    travel_to(12)


@pytest.fixture
def smsc(world, noon):
    with fake_provider() as server:
        provider = Smsc(server)
        world.configure(**provider.settings)
        yield provider


@pytest.fixture
def manager(world, agency, noon):
    """The owner's browser. Name it before `smsc`: it signs in by the code in the SMS file."""
    return world.sign_in(agency.owner)
