import json
from contextlib import ExitStack
from unittest.mock import Mock

import psycopg
import pytest

from portal.companies.access import Actor
from portal.core.events import readers
from portal.integrations.catalogue import PUBLIC_EVENTS
from portal.invitations.revoking import revoke
from tests.support.api import problem
from tests.support.integrations import FEED, api_key, receiving
from tests.support.races import at_once
from tests.support.team import INTEGRATIONS

pytest_plugins = ["tests.support.broker"]


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def ids(items):
    return [item["id"] for item in items]


def test_it_has_the_companys_own_public_events_oldest_first(world, agency, api):
    world.member(world.company(), person=world.member(agency))
    api_key(world, agency)
    world.invite(agency)

    items = api.get(FEED).json["items"]

    own = [e for e in world.events() if e.company_id == agency.id and e.type in PUBLIC_EVENTS]
    assert len(own) == 7
    assert [(i["position"], i["id"], i["type"], i["data"]) for i in items] == [
        (e.position, str(e.event_id), e.type, e.payload) for e in own
    ]


def test_it_resumes_from_any_position(world, agency, api):
    world.invite(agency)
    world.invite(world.company())
    world.member(agency)
    items = api.get(FEED).json["items"]

    for after in range(items[-1]["position"] + 2):
        expected = [item for item in items if item["position"] > after][:2]
        assert api.get(FEED, after=after, limit=2).json == {"items": expected}


def test_it_needs_both_permissions(world, agency):
    for role_id in (agency.manager_role_id, world.role(agency, INTEGRATIONS)):
        api = world.api(world.member(agency, role_id), agency)
        assert problem(api.get(FEED)) == (403, "FORBIDDEN")


def test_a_bad_position_or_limit_is_refused(api):
    for query in ({"after": -1}, {"after": "x"}, {"after": 2**63}, {"limit": 201}, {"from": 1}):
        assert problem(api.get(FEED, **query)) == (400, "ValidationError")


@pytest.mark.slow
def test_a_reader_among_concurrent_writers_gets_each_event_once(world, agency, api):
    seen = api.get(FEED).json["items"]

    def read():
        for _ in range(20):
            seen.extend(api.get(FEED, after=seen[-1]["position"]).json["items"])

    def write():
        for _ in range(8):
            world.invite(agency)

    at_once(read, write, write, write, world.work)
    read()

    assert sorted(ids(seen)) == sorted(
        str(event.event_id) for event in world.events() if event.type in PUBLIC_EVENTS
    )


def test_an_event_that_commits_late_still_reaches_the_feed_kafka_and_webhooks(
    world, agency, api, broker
):
    world.configure(kafka_bootstrap_servers=broker.servers)
    invitation_id = world.invite(agency)
    fed = api.get(FEED).json["items"]
    earlier = set(ids(fed))

    def arrivals():
        """What is new in each of the three, by status."""
        world.work()
        fed.extend(api.get(FEED, after=fed[-1]["position"]).json["items"])
        published = [
            {"id": dict(record.headers)["ce_id"].decode(), "data": json.loads(record.value)}
            for record in broker.records()
        ]
        return [
            sorted(item["data"]["status"] for item in channel if item["id"] not in earlier)
            for channel in (fed, published, receiver.taken)
        ]

    with receiving(world, agency) as receiver:
        with world.transaction():
            revoke(Actor(agency.owner.id, agency.id), invitation_id)
            at_once(lambda: world.invite(agency))
            assert at_once(arrivals) == [[["Pending"]] * 3]
        assert arrivals() == [["Pending", "Revoked"]] * 3

    *_, revoked, pending = world.events()
    assert revoked.id < pending.id
    assert revoked.position > pending.position


def test_with_a_worker_a_caller_finds_its_own_change_and_numbers_nothing(
    world, agency, api, monkeypatch
):
    world.work()
    invitation_id = world.invite(agency)
    # The worker comes while the feed waits, and then holds its lock for good.
    with ExitStack() as worker:

        def come(_):
            at_once(world.work)
            other = worker.enter_context(psycopg.connect(world.settings.database_url))
            other.execute("LOCK identity.events IN EXCLUSIVE MODE")

        monkeypatch.setattr(readers, "time", Mock(sleep=come, monotonic=lambda: 0))
        assert api.get(FEED).json["items"][-1]["data"]["id"] == str(invitation_id)


def test_another_companys_new_events_do_not_make_it_wait_or_write(world, agency, api):
    world.work()
    world.invite(world.company())
    with world.unchanged():
        assert api.get(FEED).json["items"]
