"""However much is wrong with a request, the work and the answer stay small."""

from uuid import uuid4

import pytest
from pydantic import ValidationError

from portal.accounts.users import PhoneRequest
from portal.companies.roles.definitions import RoleRequest
from portal.core.errors import MAX_FAULTS
from portal.invitations.inviting.batches import BatchRequest
from portal.lists.drafts import ColumnsRequest
from portal.team.members import RolesRequest
from tests.support.api import COMPANY, INVITATIONS
from tests.support.team import MEMBERS

UNKNOWN = {f"k{number}": 0 for number in range(50_000)}
ENGLISH = {"Accept-Language": "en"}


def fields(response):
    return [fault["field"] for fault in response.json["errors"]]


def test_the_first_faults_are_listed_and_real_fields_come_first(world):
    response = world.api().post("/auth/codes", UNKNOWN | {"phoneNumber": "12"})
    assert fields(response) == ["phoneNumber", *(f"k{number}" for number in range(19))]


@pytest.mark.parametrize(
    ("request_type", "body", "faults"),
    [
        (PhoneRequest, UNKNOWN, MAX_FAULTS + 1),
        (PhoneRequest, dict.fromkeys(UNKNOWN), MAX_FAULTS + 1),
        (RoleRequest, {"name": "Наставник", "permissions": [0] * 50_000}, 1),
        (RolesRequest, {"roleIds": [0] * 50_000}, 1),
        (ColumnsRequest, {"nameColumns": ["x"] * 50_000}, 1),
        (BatchRequest, {"items": [0] * 50_000}, 1),
    ],
)
def test_the_rest_are_never_worked_out(request_type, body, faults):
    with pytest.raises(ValidationError) as error:
        request_type.model_validate(body)
    assert error.value.error_count() == faults


def test_a_long_list_is_told_its_own_limit(world, agency):
    api, many = world.owner_api(agency), [0] * 5000
    role = api.post(f"{COMPANY}/roles", {"name": "Наставник", "permissions": many}, headers=ENGLISH)
    path = f"{MEMBERS}/{agency.owner.id}/roles"
    roles = api.call("PUT", path, {"roleIds": many}, headers=ENGLISH)

    assert role.json["errors"] + roles.json["errors"] == [
        {"field": "permissions", "message": "Must have at most 1000 items"},
        {"field": "roleIds", "message": "Must have at most 100 items"},
    ]


def test_a_batch_item_gets_and_stores_one_short_line(world, agency):
    items = [UNKNOWN | {"phoneNumber": "+79123456789"}, {"phoneNumber": "+79031110001"}]
    api = world.owner_api(agency)
    response = api.post(f"{INVITATIONS}/batch", {"items": items}, key=uuid4(), headers=ENGLISH)

    refused, made = response.json["items"]
    assert refused["title"] == "".join(f"k{n}: Unknown or repeated field; " for n in range(5)) + "…"
    assert "invitationId" in made
    (record,) = world.rows("SELECT result FROM identity.idempotency_records")
    assert record.result == response.json


def test_a_long_key_is_cut(world):
    response = world.api().post("/auth/codes", {"phoneNumber": "+79123456789", "k" * 900_000: 0})
    assert fields(response) == ["k" * 100]


def test_a_query_string_has_the_same_cap(world, agency):
    response = world.owner_api(agency).get(MEMBERS, **{f"k{n}": "1" for n in range(5000)})
    assert fields(response) == [f"k{number}" for number in range(20)]
