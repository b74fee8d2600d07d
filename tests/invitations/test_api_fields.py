"""What an invite may carry beyond a phone and a role."""

from uuid import uuid4

import pytest

from tests.support.api import COMPANY, INVITATIONS, problem
from tests.support.integrations import FEED, app_of
from tests.support.team import MEMBERS

PHONE, ORIGIN = "+79123456789", "https://crm.example.test"
FIELDS = {
    "message": "Ждём вас.\n\nВозьмите паспорт.",
    "locale": "en",
    "redirectUrl": f"{ORIGIN}/welcome?desk=12#top",
    "metadata": {"desk": "12", "note": "трудный характер"},
    "sendSms": False,
}
DEFAULTS = dict.fromkeys(FIELDS) | {"metadata": {}, "sendSms": True}

BAD = {
    "another host": {"redirectUrl": "https://other.example.test/"},
    "a longer host": {"redirectUrl": f"{ORIGIN}.other.test/"},
    "another port": {"redirectUrl": f"{ORIGIN}:8443/"},
    "another scheme": {"redirectUrl": "http://crm.example.test/"},
    "a name before the host": {"redirectUrl": f"{ORIGIN}@other.test/"},
    "a backslash": {"redirectUrl": f"{ORIGIN}\\@other.test/"},
    "javascript": {"redirectUrl": "javascript://crm.example.test/%0Aalert(1)"},
    "no origin": {"redirectUrl": "/welcome"},
    "a line break": {"redirectUrl": f"{ORIGIN}/a\nb"},
    "21 pairs": {"metadata": {str(n): "" for n in range(21)}},
    "4 KB and a byte": {"metadata": {"k": "я" * 2048}},
    "a number": {"metadata": {"desk": 12}},
    "a list": {"metadata": ["desk"]},
    "NUL in a key": {"metadata": {"a\0": "b"}},
    "NUL in a value": {"metadata": {"a": "b\0"}},
    "501 characters": {"message": "я" * 501},
    "NUL in a message": {"message": "a\0b"},
    "a third language": {"locale": "de"},
    "a word for false": {"sendSms": "false"},
}


@pytest.fixture
def api(world, agency):
    api = world.owner_api(agency)
    assert api.patch(COMPANY, nextUrl=f"{ORIGIN}/start").status_code == 200
    return api


def shown(api, invited):
    document = api.get(f"{INVITATIONS}/{invited['invitationId']}").json
    return {name: document[name] for name in FIELDS}


def batch(api, *items, key=None):
    return api.post(f"{INVITATIONS}/batch", {"items": items}, key=key or uuid4())


def test_an_invitation_shows_what_it_was_given(world, api):
    assert shown(api, api.invite(PHONE, **FIELDS).json) == FIELDS
    assert shown(api, api.invite(world.phone()).json) == DEFAULTS


def test_each_item_of_a_batch_has_its_own(world, api):
    items = [{"phoneNumber": PHONE, **FIELDS}, {"phoneNumber": world.phone()}]
    assert [shown(api, item) for item in batch(api, *items).json["items"]] == [FIELDS, DEFAULTS]


def test_the_largest_values_are_taken(api):
    largest = {"message": "я" * 500, "metadata": {f"{n:02}": "" for n in range(20)}}
    largest["metadata"]["00"] = "я" * 2028
    assert shown(api, api.invite(PHONE, **largest).json) == DEFAULTS | largest


def test_a_bad_value_is_a_fault_of_its_field(world, api):
    with world.unchanged():
        for case, fields in BAD.items():
            response = api.invite(PHONE, **fields)
            assert problem(response) == (400, "ValidationError"), case
            assert [fault["field"] for fault in response.json["errors"]] == list(fields), case


def test_a_bad_value_in_a_batch_refuses_its_item_alone(world, api):
    items = [{"phoneNumber": world.phone(), **fields} for fields in (*BAD.values(), FIELDS)]

    *refused, invited = batch(api, *items).json["items"]

    for item, (field,) in zip(refused, BAD.values(), strict=True):
        assert (item["code"], field in item["title"]) == ("ValidationError", True), item
    assert shown(api, invited) == FIELDS
    assert world.count("company_invitations") == 1


def test_a_redirect_may_lead_to_the_companys_own_app_while_it_exists(world, agency):
    api, onward = world.owner_api(agency), "https://CRM.example.test:443/deals"
    app_of(world, world.company())
    assert api.invite(PHONE, redirectUrl=onward).status_code == 400

    client_id = app_of(world, agency)
    assert api.invite(PHONE, redirectUrl=onward).status_code == 201

    api.call("DELETE", f"{COMPANY}/apps/{client_id}")
    assert api.invite(world.phone(), redirectUrl=onward).status_code == 400


@pytest.mark.parametrize("field", FIELDS)
def test_rule_8_each_field_is_part_of_the_request(world, api, field):
    key, other = uuid4(), world.phone()
    api.invite(PHONE, key=key)
    batch(api, {"phoneNumber": other}, key=key)

    with world.unchanged():
        alone = api.invite(PHONE, key=key, **{field: FIELDS[field]})
        among = batch(api, {"phoneNumber": other, field: FIELDS[field]}, key=key)
    assert problem(alone) == problem(among) == (422, "IDEMPOTENCY_KEY_REUSED")


def test_rule_8_spelling_out_the_defaults_is_a_repeat(world, api):
    key = uuid4()
    first = api.invite(PHONE, key=key)
    with world.unchanged():
        assert api.invite(PHONE, key=key, **DEFAULTS | {"message": " "}).json == first.json


def test_rule_8_a_repeat_is_answered_after_the_companys_tool_has_moved(world, api):
    key = uuid4()
    first = api.invite(PHONE, key=key, **FIELDS)
    api.patch(COMPANY, nextUrl="https://new.example.test")

    reordered = FIELDS | {"metadata": dict(reversed(FIELDS["metadata"].items()))}
    with world.unchanged():
        again = api.invite(PHONE, key=key, **reordered)
    assert (again.status_code, again.json) == (201, first.json)


@pytest.mark.slow
def test_the_companys_notes_pass_to_the_member_and_never_to_the_person(world, agency, api):
    anna = world.user(PHONE, "Анна")
    notes = {"metadata": FIELDS["metadata"], "externalId": "трудный-7"}
    invitation_id = api.invite(PHONE, message="Ждём", **notes).json["invitationId"]
    hers, browser = world.api(anna, agency), world.browser(anna)

    def all_that_she_sees():
        pages = [browser.get(path).response.text for path in (f"/i/{invitation_id}", "/me")]
        answers = [hers.get(path).json for path in ("/me", "/me/agent-invitations")]
        return str([pages, answers, world.sms(PHONE)])

    before = all_that_she_sees()
    seen = before + str(hers.accept(invitation_id).json) + all_that_she_sees()

    assert "Ждём" in before
    assert "трудный" not in seen
    assert api.get(f"{MEMBERS}/{anna.id}").json.items() >= notes.items()
    assert "трудный" not in str(api.get(FEED).json)


def test_a_further_invitation_replaces_only_the_notes_that_it_has(world, agency, api):
    anna = world.user(PHONE)
    for fields in (
        {"externalId": "7", "metadata": {"desk": "12"}},
        {"metadata": {"floor": "2"}, "targetRoleId": agency.manager_role_id},
    ):
        world.api(anna).accept(world.invite(agency, PHONE, **fields))

    member = api.get(f"{MEMBERS}/{anna.id}").json
    assert (member["externalId"], member["metadata"]) == ("7", {"floor": "2"})
