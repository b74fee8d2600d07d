from collections import Counter
from uuid import uuid4

import pytest
from prometheus_client.parser import text_string_to_metric_families

from portal.core.db import quotas

pytestmark = pytest.mark.slow

PHONE = "+79123456789"
TOKEN = "for prometheus"


def scrape(world, token=TOKEN):
    return world.app.test_client().get("/metrics", headers={"Authorization": f"Bearer {token}"})


def invites(world):
    return Counter(
        {
            sample.labels["result"]: sample.value
            for family in text_string_to_metric_families(scrape(world).text)
            for sample in family.samples
            if sample.name == "identity_agent_invite_total"
        }
    )


@pytest.fixture
def before(world):
    world.configure(metrics_token=TOKEN)
    return invites(world)


def test_metrics_do_not_exist_until_a_token_is_set_and_then_need_it(world):
    assert scrape(world, "").status_code == 404

    world.configure(metrics_token=TOKEN)
    assert world.app.test_client().get("/metrics").status_code == 401
    assert scrape(world, "wröng").status_code == 401
    assert scrape(world).status_code == 200


def test_each_invite_is_counted_once_under_its_result(world, agency, before):
    api, key = world.owner_api(agency), uuid4()
    api.invite(PHONE, key=key)
    api.invite(PHONE, key=key)
    api.invite(PHONE, key=key, expiresInDays=1)
    api.invite(PHONE)
    api.invite("12")
    world.api(world.user(), agency).invite(PHONE)

    assert invites(world) - before == {
        "created": 1,
        "replayed": 1,
        "IDEMPOTENCY_KEY_REUSED": 1,
        "IDENTITY_INVITATION_DUPLICATE": 1,
        "ValidationError": 1,
        "FORBIDDEN": 1,
    }
    assert PHONE[2:] not in scrape(world).text


def test_an_invite_with_a_token_for_no_company_is_counted_as_forbidden(world, agency, before):
    world.api(agency.owner).invite(PHONE)
    assert invites(world) - before == {"FORBIDDEN": 1}


def test_an_invite_that_rolls_back_is_not_counted_as_created(world, agency, before, monkeypatch):
    failing = quotas._TAKE.replace("RETURNING true", "RETURNING 1 / (used - used)")  # the last step
    monkeypatch.setattr(quotas, "_TAKE", failing)
    with world.unchanged():
        assert world.owner_api(agency).invite(PHONE).status_code == 500

    assert invites(world)["created"] == before["created"]
