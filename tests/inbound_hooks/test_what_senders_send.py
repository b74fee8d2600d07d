import json

import pytest

from tests.support.api import INVITATIONS, problem
from tests.support.inbound_hooks import InboundHook

PHONE = "+79161234567"
ANNA = {"phone": PHONE, "name": "Анна", "id": "54"}
AS_A_FORM = "phone=%2B79161234567&name=%D0%90%D0%BD%D0%BD%D0%B0&id=54"
ROBOTS_OWN = {"document_id[2]": "DEAL_54", "auth[member_id]": "abc", "auth[domain]": "x"}


def invited(owner, answer):
    assert answer.status_code == 200, answer.json
    found = owner.get(f"{INVITATIONS}/{answer.json['invitationId']}").json
    return found["phoneNumber"], found["inviteeName"], found["externalId"]


@pytest.mark.parametrize(
    "options",
    [
        {"data": ANNA},
        {"data": ANNA, "content_type": "multipart/form-data"},
        {"data": AS_A_FORM},  # with no type
        {"data": json.dumps(ANNA), "content_type": "application/x-www-form-urlencoded"},
        {"data": "\ufeff" + json.dumps(ANNA), "content_type": "text/plain"},
        {"json": {"phone": 79161234567, "name": " Анна\x00", "id": 54, "tags": [{"a": None}]}},
        {"json": [{"phone": [PHONE], "name": "Анна", "id": 54}]},
        {"data": {"phone": "", "tel": PHONE, "name": "Анна", "id": "54"}},
        {"data": {"Phone": "+7 (916) 123-45-67", "Name": "Анна", "ID": "54", "tranid": "1:2"}},
        {"query_string": AS_A_FORM.replace("%2B", "+"), "data": ROBOTS_OWN},
    ],
)
def test_each_way_of_sending_gives_the_same_invitation(hook, owner, options):
    assert invited(owner, hook.post(**options)) == (PHONE, "Анна", "54")


def test_a_foreign_number_keeps_the_plus_that_a_query_lost(world, hook):
    hook.post(query_string="phone=+4915112345678")

    assert world.rows("SELECT phone_number FROM identity.inbound_calls") == [("+4915112345678",)]


def test_fields_name_what_the_sender_calls_them(world, agency, owner):
    hook = InboundHook(world, agency, fields={"phone": "contact.mobile", "id": "lead[0][id]"})
    sent = {"contact": {"mobile": PHONE}, "phone": world.phone(), "lead[0][id]": 7}

    assert invited(owner, hook.post(json=sent)) == (PHONE, None, "7")


def test_an_odd_name_or_email_loses_no_lead(hook, owner):
    answer = hook.post(data={"phone": PHONE, "name": "я" * 500, "email": "нет"})

    assert invited(owner, answer) == (PHONE, "я" * 120, None)


def test_the_email_is_kept_but_never_becomes_the_members_own(world, hook, owner):
    person = world.user(name="Анна")
    world.api(person).accept(hook.send(person.phone, email="Someone@Example.com"))

    member = owner.get(f"/companies/my/members/{person.id}").json
    assert (member["metadata"], member["email"]) == ({"email": "someone@example.com"}, None)


def test_tildas_test_passes_and_any_other_call_needs_a_phone(hook):
    assert hook.post(data={"test": "test"}).json == {"invitationId": None}

    for fields in ({}, {"name": "Анна"}, {"phone": "8 495 123-45-67"}):
        refused = hook.post(data=fields)
        assert (refused.status_code, refused.json["errors"][0]["field"]) == (400, "phone")
    assert hook.outcomes == ["Test", "NoPhone", "NoPhone", "Waiting"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"phone": ', 400),
        (json.dumps([ANNA, ANNA]), 400),
        ('{"a":' * 1000 + "1" + "}" * 1000, 400),
        ("&".join(f"f{n}=1" for n in range(201)), 400),
        ("name=%C0%ED%ED%E0&phone=89161234567", 400),  # Windows-1251
        ("x" * 200_000, 413),
    ],
    ids=["cut", "two", "deep", "wide", "not UTF-8", "long"],
)
def test_what_cannot_be_read_is_refused_and_invites_nobody(world, hook, body, status):
    assert problem(hook.post(data=body))[0] == status
    assert world.count("company_invitations") == 0
    assert hook.outcomes == (["Garbled"] if status == 400 else [])


def test_a_senders_credentials_are_not_kept(world, hook):
    hook.post(data=ANNA | ROBOTS_OWN | {"COOKIES": "a=b", "api_key": "k", "author": "Олег"})

    ((fields,),) = world.rows("SELECT fields FROM identity.inbound_calls")
    assert fields.keys() == {"phone", "name", "id", "document_id[2]", "author"}


def test_opening_the_address_invites_nobody(world, hook):
    assert world.app.test_client().get(hook.path, query_string=ANNA).status_code == 405
