"""Reading and patching a member, and the event that lets another system mirror the team."""

from functools import partial

import jsonschema_rs
import pytest

from portal.console.account_recovery import recover_account
from portal.retention.erasure import erase_person
from tests.support.api import problem
from tests.support.integrations import (
    FEED,
    INVITATION_CHANGED,
    MEMBER_CHANGED,
    receiving,
)
from tests.support.races import at_once
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import MEMBERS, archive_role, edit_role, leave, remove, set_roles

PHONE, NEW_PHONE = "+79123456789", "+79265550199"
NOTES = {"externalId": "lead-7", "metadata": {"desk": "12"}}


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


@pytest.fixture
def anna(world, agency):
    person = world.user(PHONE, "Анна")
    world.api(person).accept(world.invite(agency, PHONE, **NOTES))
    return person


@pytest.fixture
def path(anna):
    return f"{MEMBERS}/{anna.id}"


@pytest.fixture
def told(api, anna):
    """The values of her events so far."""

    def values(api=api):
        items = api.get(FEED, types=MEMBER_CHANGED).json["items"]
        return [item["data"] for item in items if item["data"]["userId"] == str(anna.id)]

    return values


def set_phone(world, person, phone):
    with world.transaction():
        recover_account(person.id, phone, end_integrations=False)


def erase(world, phone):
    with world.transaction():
        erase_person(phone)


def test_a_patch_changes_only_what_is_sent_and_null_clears(api, path):
    def notes_after(**fields):
        member = api.patch(path, **fields).json
        assert api.get(path).json == member
        return member["externalId"], member["metadata"], member["version"]

    assert notes_after(externalId="8") == ("8", {"desk": "12"}, 2)
    assert notes_after(metadata={"floor": "2"}) == ("8", {"floor": "2"}, 3)
    assert notes_after(ExternalId=None) == (None, {"floor": "2"}, 4)
    assert notes_after(metadata=None) == (None, {}, 5)


def test_a_patch_that_changes_nothing_records_nothing(world, api, path):
    with world.unchanged():
        assert api.patch(path).json == api.patch(path, version=1, **NOTES).json


def test_a_bad_patch_is_a_fault_of_its_field(world, api, path):
    bad = {"externalId": "7" * 201, "metadata": {"k": "v" * 4096}, "version": "1", "name": "Аня"}
    with world.unchanged():
        for field, value in bad.items():
            assert [f["field"] for f in api.patch(path, **{field: value}).json["errors"]] == [field]


def test_a_version_from_before_any_change_is_stale(world, agency, api, anna, path):
    set_roles(api, anna, agency.manager_role_id)
    with world.unchanged():
        assert problem(api.patch(path, externalId="8", version=1)) == (409, "CONCURRENCY_CONFLICT")


def test_of_patches_from_one_version_one_wins(world, agency, path, told):
    patches = (
        partial(world.owner_api(agency).patch, path, externalId=id_, version=1) for id_ in "abc"
    )
    assert sorted(response.status_code for response in at_once(*patches)) == [200, 409, 409]
    assert [value["version"] for value in told()] == [1, 2]


def test_only_an_active_member_of_this_company_is_read_or_patched(world, api, anna):
    remove(api, anna)
    paths = [f"{MEMBERS}/{person.id}" for person in (anna, world.member(world.company()))]
    with world.unchanged():
        for path in paths:
            for response in (api.get(path), api.patch(path, externalId="8")):
                assert problem(response) == (404, "IDENTITY_MEMBER_NOT_FOUND")


def test_the_list_is_filtered_by_external_id_role_and_status(world, agency, api, anna):
    def names(**query):
        return [member["name"] for member in api.get(MEMBERS, **query).json["items"]]

    boris = world.member(agency, name="Борис")
    set_roles(api, boris, agency.manager_role_id)
    world.member(world.company(), person=boris)
    remove(api, world.member(agency, name="Вера"))

    assert names(externalId="lead-7") == names(roleId=AGENT_ROLE_ID) == ["Анна"]
    assert names(externalId="lead") == names(externalId="lead-7", status="Ended") == []
    assert names(roleId=agency.manager_role_id, status="Active") == ["Борис"]
    assert names(status="Ended") == ["Вера"]
    assert problem(api.get(MEMBERS, status="Gone")) == (400, "ValidationError")


