from uuid import uuid4

import pytest

from portal.accounts.sign_in_links import issue_sign_in_link
from portal.lists import sending
from portal.retention import cleanup
from tests.support.databases import contents
from tests.support.integrations import receiving
from tests.support.lists import invited, paste

pytestmark = pytest.mark.slow

# Each table's rows are there at the first age, and gone at the second.
KEPT_AND_GONE = {
    "identity.last_submissions": ({"minutes": 0}, {"minutes": 2}),
    "identity.sign_in_links": ({"minutes": 14}, {"minutes": 16}),
    "identity.sign_in_codes": ({"hours": 24}, {"hours": 25}),
    "identity.idempotency_records": ({"hours": 47}, {"hours": 49}),
    "identity.rate_hits": ({"hours": 47}, {"hours": 49}),
    "identity.daily_counts": ({"days": 6}, {"days": 8}),
    "identity.import_drafts": ({"days": 6}, {"days": 8}),
    "identity.invitation_chases": ({"days": 6}, {"days": 8}),
    "identity.sessions": ({"days": 29}, {"days": 31}),
    "integrations.webhook_deliveries": ({"days": 29}, {"days": 31}),
    "identity.sent_lists": ({"days": 89}, {"days": 91}),
    "identity.import_mappings": ({"days": 364}, {"days": 366}),
}


def clean(world):
    """Gives the number of batches."""
    batches = 1
    with world.app.app_context():
        while cleanup.clean_next_batch():
            batches += 1
    return batches


def stored(world):
    return contents(world.settings.database_url)


@pytest.fixture
def used(world, agency):
    """Something of every kind."""
    with receiving(world, agency):
        world.member(agency)
        browser = world.sign_in(agency.owner)
        page = paste(browser, agency, "Имя;Телефон", f"Анна;{world.phone()}")
        page.submit("Взять эти столбцы").submit("Отправить 1 приглашение")
        browser.post(f"{agency.url}/invitations/all/Revoke")
        with world.transaction():
            issue_sign_in_link(agency.owner.id)
        world.work()
        return stored(world)


@pytest.mark.parametrize("table", KEPT_AND_GONE)
def test_each_kind_stays_while_it_is_needed_and_no_longer(world, used, travel, table):
    kept, gone = KEPT_AND_GONE[table]
    assert used[table]

    travel(**kept)
    clean(world)
    assert stored(world)[table] == used[table]

    travel(**{unit: gone[unit] - kept[unit] for unit in gone})
    clean(world)
    assert stored(world)[table] == []


def test_history_stays_for_good_and_only_the_sms_of_codes_go(world, agency, used, travel):
    world.invite(agency)
    world.work()
    before = stored(world)
    travel(days=3650)

    clean(world)

    after = stored(world)
    changed = {table for table in before if before[table] != after[table]}
    assert changed == {*KEPT_AND_GONE, "notifications.sms_messages"}
    messages = before["notifications.sms_messages"]
    assert after["notifications.sms_messages"] == [row for row in messages if '"Code"' not in row]
    assert after["notifications.sms_messages"]


def test_a_list_that_is_still_being_sent_stays(world, agency, travel, monkeypatch):
    monkeypatch.setattr(sending, "CHUNK_SIZE", 1)
    page = paste(world.sign_in(agency.owner), agency, world.phone(), world.phone())
    page.submit("Отправить 2 приглашения")
    travel(days=8)

    clean(world)
    world.work()

    assert len(invited(world)) == 2


def test_it_goes_on_past_one_batch_and_stops_at_what_is_fresh(world, agency, travel, monkeypatch):
    monkeypatch.setattr(cleanup, "BATCH_SIZE", 2)
    for _ in range(5):
        world.invite(agency)
    travel(days=3)
    key, phone = uuid4(), world.phone()
    first = world.owner_api(agency).invite(phone, key=key)

    assert clean(world) == 3

    assert world.count("idempotency_records") == 1
    assert world.owner_api(agency).invite(phone, key=key).json == first.json


def test_cleaning_is_one_of_the_workers_jobs(world, agency, travel):
    world.invite(agency)
    travel(days=3)
    world.work()
    assert world.count("idempotency_records") == 0
