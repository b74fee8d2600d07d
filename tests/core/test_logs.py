import json
import logging
from uuid import uuid4

import pytest

from portal.companies.members import admitting
from portal.core.telemetry.logs import mask_phones
from tests.support.api import INVITATIONS
from tests.support.logs import captured_logs

PHONE = "+79123456789"
TRACE_ID = "12345678901234567890123456789012"


def lines(logs, event):
    every = [json.loads(line) for line in logs.getvalue().splitlines()]
    return [line for line in every if line["event"] == event]


def test_an_invite_is_logged_as_json_with_its_ids_and_the_masked_phone(world, agency):
    headers = {"traceparent": f"00-{TRACE_ID}-00f067aa0ba902b7-01"}
    with captured_logs() as logs:
        response = world.owner_api(agency).post(
            INVITATIONS, {"phoneNumber": PHONE}, key=uuid4(), headers=headers
        )

    (line,) = lines(logs, "invitation.changed")
    assert line.pop("timestamp").endswith("Z")
    assert line == {
        "event": "invitation.changed",
        "level": "info",
        "status": "Pending",
        "invitation_id": response.json["invitationId"],
        "company_id": str(agency.id),
        "actor_id": str(agency.owner.id),
        "phone": "+7***6789",
        "trace_id": TRACE_ID,
    }


def test_a_whole_journey_logs_no_phone_code_or_token(world, agency):
    with captured_logs() as logs:
        world.owner_api(agency).invite(PHONE)
        world.owner_api(agency).get(INVITATIONS, q=PHONE)
        world.api().post("/auth/codes", {"phoneNumber": PHONE})
        world.work()
        code = world.last_code(PHONE)
        granted = world.api().post("/auth/tokens", {"phoneNumber": PHONE, "code": code})

    assert len(lines(logs, "sms.sent")) == 2
    for secret in PHONE[2:], f"#{code}", f'"{code}"', granted.json["accessToken"]:
        assert secret not in logs.getvalue()


def test_a_crash_is_logged_without_the_phone_and_its_rolled_back_change_is_not(
    world, agency, monkeypatch
):
    def crash(*_, **__):
        raise RuntimeError(f"Key (phone_number)=({PHONE}) already exists")

    anna, invitation_id = world.user(PHONE), world.invite(agency, PHONE)
    monkeypatch.setattr(admitting, "record_access", crash)
    with captured_logs() as logs:
        response = world.api(anna).accept(invitation_id, key=str(uuid4()))

    (line,) = lines(logs, "request.failed")
    assert "RuntimeError: Key (phone_number)=(+7***6789)" in line["exception"]
    assert line["trace_id"] == response.json["traceId"]
    assert PHONE[2:] not in logs.getvalue()
    assert lines(logs, "invitation.changed") == []


def test_a_librarys_line_is_json_and_masked_too():
    with captured_logs() as logs:
        logging.getLogger("library").warning("cannot reach %s", PHONE)

    (line,) = lines(logs, "cannot reach +7***6789")
    assert (line["logger"], line["level"]) == ("library", "warning")


@pytest.mark.parametrize(
    "written",
    [
        "+79123456789",
        "+7 (912) 345-67-89",
        "79123456789",
        "+7\u00a0912\u00a0345\u201167\u201189",
        "+7 912 345 - 67 - 89",
    ],
)
def test_a_phone_is_masked_however_it_is_written(written):
    assert mask_phones(f"to {written}, twice") == "to +7***6789, twice"


@pytest.mark.parametrize(
    "text",
    ["12345678-1234-4234-8234-123456789012", TRACE_ID, "2026-01-02 03:04:05", "192.168.100.200"],
)
def test_ids_times_and_addresses_are_not_taken_for_phones(text):
    assert mask_phones(text) == text
