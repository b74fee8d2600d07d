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
from tests.support.paperwork import INN, ask, publish
from tests.support.platform import Platform
from tests.support.staff import staff_record

pytestmark = pytest.mark.slow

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
    *("[" * 190 + "]" * 190, "[" * 5000 + "]" * 5000, json.dumps("9" * 100_001)),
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
    needs_a_body: bool

    def send(self, **options):
        return self.api.call(self.method, self.path, **{"key": uuid4()} | options)

    def __repr__(self):
        return f"{self.method} {self.path}"


@pytest.fixture
def caller_of(world, agency):
    """Gives a client that the route lets in, so that the input is read."""
    world.operator(agency.owner.phone)
    owner, platform = world.owner_api(agency), Platform(world)
    return lambda route: platform if route.endpoint.startswith("api.sync.") else owner


@pytest.fixture
def targets(world, agency, caller_of):
    found = []
    ids = {"user_id": world.member(agency).id, "role_id": world.role(agency)}
    ids["company_id"] = world.company().id
    ids["office_id"] = office(world, agency, "Север")
    asking = world.company()  # one that asks for nothing reads no body in an accept
    ask(world.owner_api(asking), INN | {"required": False})
    ids["invitation_id"] = world.invite(asking, agency.owner.phone)
    asking = world.company()
    ask(world.owner_api(asking), INN | {"required": False})
    ids["record_id"] = staff_record(world, asking, agency.owner.phone)
    ids["document_id"] = publish(world.owner_api(agency))["documentId"]
    paths = document_of(world.app)["paths"].values()
    described = {o["operationId"]: o for methods in paths for o in methods.values()}
    for route in api_routes(world.app, **ids):
        operation = described.get(to_camel(route.endpoint[4:].replace(".", "_")), {})
        body = operation.get("requestBody", {})
        example = body.get("content", {}).get(JSON, {}).get("example")
        query = [p["name"] for p in operation.get("parameters", []) if p["in"] == "query"]
        found.append(
            Target(
                caller_of(route),
                route.method,
                route.path,
                example,
                query,
                body.get("required", False),
            )
        )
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
            for body in BODIES if target.needs_a_body else filter(None, BODIES):
                answer = target.send(data=body, content_type=JSON)
                assert problem(answer) == INVALID, (target, body[:20])


def test_only_a_yes_a_pause_and_its_end_may_leave_the_body_out(with_body):
    optional = [target for target in with_body if not target.needs_a_body]
    statuses = {target.path.rpartition("/")[2]: target.send().status_code for target in optional}
    assert statuses == dict.fromkeys(["accept", "confirm", "pause", "resume"], 200)


def test_a_company_that_asks_for_nothing_ignores_an_accepts_body_as_it_always_has(world, agency):
    for body in (b"{", b"null", b'{"note": 1}'):
        person = world.user()
        invitation_id = world.invite(agency, person.phone)
        answer = world.api(person).accept(invitation_id, data=body, content_type=JSON)
        assert answer.status_code == 200, body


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


@pytest.mark.parametrize(
    ("path", "table", "more_fields"),
    [
        ("/batch", "company_invitations", ["newPerson"]),
        (
            "/staff-records",
            "staff_records",
            ["targetRoleId", "officeId", "externalId", "email", "newPerson"],
        ),
    ],
)
def test_the_same_in_a_batch_refuses_the_item_or_the_batch(
    world, with_body, path, table, more_fields
):
    batches = [target for target in with_body if "items" in target.example]
    (batch,) = [target for target in batches if target.path.endswith(path)]
    (item,) = batch.example["items"]
    fields, before = [*item, *more_fields], world.count(table)
    assert len(batches) == 3  # the questions are below

    for bad in [*VALUES, *(with_value(item, field, value) for field in fields for value in VALUES)]:
        response = batch.send(data=f'{{"items": [{bad}]}}', content_type=JSON)
        assert response.json.get("items", [response.json])[0]["code"] == "ValidationError", bad[:99]
    assert world.count(table) == before


def test_the_same_in_a_question_or_an_answer_is_refused(world, with_body):
    def find(end):
        return next(target for target in with_body if target.path.endswith(end))

    fields = [*INN, "options"]
    with world.unchanged():
        for value in VALUES:
            items = [value, *(with_value(INN, field, value) for field in fields)]
            bodies = [("/questions", f'{{"items": [{item}]}}') for item in items]
            for end, body in [*bodies, ("/accept", f'{{"answers": {{"inn": {value}}}}}')]:
                assert problem(find(end).send(data=body, content_type=JSON)) == INVALID, body[:99]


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
def test_a_malformed_id_is_one_that_does_not_exist(world, caller_of, bad_id):
    placeholder = str(uuid4())
    names = ("invitation_id", "user_id", "role_id", "company_id", "event_type")
    names += ("office_id", "join_link_id", "join_request_id", "record_id")
    names += ("document_id", "receipt_id")
    routes = api_routes(world.app, **dict.fromkeys(names, placeholder))

    with world.unchanged():
        for route in (route for route in routes if placeholder in route.path):
            api, (_, method, path) = caller_of(route), route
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
