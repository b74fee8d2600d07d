"""Each kind of bad input, at every place where the description says that a route takes any."""

import base64
import io
import json
from typing import NamedTuple
from uuid import uuid4

import pytest
from pydantic.alias_generators import to_camel

from tests.support.api import api_routes, problem
from tests.support.contract import document_of
from tests.support.offices import office

INVALID = (400, "ValidationError")
JSON = "application/json"

BODIES = [
    *(b"", b"{", b'{"a": 1,}', b"null", b"[]", b'"text"', b"\xff\xfe{\0}\0", b'{"\xff": 1}'),
    *(b'{"\\u0000": 1}', b'{"\\ud800": 1}', b'{"\xed\xa0\x80": 1}', b"{}\0", b"9" * 100_000),
    *(b"[" * 100_000, b'{"a":' * 50_000 + b"1" + b"}" * 50_000),
]
# As JSON text, since Python will not write some of them.
VALUES = [
    *('"1\\u0000"', '"\\ud800"', '"a\\udfffb"', '["\\u0000"]', '{"\\u0000": "\\u0000"}', "NaN"),
    *("1e999", "-1e999", "1e308", str(2**63), str(-(2**64)), "9" * 4000, "9" * 5000),
    *("[" * 190 + "]" * 190, "[" * 5000 + "]" * 5000, json.dumps("9" * 100_000)),
]
QUERY_VALUES = ["%00", "a%00b", "9" * 5000]
ODD_QUERY_VALUES = ["%ff", "%ed%a0%80", "-1", "1e999", str(2**63), "%25_%5C", "%20"]
CURSORS = ["x", "%D1%8F", "AAAA"] + [
    base64.urlsafe_b64encode(raw).decode() for raw in (b"\xff" * 24, b"\x7f" * 24, b"\0" * 25)
]


class Target(NamedTuple):
    api: object
    method: str
    path: str
    example: dict | None
    query: list[str]

    def send(self, **options):
        return self.api.call(self.method, self.path, **{"key": uuid4()} | options)

    def __repr__(self):
        return f"{self.method} {self.path}"


@pytest.fixture
def targets(world, agency):
    world.operator(agency.owner.phone)
    api, found = world.owner_api(agency), []
    ids = {"user_id": world.member(agency).id, "role_id": world.role(agency)}
    ids["company_id"] = world.company().id
    ids["office_id"] = office(world, agency, "Север")
    paths = document_of(world.app)["paths"].values()
    described = {o["operationId"]: o for methods in paths for o in methods.values()}
    for route in api_routes(world.app, **ids):
        operation = described.get(to_camel(route.endpoint[4:].replace(".", "_")), {})
        body = operation.get("requestBody", {}).get("content", {}).get(JSON, {})
        query = [p["name"] for p in operation.get("parameters", []) if p["in"] == "query"]
        found.append(Target(api, route.method, route.path, body.get("example"), query))
    return found


@pytest.fixture
def with_body(targets):
    found = [target for target in targets if target.example]
    assert len(found) >= 7
    return found


def with_value(example, field, value):
    return json.dumps(example | {field: "?"}).replace('"?"', value)


def test_a_body_that_is_not_a_json_object_is_invalid(world, with_body):
    with world.unchanged():
        for target in with_body:
            for body in BODIES:
                assert problem(target.send(data=body, content_type=JSON)) == INVALID, body[:20]


def test_a_wrong_content_type_is_invalid(world, with_body):
    kinds = [None, "text/plain", "application/x-www-form-urlencoded", "multipart/form-data", ";=;"]
    with world.unchanged():
        for target in with_body:
            for kind in kinds:
                response = target.send(data=json.dumps(target.example), content_type=kind)
                assert problem(response) == INVALID, (target, kind)


