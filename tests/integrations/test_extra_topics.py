import json

import pytest

from portal.integrations.kafka_topics import create_missing_topics
from tests.support import broker
from tests.support.integrations import COMPANY_CHANGED, MEMBER_CHANGED, USER_CHANGED
from tests.support.offices import ask_to_join, join_link
from tests.support.waiting import eventually

pytest_plugins = ["tests.support.broker"]

EXTRA = (MEMBER_CHANGED, "pin.identity.join-request-changed.v1", USER_CHANGED, COMPANY_CHANGED)


@pytest.mark.parametrize("is_asked_for", [False, True])
def test_the_extra_topics_are_made_and_filled_only_if_asked_for(
    world, agency, bare_broker, monkeypatch, is_asked_for
):
    expected = {*broker.TOPICS, *EXTRA} if is_asked_for else {*broker.TOPICS}
    monkeypatch.setattr(broker, "TOPICS", (*broker.TOPICS, *EXTRA))
    world.configure(kafka_bootstrap_servers=bare_broker.servers, kafka_extra_topics=is_asked_for)
    assert create_missing_topics(world.settings, 1) == (sorted(expected), [])
    eventually(lambda: bare_broker.partitions().keys() == expected)
    bare_broker.create_topics()  # the extra ones too, so that a stray record would have a place

    world.member(agency, name="Анна")
    ask_to_join(world, join_link(world, agency), "Борис")
    world.work()

    records = bare_broker.records()
    assert {record.topic for record in records} == expected
    if is_asked_for:
        members = {
            r.key.decode(): json.loads(r.value) for r in records if r.topic == MEMBER_CHANGED
        }
        memberships = world.rows("SELECT id::text, user_id::text FROM identity.agent_memberships")
        assert {key: value["userId"] for key, value in members.items()} == dict(memberships)
