from tests.support.api import COMPANY, problem
from tests.support.fake_provider import Reply, fake_provider
from tests.support.integrations import INVITATION_CHANGED, company_key_api, key_api, verified

WEBHOOKS = f"{COMPANY}/webhooks"
FIELDS = {"url": "https://crm.example.test/hooks", "types": [INVITATION_CHANGED]}


def test_one_made_by_the_api_gets_events_signed_with_its_secret(world, agency, owner):
    world.configure(webhooks_allow_private=True)
    with fake_provider() as server:
        server.always(Reply())
        made = owner.post(WEBHOOKS, FIELDS | {"url": server.url}).json
        invitation_id = world.invite(agency)
        world.work()

    (request,) = server.requests
    assert verified(request, made.pop("secret"))["data"]["id"] == str(invitation_id)
    assert owner.get(WEBHOOKS).json["items"] == [made]


def test_a_repeat_makes_no_second_and_only_its_company_deletes_it(world, owner):
    first, second = (owner.post(WEBHOOKS, FIELDS).json for _ in range(2))
    assert first == second

    path = f"{WEBHOOKS}/{first['webhookId']}"
    other = world.owner_api(world.company())
    assert problem(other.call("DELETE", path)) == (404, "IDENTITY_WEBHOOK_NOT_FOUND")
    assert owner.call("DELETE", path).status_code == 204
    assert owner.get(WEBHOOKS).json["items"] == []


def test_the_pages_rules_hold(owner):
    for field, value in (("url", "https://10.0.0.1/"), ("types", []), ("types", ["other"])):
        (fault,) = owner.post(WEBHOOKS, FIELDS | {field: value}).json["errors"]
        assert fault["field"] == field


def test_no_key_makes_one_since_it_would_outlive_the_key(world, agency):
    for api in (key_api(world, agency), company_key_api(world, agency)):
        assert api.post(WEBHOOKS, FIELDS).status_code == 403
