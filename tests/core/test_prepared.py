"""Queued statements behave as if they had been sent at once."""

from contextlib import suppress

import pytest
from psycopg.errors import UniqueViolation
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from portal.core import prepared
from portal.core.database import DATABASE_IS_AWAY, after_commit, db

ADD = "INSERT INTO identity.event_readers (name, position) VALUES ($1, 0)"
NAMES = "SELECT name FROM identity.event_readers ORDER BY name"


def stored(world):
    return [name for (name,) in world.rows(NAMES)]


def test_what_is_queued_is_seen_by_the_next_statement_of_either_kind_and_committed(world):
    with world.transaction():
        prepared.queue(ADD, "а")
        assert prepared.run(NAMES) == [("а",)]
        prepared.queue(ADD, "б")
        assert len(db.session.scalars(text(NAMES)).all()) == 2
        prepared.queue(ADD, "в")
        assert stored(world) == []

    assert stored(world) == ["а", "б", "в"]


def test_a_rollback_leaves_nothing_for_the_connections_next_user(world):
    with suppress(ZeroDivisionError), world.transaction():
        prepared.queue(ADD, "undone")
        raise ZeroDivisionError

    for _ in range(20):  # more than the pool holds
        assert stored(world) == []


def test_a_savepoint_undoes_only_what_was_queued_inside_it(world):
    with world.transaction():
        prepared.queue(ADD, "before")
        with suppress(ZeroDivisionError), db.session.begin_nested():
            prepared.queue(ADD, "inside")
            raise ZeroDivisionError
        prepared.queue(ADD, "later")

    assert stored(world) == ["before", "later"]


def test_a_failure_that_travels_with_the_commit_is_raised_and_commits_nothing(world):
    told = []

    def add_twice():
        with world.transaction():
            prepared.run(ADD, "twice")
            prepared.queue(ADD, "twice")
            after_commit(lambda: told.append("committed"))

    with pytest.raises(IntegrityError) as failure:
        add_twice()

    assert isinstance(failure.value.orig, UniqueViolation)
    assert (stored(world), told) == ([], [])


def test_values_and_answers_may_be_larger_than_the_sockets_buffers(world):
    long = "я" * 5_000_000
    with world.transaction():
        answers = prepared.run_each(*[("SELECT $1::text", long)] * 3)
    assert answers == [[(long,)]] * 3


@pytest.mark.parametrize("meanwhile", [lambda: None, lambda: prepared.run(NAMES)])
def test_a_lost_connection_is_an_absent_database_and_is_replaced(world, meanwhile):
    def lose_the_connection():
        with world.transaction():
            ((process,),) = prepared.run("SELECT pg_backend_pid()")
            prepared.queue(ADD, "lost")
            world.rows("SELECT pg_terminate_backend(:process, 5000)", process=process)
            meanwhile()

    with pytest.raises(DATABASE_IS_AWAY):
        lose_the_connection()

    for _ in range(20):
        assert stored(world) == []
