"""A long list through real Kannel and a real worker. PORTAL_TEST_LIST_SIZE sets its length."""

import os
import signal
import time

from portal.companies.access import Actor
from portal.lists.drafts import get_draft, start_draft
from portal.lists.parsing.reading import read_list
from portal.lists.sending import confirm_draft
from tests.support.installations import Installation
from tests.support.live import live_server
from tests.support.waiting import eventually

pytest_plugins = ["tests.support.kannel"]

SIZE = int(os.environ.get("PORTAL_TEST_LIST_SIZE", "300"))


def send_list(world, company, phones):
    owner = Actor(company.owner.id, company.id)
    with world.transaction():
        draft_id = start_draft(owner, "", *read_list("\n".join(phones)))
    with world.transaction():
        assert confirm_draft(
            owner,
            draft_id,
            get_draft(owner, draft_id).revision,
            in_the_morning=False,
            despite_warnings=False,
            as_many_as_fit=False,
            listed=(),
        )


def count(world, condition):
    return world.rows(f"SELECT count(*) FROM notifications.sms_messages WHERE {condition}")[0][0]


def wait_for(world, how_many, condition):
    """For as long as the count keeps growing."""
    while (so_far := count(world, condition)) < how_many:
        time.sleep(0.05)  # leaves the reports some of the processor
        eventually(lambda: count(world, condition) > so_far)


def test_a_list_arrives_once_across_a_restart_of_worker_and_gateway(
    world, agency, new_kannel, tmp_path
):
    def run_until(how_many):
        """Gives the phones that this gateway's operator got."""
        before = count(world, "sent_at IS NOT NULL")
        with new_kannel() as gateway:
            world.configure(**gateway.settings)  # to read its reports
            installation = Installation(
                tmp_path,
                database_url=world.settings.database_url,
                secret_key=world.settings.secret_key,
                base_url=url,
                sms_timeout_seconds=30,
                **gateway.settings,
            )
            with installation.start("worker") as worker:
                wait_for(world, how_many, "sent_at IS NOT NULL")
                assert worker.stop(signal.SIGTERM) == 0
            sent = count(world, "sent_at IS NOT NULL")
            wait_for(world, sent, "status = 'Delivered'")
            eventually(lambda: len(gateway.received()) >= sent - before)
            return [sms.phone for sms in gateway.received()]

    phones = [world.phone() for _ in range(SIZE)]
    with live_server(world.app) as url:
        send_list(world, agency, phones)
        first_half, second_half = run_until(SIZE // 2), run_until(SIZE)

    assert second_half
    assert sorted(first_half + second_half) == phones
    assert count(world, "status = 'Delivered' AND attempts = 1") == SIZE
