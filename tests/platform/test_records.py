"""A platform puts its own records, under its own ids."""

from datetime import timedelta
from functools import partial
from uuid import UUID

import pytest

from portal.console.operators import create_operator_key
from portal.core import clock
from portal.integrations.catalogue import PUBLIC_EVENTS
from tests.support.api import COMPANY, ApiClient, problem
from tests.support.databases import contents
from tests.support.integrations import COMPANY_CHANGED, FEED, USER_CHANGED, api_key
from tests.support.platform import new_id
from tests.support.races import at_once
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import HIRING, statuses
from tests.support.world import Agency, Person

ANNA, BORIS = "+79123456789", "+79265550199"


def person(platform, user_id):
    return Person(UUID(user_id), platform.get(f"/platform/users/{user_id}").json["phoneNumber"])


@pytest.fixture
def home(platform):
    owner_id = platform.user(name="Ольга")
    return Agency(UUID(platform.company(owner_id)), person(platform, owner_id), None)


@pytest.mark.slow
def test_a_put_makes_then_changes_and_an_echo_records_nothing(world, platform, home):
    user_id, role_id = new_id(), new_id()
    puts = [
        (f"users/{user_id}", {"phoneNumber": "8 912 345-67-89", "name": "Анна"}, {"name": "Аня"}),
        (f"companies/{new_id()}", {"name": "Дом", "ownerUserId": user_id}, {"city": "Тула"}),
        (
            f"roles/{role_id}",
            {"name": "Наставник", "companyId": home.id},
            {"permissions": [HIRING]},
        ),
        (f"companies/{home.id}/members/{user_id}", {"roleIds": [role_id]}, {"externalId": "7"}),
    ]
    for path, fields, change in puts:
        made = platform.put(path, **fields)
        with world.unchanged():
            echo = platform.put(path, **fields)
        changed = platform.put(path, **fields | change)

        assert [each.status_code for each in (made, echo, changed)] == [201, 200, 200]
        assert echo.json == made.json
        assert changed.json.items() >= change.items()
    world.work()
    assert (world.count("company_invitations"), world.rows("TABLE notifications.sms_messages")) == (
        0,
        [],
    )


def test_two_puts_at_once_make_one_record(platform):
    put = partial(platform.put, f"companies/{new_id()}", name="Дом", ownerUserId=platform.user())
    assert sorted(answer.status_code for answer in at_once(put, put)) == [200, 201]


def test_a_taken_phone_names_its_holder(platform):
    holder, other = platform.user(phoneNumber=ANNA), platform.user()
    for user_id in (other, new_id()):
        refused = platform.put(f"users/{user_id}", phoneNumber=ANNA)
        assert (*problem(refused), refused.json["userId"]) == (409, "IDENTITY_PHONE_TAKEN", holder)


def test_a_changed_phone_ends_sessions_and_tokens(world, platform):
    anna = person(platform, platform.user(phoneNumber=ANNA))
    api = world.api(anna)
    world.browser(anna)

    platform.put(f"users/{anna.id}", phoneNumber=BORIS)

    assert (api.get("/me").status_code, world.count("sessions")) == (401, 0)
    assert platform.get("/platform/users", phoneNumber=BORIS).json["items"][0]["userId"] == str(
        anna.id
    )


@pytest.mark.parametrize("written", [None, "", "+7 495 123-45-67"])
def test_someone_with_no_mobile_is_a_member_like_any_other(world, platform, home, written):
    user_ids = [platform.user(phoneNumber=written, name="Бухгалтер") for _ in range(2)]
    for user_id in user_ids:
        platform.member(home.id, user_id, AGENT_ROLE_ID)
    browser = world.browser(home.owner)

    assert person(platform, user_ids[0]).phone is None
    assert "(без телефона)" in browser.get(f"{home.url}/team").text
    for page in (f"team/{user_ids[0]}", "team.csv", "activity"):
        assert browser.get(f"{home.url}/{page}").status_code != 500
    assert platform.call("DELETE", f"/platform/users/{user_ids[0]}").status_code == 204
    assert platform.put(f"users/{user_ids[1]}", phoneNumber=ANNA).json["phoneNumber"] == ANNA


def test_an_erased_user_leaves_no_trace_and_cannot_be_put_back(world, platform, home):
    user_id = platform.user(phoneNumber=ANNA, name="Аглая")
    platform.member(home.id, user_id, AGENT_ROLE_ID)

    assert platform.call("DELETE", f"/platform/users/{user_id}").status_code == 204

    stored = str(contents(world.settings.database_url))
    assert ANNA not in stored
    assert "Аглая" not in stored
    assert problem(platform.put(f"users/{user_id}", phoneNumber=ANNA)) == (
        409,
        "IDENTITY_USER_ERASED",
    )
    for gone in (platform.get(f"/platform/users/{user_id}"), platform.member(home.id, user_id)):
        assert problem(gone) == (404, "IDENTITY_USER_NOT_FOUND")


def test_what_a_body_names_must_exist(world, platform, home):
    user_id, foreign = platform.user(), platform.role(platform.company())
    with world.unchanged():
        refused = [
            platform.put(f"companies/{new_id()}", name="Дом", ownerUserId=new_id()),
            platform.put(f"companies/{new_id()}", name="Дом"),
            platform.put(f"roles/{new_id()}", name="Наставник", companyId=new_id()),
            platform.put(f"roles/{foreign}", name="Наставник", companyId=home.id),
            platform.member(home.id, home.owner.id, OWNER_ROLE_ID, membershipId=new_id()),
            platform.member(
                home.id, user_id, joinedAt=(clock.now() + timedelta(days=1)).isoformat()
            ),
            platform.put("users/not-an-id", phoneNumber=ANNA),
        ]
        others = [
            platform.member(home.id, user_id, foreign),
            platform.put(f"roles/{AGENT_ROLE_ID}", name="Х", companyId=None),
        ]

    fields = [
        "ownerUserId",
        "ownerUserId",
        "companyId",
        "companyId",
        "membershipId",
        "joinedAt",
        "id",
    ]
    assert [each.json["errors"][0]["field"] for each in refused] == fields
    assert [problem(each)[1] for each in others] == [
        "IDENTITY_ASSIGNMENT_COMPANY_MISMATCH",
        "FORBIDDEN",
    ]