@pytest.mark.slow
def test_each_change_publishes_the_whole_member_once(world, agency, api, anna, path, told):
    role_id, account = world.role(agency), world.browser(anna).get("/account")
    changes = [
        (lambda: None, NOTES | {"status": "Active", "phoneNumber": PHONE}),
        (lambda: account.submit("Сохранить", name="Анна Ли"), {"name": "Анна Ли"}),
        (lambda: set_phone(world, anna, NEW_PHONE), {"phoneNumber": NEW_PHONE}),
        (lambda: api.patch(path, externalId="8"), {"externalId": "8"}),
        (lambda: set_roles(api, anna, role_id), {"roleIds": [str(role_id)]}),
        (lambda: edit_role(api, role_id, "deals.sign"), {"permissions": ["deals.sign"]}),
        (lambda: archive_role(api, role_id), {"roleIds": [], "permissions": []}),
        (lambda: leave(world.api(anna), agency), {"status": "Ended", "name": "Анна Ли"}),
        (
            lambda: world.member(agency, person=world.user(NEW_PHONE)),
            {"status": "Active", "externalId": "8"},
        ),
        (lambda: remove(api, anna), {"status": "Ended", "roleIds": []}),
    ]
    schema = jsonschema_rs.validator_for(api.get(f"/schemas/{MEMBER_CHANGED}.json").json)
    for version, (change, expected) in enumerate(changes, start=1):
        change()
        *earlier, value = told()
        assert (len(earlier) + 1, value["version"]) == (version, version), expected
        assert value.items() >= expected.items()
        listed = api.get(MEMBERS, status=value["status"]).json["items"][0]
        del listed["answers"]  # which no event carries
        assert value == listed | {"companyId": str(agency.id)}
        schema.validate(value)


def test_rule_7_a_new_name_or_phone_reaches_only_the_companies_they_are_in(world, api, anna, told):
    other = world.company()
    world.member(other, person=anna)
    remove(api, anna)
    before = told()

    world.browser(anna).get("/account").submit("Сохранить", name="Анна Ли")
    set_phone(world, anna, NEW_PHONE)

    assert told() == before
    last = told(world.owner_api(other))[-1]
    assert (last["name"], last["phoneNumber"], last["externalId"]) == ("Анна Ли", NEW_PHONE, None)


def test_rule_11_erasure_empties_their_events_and_publishes_that(world, api, anna, told):
    remove(api, anna)

    erase(world, PHONE)

    assert [value["version"] for value in told()] == [1, 2, 3]
    for value in told():
        assert (value["name"], value["externalId"], value["metadata"]) == (None, None, {})
        assert value["phoneNumber"].startswith("erased-")
    assert api.get(FEED, types=MEMBER_CHANGED).json["items"][0]["data"]["name"] == "Ольга Смирнова"


def test_rule_12_erasing_a_number_that_a_member_gave_up_leaves_their_past(world, anna, told):
    set_phone(world, anna, NEW_PHONE)

    erase(world, PHONE)

    assert [event["phoneNumber"] for event in told()] == [PHONE, NEW_PHONE]


def test_the_feed_gives_the_new_type_only_to_those_who_ask(api, anna):
    def types(**query):
        return {item["type"] for item in api.get(FEED, **query).json["items"]}

    both = [INVITATION_CHANGED, MEMBER_CHANGED]
    assert (len(types()), MEMBER_CHANGED in types()) == (3, False)
    assert types(types=both) == types(types=",".join(both)) == set(both)
    for unknown in ("portal.role-changed", f"{MEMBER_CHANGED},x", ","):
        assert [f["field"] for f in api.get(FEED, types=unknown).json["errors"]] == ["types"]


@pytest.mark.slow
def test_a_webhook_gets_the_new_type_only_if_it_is_ticked(world, agency):
    form = world.browser(agency.owner).get(f"{agency.url}/integrations").click("Новый вебхук")
    unticked = form.html.select("[name=types]:not([checked])")
    assert [box["value"] for box in unticked] == [
        MEMBER_CHANGED,
        "pin.identity.join-request-changed.v1",
        "pin.identity.company-changed.v1",
        "pin.identity.receipt-changed.v1",
    ]

    with (
        receiving(world, agency) as usual,
        receiving(world, agency, event_types=[MEMBER_CHANGED]) as asking,
    ):
        world.member(agency, name="Борис")
        world.work()

    assert [(m["type"], m["data"]["name"]) for m in asking.taken] == [(MEMBER_CHANGED, "Борис")]
    assert len(usual.taken) == 4
    assert MEMBER_CHANGED not in {message["type"] for message in usual.taken}