def test_nul_surrogates_huge_numbers_and_depth_are_refused_in_every_field(world, with_body):
    with world.unchanged():
        for target in with_body:
            for field in target.example.keys() - {"items"}:
                for value in VALUES:
                    body = with_value(target.example, field, value)
                    status, _ = problem(target.send(data=body, content_type=JSON))
                    assert status == 400, (target, field, value[:20])


def test_the_same_in_a_batch_refuses_the_item_or_the_batch(world, with_body):
    (batch,) = [target for target in with_body if "items" in target.example]
    (item,) = batch.example["items"]
    invitations = world.count("company_invitations")

    for bad in [*VALUES, *(with_value(item, field, value) for field in item for value in VALUES)]:
        response = batch.send(data=f'{{"items": [{bad}]}}', content_type=JSON)
        assert response.json.get("items", [response.json])[0]["code"] == "ValidationError"
    assert world.count("company_invitations") == invitations


def test_a_route_that_takes_no_body_survives_one(targets):
    for target in targets:
        if not target.example:
            for body in BODIES:
                assert target.send(data=body, content_type=JSON).status_code < 500, target


def test_a_bad_query_value_or_a_forged_cursor_is_invalid(world, targets):
    fields = [(target, name) for target in targets for name in target.query]
    assert {"cursor", "after", "q", "keepSentInvitations"} < {name for _, name in fields}

    with world.unchanged():
        for target, name in fields:
            for value in QUERY_VALUES + (CURSORS if name == "cursor" else []):
                response = target.send(query_string=f"{name}={value}")
                assert problem(response) == INVALID, (target, name, value[:20])
            for value in ODD_QUERY_VALUES if name != "reason" else []:  # see the next test
                assert target.send(query_string=f"{name}={value}").status_code in {200, 400}
            assert problem(target.send(query_string="%00%ff=1")) == INVALID


def test_any_odd_text_will_do_as_the_reason_for_a_removal(world, agency):
    api = world.owner_api(agency)
    for value in ODD_QUERY_VALUES:
        path = f"/companies/my/members/{world.member(agency).id}"
        assert api.call("DELETE", path, query_string=f"reason={value}").status_code == 204, value


@pytest.mark.parametrize("bad_id", ["x", "%00", "%ff", "%ed%a0%80", "9" * 5000, "-" * 32], ids=len)
def test_a_malformed_id_is_one_that_does_not_exist(world, agency, bad_id):
    api, placeholder = world.owner_api(agency), str(uuid4())
    names = ("invitation_id", "user_id", "role_id", "company_id", "event_type")
    names += ("office_id", "join_link_id", "join_request_id")
    routes = api_routes(world.app, **dict.fromkeys(names, placeholder))

    with world.unchanged():
        for _, method, path in (route for route in routes if placeholder in route.path):
            unknown = api.call(method, path, {})
            assert problem(api.call(method, path.replace(placeholder, bad_id), {})) == problem(
                unknown
            )


def test_a_doubled_slash_is_a_problem_and_not_a_redirect(world, agency):
    response = world.owner_api(agency).get("/companies//my/roles")
    assert problem(response) == (404, "NOT_FOUND")


def test_a_malformed_header_breaks_no_route(targets):
    names = ("Idempotency-Key", "Accept-Language", "traceparent", "Cookie", "Content-Length")
    for target in targets:
        for value in ("\0", "\xff", "9" * 5000, '"', "-1"):
            response = target.api.call(
                target.method, target.path, headers=dict.fromkeys(names, value)
            )
            assert response.status_code < 500, (target, value[:20])


def test_a_broken_upload_is_invalid(targets):
    (preview,) = [target for target in targets if target.path.endswith("/previews")]
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="\xff\0"\r\n\r\n'
    for body in (b"", b"--b", b"--b\r\n\r\n\r\n--b--", head, head + b"\0\xff\r\n--b--"):
        response = preview.send(data=body, content_type="multipart/form-data; boundary=b")
        assert problem(response) == INVALID, body
    assert problem(preview.send(data={"file": (io.BytesIO(b"PK\3\4"), "a.xlsx")})) == INVALID
