import json
import re
from uuid import uuid4

import pytest

from portal.companies.locks import Lock, get_company
from portal.invitations.inviting import creating
from portal.retention.company_closing import close
from tests.support.api import INVITATIONS, problem
from tests.support.live import LiveApi, live_server
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import ROLES

PHONE = "+79123456789"
MEBIBYTE = 1024 * 1024
TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
TRACEPARENT = f"00-{TRACE_ID}-00f067aa0ba902b7-01"


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def invite_body(size):
    return json.dumps({"phoneNumber": PHONE}).encode().ljust(size)


def test_the_agreed_refusals_have_their_exact_russian_messages(world, agency, api):
    suspended, developer = world.company(), world.company(type="Developer")
    world.suspend(suspended)
    world.invite(agency, PHONE)
    platform_role_id = world.role(None)

    with world.unchanged():
        responses = [
            api.invite(PHONE),
            api.invite(PHONE, targetRoleId=uuid4()),
            api.invite(PHONE, targetRoleId=developer.manager_role_id),
            api.invite(PHONE, targetRoleId=platform_role_id),
            world.owner_api(developer).invite(PHONE),
            world.owner_api(suspended).invite(PHONE),
            world.api(developer.owner, agency).invite(PHONE),
        ]

    assert [(*problem(response), response.json["title"]) for response in responses] == [
        (409, "IDENTITY_INVITATION_DUPLICATE", "Приглашение уже отправлено"),
        (400, "IDENTITY_ROLE_NOT_FOUND", "Роль не найдена"),
        (409, "IDENTITY_ASSIGNMENT_COMPANY_MISMATCH", "Роль принадлежит другой компании"),
        (403, "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN", "Роль недоступна для назначения"),
        (400, "IDENTITY_USER_TYPE_COMPANY_MISMATCH", "Приглашение агентов недоступно"),
        (409, "IDENTITY_COMPANY_SUSPENDED", "Компания заблокирована"),
        (403, "FORBIDDEN", "Недостаточно прав"),
    ]


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("", "ru"),
        ("*", "ru"),
        ("de", "ru"),
        ("en;q=0", "ru"),
        (";;q=x,", "ru"),
        ("ru-RU,ru;q=0.9,en;q=0.8", "ru"),
        ("ru-RU,en;q=0.8", "ru"),
        ("en", "en"),
        ("EN-gb", "en"),
        ("de,en;q=0.5", "en"),
        ("ru;q=0.5,en-US", "en"),
    ],
)
def test_messages_are_russian_unless_english_is_preferred(world, header, language):
    response = world.api().post("/auth/codes", {}, headers={"Accept-Language": header})

    for message in response.json["title"], response.json["errors"][0]["message"]:
        assert message.isascii() == (language == "en")


def test_a_list_of_choices_has_no_english_in_it(api):
    (error,) = api.get(INVITATIONS, status="Lost").json["errors"]
    assert error["message"].endswith("'Expired', 'Revoked'")


@pytest.mark.parametrize("path", ["/api", "/api/", "/api/v2/me", "/api/v1/me/", "/api/v1/nothing"])
def test_an_unknown_route_is_a_problem_document(world, path):
    assert problem(world.app.test_client().get(path)) == (404, "NOT_FOUND")


def test_a_wrong_method_is_a_problem_document_that_names_the_right_ones(api):
    response = api.call("DELETE", INVITATIONS)

    assert problem(response) == (405, "METHOD_NOT_ALLOWED")
    assert {"GET", "POST"} <= set(response.allow)


def test_a_body_over_one_mebibyte_is_too_large(world, api):
    def post(path, size):
        return api.post(path, data=invite_body(size), content_type="application/json", key=uuid4())

    with world.unchanged():
        assert problem(post(INVITATIONS, MEBIBYTE + 1)) == (413, "PAYLOAD_TOO_LARGE")
        assert problem(post("/auth/codes", MEBIBYTE + 1)) == (413, "PAYLOAD_TOO_LARGE")
    assert post(INVITATIONS, MEBIBYTE).status_code == 201


def test_a_chunked_body_over_the_limit_is_refused_and_not_cut_short(world, agency):
    with live_server(world.app) as url:
        api = LiveApi(url, world.token(agency.owner, agency))
        with world.unchanged():
            response = api.post(INVITATIONS, chunks=[invite_body(MEBIBYTE + 1)], key=uuid4())
        assert problem(response) == (413, "PAYLOAD_TOO_LARGE")
        assert api.post(INVITATIONS, chunks=[invite_body(1000)], key=uuid4()).status_code == 201


@pytest.mark.slow
def test_a_crash_is_a_problem_document_that_gives_nothing_away(world, api, monkeypatch):
    def crash(*_):
        raise RuntimeError("secret detail")

    monkeypatch.setattr(creating, "changes_of", crash)
    with world.unchanged():
        response = api.invite(PHONE)

    assert problem(response) == (500, "INTERNAL_ERROR")
    assert "secret" not in response.text


def test_the_callers_trace_reaches_problems_and_events(world, api):
    def invite():
        headers = {"traceparent": TRACEPARENT}
        return api.post(INVITATIONS, {"phoneNumber": PHONE}, key=uuid4(), headers=headers)

    (event,) = world.events(invite().json["invitationId"])
    assert event.traceparent == TRACEPARENT
    assert invite().json["traceId"] == TRACE_ID

    (untraced,) = world.events(api.invite(world.phone()).json["invitationId"])
    assert untraced.traceparent is None


@pytest.mark.parametrize(
    "header",
    ["", "nonsense", f"00-{'0' * 32}-00f067aa0ba902b7-01", f"00-{TRACE_ID}-{'0' * 16}-01"],
)
def test_without_a_valid_traceparent_each_request_starts_a_trace(world, header):
    first, second = (
        world.api().call("GET", "/me", headers={"traceparent": header}).json["traceId"]
        for _ in range(2)
    )
    assert re.fullmatch("[0-9a-f]{32}", first)
    assert first != second


def test_a_narrower_refusal_keeps_the_agreed_title_and_says_the_rest_in_detail(world, agency, api):
    closed, invitee = world.company(), world.user()
    with world.transaction():
        close(get_company(closed.id, Lock.EXCLUSIVE), None)
    operator = world.api(world.operator())

    answers = [
        api.call("DELETE", f"{ROLES}/{AGENT_ROLE_ID}"),
        world.api(invitee).get("/platform/companies"),
        operator.call("PATCH", f"/platform/companies/{closed.id}", {"status": "Active"}),
    ]

    assert [(each.json["title"], each.json["detail"]) for each in answers] == [
        ("Недостаточно прав", "Системную роль изменить нельзя"),
        ("Недостаточно прав", "Это только для операторов портала"),
        ("Компания заблокирована", "Компания закрыта"),
    ]
