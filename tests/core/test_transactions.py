import pytest

from portal.accounts.users import find_or_create_user
from portal.core.database import after_commit, rehearsal, transaction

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