def test_rule_6_holds_for_the_platform(world, platform, home):
    with world.unchanged():
        refused = [
            platform.member(home.id, home.owner.id, AGENT_ROLE_ID),
            platform.call("DELETE", f"/platform/companies/{home.id}/members/{home.owner.id}"),
            platform.call("DELETE", f"/platform/users/{home.owner.id}"),
        ]
    assert {problem(each) for each in refused} == {(409, "IDENTITY_LAST_OWNER")}


@pytest.mark.parametrize("loss", ["membership", "role", "permission", "archive"])
def test_rule_5_holds_for_the_platform(world, platform, home, loss):
    role_id, manager = platform.role(home.id, HIRING), person(platform, platform.user())
    platform.member(home.id, manager.id, role_id)
    sent = world.invite(home, by=manager, targetRoleId=role_id)
    role = partial(platform.put, f"roles/{role_id}", name="Наставник", companyId=home.id)

    {
        "membership": lambda: platform.call(
            "DELETE", f"/platform/companies/{home.id}/members/{manager.id}"
        ),
        "role": lambda: platform.member(home.id, manager.id, AGENT_ROLE_ID),
        "permission": lambda: role(permissions=[]),
        "archive": lambda: role(permissions=[HIRING], status="Archived"),
    }[loss]()

    assert world.api(manager, home).invite(ANNA).status_code == 403
    assert statuses(world, sent) == ["Pending" if loss == "permission" else "Revoked"]


def test_the_platforms_own_manager_role_takes_the_place_of_the_unused_one(world, platform, home):
    own = platform.role(home.id, HIRING, name="менеджер")

    roles = world.owner_api(home).get(f"{COMPANY}/roles").json["items"]
    twin = platform.put(f"roles/{new_id()}", name="Менеджер", companyId=home.id)

    assert {role["roleId"] for role in roles} == {own, str(AGENT_ROLE_ID), str(OWNER_ROLE_ID)}
    assert problem(twin) == (400, "ValidationError")


def test_members_count_from_their_own_day_and_never_as_hires(world, platform, home):
    user_id, joined_at = platform.user(), "2020-03-01T09:00:00Z"
    platform.member(home.id, user_id, AGENT_ROLE_ID, joinedAt=joined_at)
    platform.call("DELETE", f"/platform/companies/{home.id}/members/{user_id}")
    assert platform.member(home.id, user_id, AGENT_ROLE_ID).status_code == 201
    report = world.browser(home.owner).get

    def people(query):
        return len(report(f"{home.url}/report/people?{query}").all("td.who"))

    assert people("who=joined&from=2020-01-01&to=2099-01-01") == 0
    assert [
        people(f"who=headcount&from=2020-01-01&to={day}") for day in ("2020-02-01", "2020-04-01")
    ] == [0, 1]


def test_suspension_has_an_event_that_reaches_only_those_who_ask(world, platform, home):
    platform.put(f"companies/{home.id}", name="Дом", status="Suspended")
    api = world.owner_api(home)

    *_, latest = api.get(FEED, types=COMPANY_CHANGED).json["items"]

    assert latest["data"] == {
        "id": str(home.id),
        "name": "Дом",
        "type": "Agency",
        "status": "Suspended",
        "verified": True,
        "version": 2,
    }
    assert {item["type"] for item in api.get(FEED).json["items"] + platform.feed()} <= {
        *PUBLIC_EVENTS
    }
    assert api.get(FEED, types=USER_CHANGED).status_code == 400
    assert {
        (item["type"], item["companyId"]) for item in platform.feed(USER_CHANGED, COMPANY_CHANGED)
    } == {(USER_CHANGED, None), (COMPANY_CHANGED, str(home.id))}


@pytest.mark.slow
def test_only_a_sync_key_opens_any_of_these_routes(world, platform, home):
    with world.transaction():
        ordinary = create_operator_key({"name": "Биллинг"})
    strangers = [
        ApiClient(world.app, ordinary),
        world.api(world.operator()),
        world.owner_api(home),
        world.api(world.user()),
        ApiClient(world.app, api_key(world, home).secret),
    ]
    ids = {"company_id": home.id, "user_id": home.owner.id, "role_id": new_id()}
    urls = world.app.url_map.bind("portal.test")
    routes = [
        (
            method,
            urls.build(
                rule.endpoint, {name: ids[name] for name in rule.arguments}, method=method
            ).removeprefix("/api/v1"),
        )
        for rule in world.app.url_map.iter_rules()
        if rule.endpoint.startswith("api.sync.")
        for method in rule.methods - {"HEAD", "OPTIONS"}
    ]
    assert len(routes) == 10

    with world.unchanged():
        for method, path in routes:
            assert world.api().call(method, path, {}).status_code == 401
            assert {problem(api.call(method, path, {})) for api in strangers} == {
                (403, "FORBIDDEN")
            }
    assert {platform.call(method, path, {}).status_code for method, path in routes} == {
        200,
        400,
        409,
    }
