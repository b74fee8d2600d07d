"""Makes and dismisses one user in a real Bitrix24. No run collects it unless it is named."""

import os
import time

import pytest

from tests.support.crm import JOBS
from tests.support.team import MEMBERS, remove


def test_a_member_gets_a_user_who_is_dismissed_when_they_leave(world, agency, olga, owner):
    address, email = (os.environ.get(f"PORTAL_TEST_BITRIX24_{n}") for n in ("WEBHOOK", "EMAIL"))
    if not (address and email):
        pytest.skip("Set PORTAL_TEST_BITRIX24_WEBHOOK and PORTAL_TEST_BITRIX24_EMAIL")
    world.configure(webhooks_allow_private=True)  # it may be a boxed one
    url = f"{agency.url}/integrations/bitrix24"

    def in_bitrix24():
        time.sleep(5)  # the connection's rest
        world.run_jobs(lambda name: name in JOBS)
        return olga.open(f"{url}/people/{anna.id}").text

    matches = olga.open(f"{url}/address").submit("Проверить и сохранить", address=address)
    assert matches.all(".fault") == []
    matches.submit("Сохранить и запустить")
    anna = world.member(agency, name="Проверка Порталова")
    owner.patch(f"{MEMBERS}/{anna.id}", email=email)
    assert f"Порталова Проверка · {email.lower()}" in in_bitrix24()

    remove(owner, anna)
    assert in_bitrix24().count("Уволен") == 2  # as the portal has it, and as Bitrix24 lists them
