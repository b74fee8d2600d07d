from datetime import datetime

import pytest

from portal.core import clock
from portal.invitations.links import short_id
from tests.support.api import INVITATIONS, problem
from tests.support.system_roles import AGENT_ROLE_ID

PHONE = "+79123456789"


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def ids(response):
    assert response.status_code == 200, response.text
    return [item["invitationId"] for item in response.json["items"]]


def test_an_invitation_reads_the_same_alone_and_in_the_list(world, agency, api):
    created = api.invite(PHONE, inviteeName="Анна", externalId="crm-1")
    row = world.invitation(created.json["invitationId"])

    document = api.get(created.location.removeprefix("/api/v1")).json

    assert api.get(INVITATIONS).json == {"items": [document], "nextCursor": None}
    assert datetime.fromisoformat(document.pop("createdAt")) == row.created_at
    assert document == {
        "invitationId": str(row.id),
        "companyId": str(agency.id),
        "phoneNumber": PHONE,
        "inviteeName": "Анна",
        "externalId": "crm-1",
        "targetRoleId": str(AGENT_ROLE_ID),
        "status": "Pending",
        "expiresAt": created.json["expiresAt"],
        "invitedByUserId": str(agency.owner.id),
        "acceptedByUserId": None,
        "version": 1,
        "link": f"http://portal.test/i/{short_id(row.id)}",
        "smsStatus": None,
        "message": None,
        "locale": None,
        "redirectUrl": None,
        "metadata": {},
        "sendSms": True,
        "newPerson": False,
        "officeId": None,
        "source": "Api",
    }


def test_another_companys_invitation_does_not_exist(world, api):
    theirs = world.invite(world.company(), PHONE)

    assert problem(api.get(f"{INVITATIONS}/{theirs}")) == (404, "IDENTITY_INVITATION_NOT_FOUND")
    assert ids(api.get(INVITATIONS)) == ids(api.get(INVITATIONS, q=PHONE)) == []


def test_pages_run_newest_first_and_new_rows_do_not_shift_them(world, agency, api):
    newest_first = [str(world.invite(agency)) for _ in range(4)][::-1]

    first = api.get(INVITATIONS, limit=2)
    world.invite(agency)
    second = api.get(INVITATIONS, limit=2, cursor=first.json["nextCursor"])

    assert (ids(first), ids(second)) == (newest_first[:2], newest_first[2:])
    assert second.json["nextCursor"] is None


def test_a_page_holds_fifty_and_loses_no_row_made_in_the_same_instant(
    world, agency, api, monkeypatch
):
    instant = clock.now()
    monkeypatch.setattr(clock, "now", lambda: instant)
    made = [str(world.invite(agency)) for _ in range(52)]

    first = api.get(INVITATIONS)
    second = api.get(INVITATIONS, cursor=first.json["nextCursor"])

    assert len(ids(first)) == 50
    assert sorted(ids(first) + ids(second)) == sorted(made)
    assert len(ids(api.get(INVITATIONS, limit=200))) == 52


def test_the_status_filter_finds_each_status(world, agency, api):
    made = {
        status: world.ended_invitation(agency, world.user(), status)
        for status in ("Accepted", "Declined", "Revoked", "Expired")
    }
    made["Pending"] = world.invite(agency)

    for status, invitation_id in made.items():
        assert ids(api.get(INVITATIONS, status=status)) == [str(invitation_id)]


def test_the_external_id_filter_is_exact_and_filters_combine(world, agency, api):
    wanted = world.invite(agency, externalId="crm-1")
    world.invite(agency, externalId="crm-10")

    assert ids(api.get(INVITATIONS, externalId="crm-1", status="", q="")) == [str(wanted)]
    assert ids(api.get(INVITATIONS, externalId="crm-1", status="Revoked")) == []


def test_search_takes_a_name_or_any_form_or_part_of_a_phone(world, agency, api):
    wanted = world.invite(agency, PHONE, inviteeName="Алёна Иванова")
    world.invite(agency, "+79160001122", inviteeName="Борис Петров")

    for query in (
        *("алена", "ИВАН", "Иванова Алёна", "Алёна 6789"),
        *(PHONE, "8 (912) 345-67-89", "9123456789", "8912", "+7 912", "(912) 345", "67-89"),
    ):
        assert ids(api.get(INVITATIONS, q=query)) == [str(wanted)], query
    for query in ("%", "_", "\\", "'", "Алёна Петров", "Алёна 1122", "+79123456780"):
        assert ids(api.get(INVITATIONS, q=query)) == [], query


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("limit", ["0", "201", "ten", "1.5"]),
        ("cursor", ["x", "я", "AAAA", "_" * 32]),
        ("status", ["Lost"]),
        ("q", ["a\0b", "я" * 201]),
        ("externalId", ["a\0b"]),
        ("page", ["2"]),
    ],
)
def test_a_bad_query_is_named(api, field, values):
    for value in values:
        response = api.get(INVITATIONS, **{field: value})
        assert problem(response) == (400, "ValidationError"), value
        assert [error["field"] for error in response.json["errors"]] == [field]
