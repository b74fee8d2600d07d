"""The API's description. `tests.support.contract` holds every other test's answers against it."""

import json
import re
from pathlib import Path

import jsonschema_rs
import pytest
from schemathesis.specs.openapi.definitions import OPENAPI_31_VALIDATOR

from portal.api.openapi import document as openapi
from portal.api.openapi import schemas
from portal.api.openapi.fields import MEANINGS, meaning_of
from portal.integrations.catalogue import ALL_EVENTS, PUBLIC_EVENTS
from tests.support.api import api_routes
from tests.support.contract import validator
from tests.support.integrations import FEED, receiving
from tests.support.team import remove

DOCS = Path(__file__).parents[2] / "docs"

AGREED_ROUTES = """
    GET,POST C/agent-invitations            GET C/agent-invitations/{}
    POST C/agent-invitations/{}/revoke      POST C/agent-invitations/{}/resend
    POST C/agent-invitations/batch          POST C/agent-invitations/previews
    POST /me/agent-invitations/{}/accept    POST /me/agent-invitations/{}/decline
    GET /me/agent-invitations               GET /me
    DELETE /me/memberships/{}               GET C/events
    GET C/members                           DELETE C/members/{}
    PUT C/members/{}/roles                  GET,POST C/roles
    PUT,DELETE C/roles/{}                   POST /auth/codes
    POST /auth/tokens                       GET,PATCH C/members/{}
    GET,POST C/api-keys                     DELETE C/api-keys/{}
    GET,POST C/apps                         DELETE C/apps/{}
    GET,POST C/offices                      PUT,DELETE C/offices/{}
    GET,POST C/join-links                   DELETE C/join-links/{}
    GET C/join-requests                     POST C/join-requests/{}/approve
    POST C/join-requests/{}/reject
"""


@pytest.fixture
def document(world):
    return world.api().get("/openapi.json").json


def operations(document):
    return {
        (method.upper(), path): operation
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def objects_in(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from objects_in(child)


def test_the_document_is_valid_openapi_3_1(document):
    OPENAPI_31_VALIDATOR.validate(document)

    assert document["openapi"] == "3.1.0"
    ids = [operation["operationId"] for operation in operations(document).values()]
    assert len(set(ids)) == len(ids)
    for schema in document["components"]["schemas"].values():
        jsonschema_rs.meta.validate(schema)


def test_every_agreed_route_exists_and_is_described(document):
    agreed = {
        (method, "/api/v1" + path.replace("C/", "/companies/my/"))
        for methods, path in re.findall(r"(\S+) (\S+)", AGREED_ROUTES)
        for method in methods.split(",")
    }
    assert {(m, re.sub(r"{\w+}", "{}", path)) for m, path in operations(document)} >= agreed


def test_every_route_is_described_but_those_that_serve_the_description(world, document):
    routes = [r for r in api_routes(world.app) if not r.endpoint.startswith("api.reference.")]
    assert len(operations(document)) == len(routes)


@pytest.mark.slow
def test_every_example_fits_its_schema(document):
    pairs = []
    for node in objects_in(document):
        if isinstance(examples := node.get("examples"), list):
            pairs += [(node, example) for example in examples]
        elif examples:
            pairs += [(node["schema"], example["value"]) for example in examples.values()]
        elif "example" in node:
            pairs.append((node["schema"], node["example"]))

    assert len(pairs) > 200
    assert [pair for pair in pairs if not validator(pair[0], document).is_valid(pair[1])] == []


def test_the_example_requests_are_taken(world, agency, document):
    api, statuses = world.owner_api(agency), {}
    paths = "agent-invitations agent-invitations/batch roles api-keys apps offices join-links"
    for path in paths.split():
        operation = document["paths"][f"/api/v1/companies/my/{path}"]["post"]
        example = operation["requestBody"]["content"]["application/json"]["example"]
        statuses[path] = api.post(f"/companies/my/{path}", example, key="0" * 32).status_code

    assert list(statuses.values()) == [201, 200, 201, 201, 201, 201, 201]


def test_every_meaning_is_used(world, monkeypatch):
    used = set()

    def noting(field, schema=""):
        used.add(f"{schema}.{field}" if f"{schema}.{field}" in MEANINGS else field)
        return meaning_of(field, schema)

    for module in (openapi, schemas):
        monkeypatch.setattr(module, "meaning_of", noting)
    with world.app.app_context():
        openapi.openapi_document(world.app)

    assert MEANINGS.keys() - used == set()


@pytest.mark.slow
def test_the_reference_shows_every_route_and_loads_nothing_from_another_host(world, document):
    page = world.browser().get("/api/v1/docs")

    assert [path for _, path in operations(document) if path not in page.text] == []
    assert "Authorization: Bearer" in page.all("code")
    assert "default-src 'self'" in page.response.headers["Content-Security-Policy"]
    for target in {e.get("href") or e["src"] for e in page.html.select("[href], [src]")}:
        if target.startswith("#"):
            assert page.html.find(id=target[1:]), target
        else:
            assert re.match(r"/\w", target), target
            response = page.client.http.get(target, buffered=True)
            assert response.status_code == 200
            assert not re.search(r"@import|url\(.?(https?:)?//", response.text)


@pytest.mark.slow
def test_real_events_and_calls_fit_their_schemas(world, agency, document):
    api = world.owner_api(agency)
    with receiving(world, agency) as receiver:
        for status in ("Declined", "Revoked", "Expired"):
            world.ended_invitation(agency, world.user(), status)
        remove(api, world.member(agency, agency.manager_role_id))
        world.work()

    assert {message["type"] for message in receiver.taken} == PUBLIC_EVENTS.keys()
    for item in api.get(FEED).json["items"]:
        schema = world.api().get(f"/schemas/{item['type']}.json").json
        check = jsonschema_rs.validator_for(schema, validate_formats=True)
        check.validate(item["data"])
        assert not check.is_valid(item["data"] | {"another": 1})
        assert set(schema["required"]) == item["data"].keys()
    for request in receiver.server.requests:
        body = json.loads(request.body)
        content = document["webhooks"][body["type"]]["post"]["requestBody"]["content"]
        validator(content["application/json"]["schema"], document).validate(body)


def test_the_schemas_in_docs_are_the_ones_served(world):
    """After a change, save what /api/v1/schemas/<type>.json gives over the copy."""
    copies = {path.stem: json.loads(path.read_text()) for path in DOCS.glob("schemas/*")}

    assert copies == {name: world.api().get(f"/schemas/{name}.json").json for name in ALL_EVENTS}
