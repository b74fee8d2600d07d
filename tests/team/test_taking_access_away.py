"""Taking access away waits only for the work that has begun, and leaves no way back in."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from portal.accounts.operators import SHELL
from portal.accounts.sessions import Proof, start_session
from portal.companies.locks import Lock, get_company
from portal.console.people import move_account
from portal.core import request_limit
from portal.settings import POOL_SIZE
from tests.support.api import COMPANY, INVITATIONS, ApiClient
from tests.support.integrations import company_key, key_api, receiving
from tests.support.passkeys import stored_passkey
from tests.support.races import at_once
from tests.support.team import remove, statuses
from tests.support.waiting import DEADLINE, eventually

WAITING = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
"""


def batch(world, api):
    items = [{"phoneNumber": world.phone()} for _ in range(2)]
    headers = {"Idempotency-Key": str(uuid4())}
    return api.call("POST", f"{INVITATIONS}/batch", {"items": items}, headers=headers)


@pytest.mark.parametrize("taken", ["company", "member", "key"])
def test_rule_13_it_goes_before_all_work_that_has_not_begun(world, agency, taken):
    manager, owner = world.member(agency, agency.manager_role_id), world.owner_api(agency)
    key = company_key(world, agency)
    api = ApiClient(world.app, key.secret) if taken == "key" else world.api(manager, agency)
    take_away = {
        "company": lambda: world.suspend(agency),
        "member": lambda: remove(owner, manager),
        "key": lambda: owner.call("DELETE", f"{COMPANY}/api-keys/{key.key.id}"),
    }[taken]
    calls, before = [], world.count("company_invitations")

    with ThreadPoolExecutor(4) as threads, world.transaction():
        get_company(agency.id, Lock.BATCH)  # a batch under way
        queued_earlier, later = lambda: batch(world, api), lambda: api.invite(world.phone())
        for call in (queued_earlier, take_away, later):
            calls.append(threads.submit(call))
            eventually(lambda: len(at_once(lambda: world.rows(WAITING))[0]) == len(calls))

    refused = [calls[0].result(DEADLINE).status_code, calls[2].result(DEADLINE).status_code]
    assert refused == [409 if taken == "company" else 403] * 2
    assert world.count("company_invitations") == before


def test_a_key_that_fills_the_companys_share_leaves_a_place_for_its_owner(monkeypatch):
    monkeypatch.setattr(request_limit, "PATIENCE_SECONDS", 0)
    inside, company, key = request_limit._Slots(POOL_SIZE), uuid4(), uuid4()
    for _ in range(request_limit.STAFF_AT_ONCE):
        inside.take(request_limit._Slot(company, key))

    with pytest.raises(request_limit.Unavailable):
        inside.take(request_limit._Slot(company, key))
    inside.take(request_limit._Slot(company, uuid4()))


@pytest.mark.parametrize("fields", [{}, {"endIntegrations": False}])
def test_recovery_ends_what_a_thief_could_have_made_unless_told_otherwise(world, agency, fields):
    key, agent = key_api(world, agency), world.invite(agency)
    way_back = world.invite(agency, targetRoleId=agency.manager_role_id)

    with receiving(world, agency) as hook, world.transaction():
        move_account(SHELL, agency.owner.id, {"phoneNumber": world.phone(), **fields})

    left = key.get(INVITATIONS).status_code, hook.why_off is None, *statuses(world, way_back, agent)
    assert left == (
        (200, True, "Pending", "Pending") if fields else (401, False, "Revoked", "Pending")
    )


def test_signing_out_everywhere_names_and_removes_an_intruders_passkey(world):
    anna = world.user()
    page = world.browser(anna).get("/account")
    stored_passkey(world, anna, "Чужой")

    assert "будут удалены и ключи: Чужой" in page.client.get("/account").text
    page.submit("Выйти на всех устройствах")
    assert world.count("passkeys") == 0


def test_so_does_ones_own_change_of_number(world, travel):
    anna, new = world.user(), world.phone()
    browser = world.browser(anna)
    stored_passkey(world, anna, "Чужой")
    travel(minutes=2)
    form = browser.get("/account/phone")
    assert "будут удалены и ключи: Чужой" in form.text

    page = form.submit("Получить код", phoneNumber=new)
    page = page.submit("Продолжить", code=world.last_code(anna.phone))
    page.submit("Продолжить", code=world.last_code(new))

    assert world.rows("SELECT phone_number FROM identity.users") == [(new,)]
    assert world.count("passkeys") == 0


def test_a_code_alone_removes_no_passkey_of_an_operators(world):
    operator = world.operator()
    browser = world.browser(operator)
    stored_passkey(world, operator)

    browser.get("/account").submit("Выйти на всех устройствах")

    assert (world.count("sessions"), world.count("passkeys")) == (0, 1)


def test_removing_a_passkey_signs_out_the_devices_that_used_it(world):
    anna = world.user()
    browser, lost = world.browser(anna), stored_passkey(world, anna)
    with world.transaction():
        start_session(anna.id, "a lost phone", "", Proof.PASSKEY, passkey_id=lost)

    page = browser.get(f"/account/passkeys/{lost}").submit("Удалить ключ входа")

    assert (page.heading, world.count("sessions")) == (browser.get("/account").heading, 1)
