from functools import partial
from uuid import uuid4

import pytest

from portal.core.events import log, readers
from portal.core.events.log import Change, Payload, record
from portal.core.events.readers import LEASE, last_position, number_new_events, read_next_batch
from tests.support.races import at_once, overlapping


class Noted(Payload):
    event_type = "noted"

    note: str


def note(*notes):
    record(*(Change(uuid4(), Noted(company_id=uuid4(), note=n), None) for n in notes))
    last_position()  # any statement: until one, the events are only queued


def commit(world, *notes):
    with world.transaction():
        note(*notes)


def read(world, reader="reader", meanwhile=lambda: None):
    """The notes of the reader's next batch."""
    seen = []

    def handle(events):
        seen.extend(Noted.model_validate_json(event.payload_json).note for event in events)
        meanwhile()

    with world.app.app_context():
        assert read_next_batch(reader, handle) == bool(seen)
    return seen


def test_each_reader_gets_every_event_once_in_order_and_in_batches(world, monkeypatch):
    monkeypatch.setattr(readers, "BATCH_SIZE", 2)
    commit(world, "a", "b", "c")

    for reader in "one", "another":
        assert [read(world, reader) for _ in range(3)] == [["a", "b"], ["c"], []]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 4, 5])
def test_many_events_are_stored_whole_and_in_order_across_batches(world, monkeypatch, count):
    monkeypatch.setattr(log, "_AT_A_TIME", 2)
    notes = [f"№{n}\t\n\\" for n in range(count)]
    changes = [Change(uuid4(), Noted(company_id=uuid4(), note=n), None) for n in notes]
    with world.transaction(), log.watching_changes() as seen:
        log.record_many(iter(changes))
        with log.withholding(Noted):
            log.record_many(iter(changes))

    assert seen == changes
    assert read(world) == notes


def test_a_lower_id_that_commits_later_is_not_lost(world):
    with world.transaction():
        note("slow")
        commit(world, "quick")
        assert read(world) == ["quick"]

    assert [event.payload["note"] for event in world.events()] == ["slow", "quick"]
    assert read(world) == ["slow"]


def test_a_second_sequencer_waits_and_numbers_on_from_the_first(world):
    commit(world, "a", "b")

    def write_and_read():
        commit(world, "c")
        return read(world)

    _, seen = overlapping(world, number_new_events, write_and_read)

    assert seen == ["a", "b", "c"]
    assert [event.position for event in world.events()] == [1, 2, 3]


def test_a_failing_handler_gets_the_same_events_again_and_delays_no_other_reader(world):
    commit(world, "a", "b")
    with pytest.raises(ZeroDivisionError):
        read(world, meanwhile=lambda: 1 / 0)

    assert read(world, "another") == ["a", "b"]
    assert read(world) == ["a", "b"]


def test_one_worker_at_a_time_holds_a_reader(world):
    commit(world, "a")

    def second_worker():
        commit(world, "b")
        assert read(world) == []
        assert read(world, "another") == ["a", "b"]

    assert read(world, meanwhile=second_worker) == ["a"]
    assert read(world) == ["b"]


def test_workers_that_start_together_read_a_batch_once(world):
    commit(world, "a")
    assert sorted(at_once(*[partial(read, world)] * 6)) == [[]] * 5 + [["a"]]


def test_a_stuck_worker_loses_the_reader_and_cannot_move_it_back(world, travel):
    commit(world, "a")

    def second_worker():
        commit(world, "b")
        travel(seconds=LEASE.total_seconds() + 1)
        assert read(world) == ["a", "b"]

    assert read(world, meanwhile=second_worker) == ["a"]
    assert read(world) == []
