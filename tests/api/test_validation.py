import json
from datetime import timedelta
from uuid import uuid4

import pytest

from tests.support.api import INVITATIONS, problem

PHONE = "+79123456789"
JSON = "application/json"


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


@pytest.fixture
def faults(world, api):
    """Post an invitation that must be refused, and return the fields at fault."""

    def fields_at_fault(body=None, **options):
        with world.unchanged():
            response = api.post(INVITATIONS, body, **{"key": uuid4()} | options)
        assert problem(response) == (400, "ValidationError")
        assert all(error["message"] for error in response.json["errors"])
        return [error["field"] for error in response.json["errors"]]

    return fields_at_fault


def test_every_fault_is_listed_at_once(faults):
    body = {
        "phoneNumber": "12",
        "targetRoleId": "agent",
        "expiresInDays": 31,
        "inviteeName": "я" * 121,
        "externalId": 7,
        "colour": "red",
    }
    assert sorted(faults(body, key=None)) == sorted(["Idempotency-Key", *body])


@pytest.mark.parametrize("key", [None, "abc", '""', "1" * 31, "é" * 32])
def test_the_key_is_required_and_is_a_uuid(faults, key):
    assert faults({"phoneNumber": PHONE}, key=key) == ["Idempotency-Key"]


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("phoneNumber", [None, "", 79123456789, [PHONE], "+74951234567", f"{PHONE}\0", "9" * 5000]),
        ("expiresInDays", [0, 31, -1, 1.5, "14", True, 10**30, 1e308, []]),
        ("targetRoleId", ["", "agent", 1, {}]),
        ("inviteeName", [1, "a\0b", "я" * 121]),
        ("externalId", [1, "a\0b", "x" * 201]),
        ("companyId", [str(uuid4()), None]),
        ("expires_in_days", [3]),
    ],
)
def test_a_bad_value_or_unknown_field_is_named(faults, field, values):
    for value in values:
        assert faults({"phoneNumber": PHONE, field: value}) == [field], value


@pytest.mark.parametrize("days", [1, 30, 7.0])
def test_the_lifetime_is_any_whole_number_of_days_from_1_to_30(world, api, days):
    row = world.invitation(api.invite(PHONE, expiresInDays=days).json["invitationId"])
    assert row.expires_at - row.created_at == timedelta(days=days)


def test_pascal_case_is_read_too(world, agency, api):
    body = {"PhoneNumber": PHONE, "TargetRoleId": agency.manager_role_id, "ExpiresInDays": 3}
    row = world.invitation(api.post(INVITATIONS, body, key=uuid4()).json["invitationId"])

    assert (row.phone_number, row.target_role_id) == (PHONE, agency.manager_role_id)
    assert row.expires_at - row.created_at == timedelta(days=3)


def test_faults_are_named_in_camel_case_whatever_was_sent(faults):
    assert faults({"PhoneNumber": "12", "ExpiresInDays": 0}) == ["phoneNumber", "expiresInDays"]


def test_a_phone_in_both_spellings_is_refused_rather_than_guessed(faults):
    assert faults({"phoneNumber": PHONE, "PhoneNumber": "+79123456780"}) == ["phoneNumber"]


def test_null_means_the_default(api):
    nulls = dict.fromkeys(["targetRoleId", "expiresInDays", "inviteeName", "externalId"])
    assert api.invite(PHONE, **nulls).status_code == 201


@pytest.mark.parametrize(
    ("typed", "kept"), [(" Анна\n\u200b Иванова ", "Анна Иванова"), (" ", None)]
)
def test_a_name_is_kept_as_one_tidy_line(world, api, typed, kept):
    invitation_id = api.invite(PHONE, inviteeName=typed).json["invitationId"]
    assert world.invitation(invitation_id).invitee_name == kept


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"null",
        b"[]",
        b'"+79123456789"',
        b"\xff\xfe{}",
        b'{"phoneNumber": "+79123456789"} {}',
        b'{"phoneNumber": "+79123456789", "expiresInDays": NaN}',
        b'{"phoneNumber": "+79123456789", "inviteeName": "\\ud800"}',
        pytest.param(b"[" * 100_000, id="deep"),
        pytest.param(b'{"expiresInDays": ' + b"9" * 5000 + b"}", id="endless number"),
    ],
)
def test_what_is_no_json_object_is_a_fault_of_the_body(faults, body):
    assert faults(data=body, content_type=JSON) == ["body"]


def test_a_body_must_say_that_it_is_json(faults):
    assert faults(data=json.dumps({"phoneNumber": PHONE}), content_type="text/plain") == ["body"]


def test_the_byte_order_mark_that_windows_tools_write_is_ignored(api):
    body = json.dumps({"phoneNumber": PHONE}).encode("utf-8-sig")
    assert api.post(INVITATIONS, data=body, content_type=JSON, key=uuid4()).status_code == 201
