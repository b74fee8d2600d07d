import pytest
from sqlalchemy import select

from portal.accounts.users import User, find_or_create_user, lock_user
from portal.core.db import statements
from portal.core.db.session import (
    DATABASE_IS_AWAY,
    after_commit,
    db,
    is_one_of,
    rehearsal,
    transaction,
)
from portal.settings import POOL_SIZE

ANNA, BORIS = "+79123456789", "+79123456780"


def phones(world):
    return {phone for (phone,) in world.rows("SELECT phone_number FROM identity.users")}


def fail_after(work):
    work()
    raise ZeroDivisionError


def add(phone, told):
    find_or_create_user(phone)
    after_commit(lambda: told.append(phone))


def test_a_nested_transaction_commits_nothing_by_itself(world):
    told = []

    def both():
        add(ANNA, told)
        with transaction():
            add(BORIS, told)

    with pytest.raises(ZeroDivisionError), world.transaction():
        fail_after(both)
    assert (phones(world), told) == (set(), [])


def test_a_nested_one_that_fails_undoes_only_its_own_work(world):
    told = []
    with world.transaction():
        add(ANNA, told)
        with pytest.raises(ZeroDivisionError), transaction():
            fail_after(lambda: add(BORIS, told))
    assert (phones(world), told) == ({ANNA}, [ANNA])


def test_a_rehearsal_leaves_nothing(world):
    told = []
    with world.transaction(), rehearsal():
        add(ANNA, told)
    assert (phones(world), told) == (set(), [])


def test_a_lost_connection_is_an_absent_database_and_is_replaced(world):
    def lose_the_connection():
        with world.transaction():
            ((process,),) = statements.run("SELECT pg_backend_pid()")
            world.rows("SELECT pg_terminate_backend(:process, 5000)", process=process)
            statements.run("SELECT 1")

    with pytest.raises(DATABASE_IS_AWAY):
        lose_the_connection()

    for _ in range(POOL_SIZE + 1):
        assert world.rows("SELECT 1") == [(1,)]


@pytest.mark.parametrize("name", ["Аня", "NULL", 'a"b', "a\\b", "{a,b}", "a\nb", " a ", ""])
def test_a_long_array_finds_exactly_the_text_given(world, name):
    person, other = world.user(), world.user(name="Другая")
    with world.transaction():
        lock_user(person.id).name = name
        named = select(User.id).where(is_one_of(User.name, ["никто", name, None]))
        by_id = select(User.id).where(is_one_of(User.id, [other.id]))
        assert db.session.scalars(named).all() == [person.id]
        assert db.session.scalars(by_id).all() == [other.id]
        assert not db.session.scalars(by_id.where(is_one_of(User.id, []))).all()
