from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from uuid import uuid4

import pytest

from portal.companies.locks import Lock, get_company
from portal.core import request_limit
from portal.core.db.session import db
from portal.settings import POOL_SIZE
from tests.support.api import INVITATIONS
from tests.support.offices import join_link
from tests.support.team import MEMBERS, remove
from tests.support.waiting import DEADLINE, eventually

WAITING = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
"""


@pytest.fixture
def arrivals(monkeypatch):
    seen, take = [], request_limit._Slots.take
    monkeypatch.setattr(request_limit._Slots, "take", lambda *its: seen.append(1) or take(*its))
    return seen


def accepting(world, company):
    person = world.user()
    return partial(world.api(person).accept, world.invite(company, person.phone))


@pytest.mark.slow
def test_one_companys_waiting_staff_and_guests_leave_another_served(
    world, agency, arrivals, monkeypatch
):
    monkeypatch.setattr(request_limit, "PATIENCE_SECONDS", DEADLINE)
    monkeypatch.setattr(request_limit, "GUESTS_PATIENCE_SECONDS", DEADLINE)
    other = world.company()
    others_api, others_guest = world.owner_api(other), accepting(world, other)
    calls = [partial(world.owner_api(agency).invite, world.phone()) for _ in range(POOL_SIZE)]
    calls += [accepting(world, agency) for _ in range(POOL_SIZE)]
    let_in = request_limit.STAFF_AT_ONCE + request_limit.GUESTS_AT_ONCE

    with ThreadPoolExecutor(len(calls) + 1) as threads:

        def aside(call, *arguments):
            return threads.submit(call, *arguments).result(DEADLINE)

        with world.transaction():
            get_company(agency.id, Lock.EXCLUSIVE)
            waiting = [threads.submit(call) for call in calls]
            eventually(lambda: len(arrivals) == len(calls))
            eventually(lambda: len(aside(world.rows, WAITING)) >= let_in)

            assert aside(others_api.invite, world.phone()).status_code == 201
            assert aside(others_guest).status_code == 200
            assert len(aside(world.rows, WAITING)) <= let_in

        assert 503 not in {call.result(DEADLINE).status_code for call in waiting}


def test_a_request_that_gets_no_share_is_told_to_come_back(world, agency, monkeypatch):
    api, accept = world.owner_api(agency), accepting(world, agency)
    monkeypatch.setattr(request_limit, "GUESTS_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(request_limit, "GUESTS_AT_ONCE", 0)

    with world.unchanged():
        refused = accept()

    assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
    assert api.invite(world.phone()).status_code == 201  # the staff's share is apart


def test_guests_are_let_in_in_the_order_that_they_came(monkeypatch):
    monkeypatch.setattr(request_limit, "GUESTS_AT_ONCE", 1)
    slots, guest, entered = request_limit._Slots(POOL_SIZE), request_limit._Slot(uuid4(), None), []

    def visit(number):
        slots.take(guest)
        entered.append(number)
        slots.give_back(guest)

    slots.take(guest)
    with ThreadPoolExecutor(10) as threads:
        for number in range(10):
            threads.submit(visit, number)
            eventually(lambda: len(slots._line) > number)  # noqa: B023 - called at once
        slots.give_back(guest)
        visit("the latest")
    assert entered == [*range(10), "the latest"]


def test_past_so_many_waiting_a_request_is_refused_at_once(world, agency, monkeypatch):
    monkeypatch.setattr(request_limit, "GUESTS_PATIENCE_SECONDS", None)
    monkeypatch.setattr(request_limit, "GUESTS_AT_ONCE", 0)
    monkeypatch.setattr(request_limit, "MOST_WAITING", 0)
    assert accepting(world, agency)().status_code == 503


@pytest.mark.parametrize("path", [INVITATIONS, MEMBERS])
def test_whoever_is_removed_while_they_wait_is_shown_nothing(world, agency, monkeypatch, path):
    manager, take = world.member(agency, agency.manager_role_id), request_limit._Slots.take
    theirs, owners = world.api(manager, agency), world.owner_api(agency)

    def wait(slots, slot):
        if slot.caller_id == manager.id:
            with ThreadPoolExecutor(1) as thread:
                assert thread.submit(remove, owners, manager).result().status_code == 204
        return take(slots, slot) or True

    assert theirs.get(path).status_code == 200
    monkeypatch.setattr(request_limit._Slots, "take", wait)
    assert theirs.get(path).status_code == 403


def test_a_guests_form_that_waited_in_vain_keeps_what_was_typed(world, agency, monkeypatch):
    page = world.browser(world.user()).get(join_link(world, agency)["path"])
    name = 'Анна "<b>" Ким'
    with monkeypatch.context() as busy, world.unchanged():
        busy.setattr(request_limit, "GUESTS_PATIENCE_SECONDS", 0)
        busy.setattr(request_limit, "GUESTS_AT_ONCE", 0)
        page = page.submit("Отправить заявку", name=name)
        page = page.submit("Отправить ещё раз")
        assert (page.status_code, "Введённые данные не пропали" in page.text) == (503, True)

    assert page.submit("Отправить ещё раз").status_code == 200
    assert world.rows("SELECT name FROM identity.join_requests") == [(name,)]


@pytest.mark.slow
def test_a_share_comes_back_however_the_request_ends(world, agency, monkeypatch):
    api, browser = world.owner_api(agency), world.browser(agency.owner)
    monkeypatch.setattr(request_limit, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(request_limit, "STAFF_AT_ONCE", 1)

    assert api.invite("no phone").status_code == 400
    with monkeypatch.context() as broken:
        broken.setitem(world.app.view_functions, "api.team.list_roles", lambda: 1 / 0)
        assert api.get("/companies/my/roles").status_code == 500
    browser.get(f"{agency.url}/team")

    assert api.get(INVITATIONS).status_code == 200


def test_a_busy_process_keeps_its_connections(world):
    def server_processes():
        with world.app.app_context(), ExitStack() as lent:
            busy = [lent.enter_context(db.engine.connect()) for _ in range(POOL_SIZE)]
            return {each.exec_driver_sql("SELECT pg_backend_pid()").scalar() for each in busy}

    assert server_processes() == server_processes()
