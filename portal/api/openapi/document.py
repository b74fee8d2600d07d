"""Builds the OpenAPI 3.1 document from the routes' descriptions."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from http import HTTPStatus
from typing import NamedTuple

from flask import Flask
from flask_babel import force_locale
from pydantic.alias_generators import to_camel

from portal import __version__
from portal.api.documents import FeedDocument, FeedItem
from portal.api.openapi.described import DESCRIPTIONS, Description, Key
from portal.api.openapi.fields import meaning_of
from portal.api.openapi.schemas import Json, Schemas
from portal.api.opened_to import OpenedTo, who_may_call
from portal.api.problems import PROBLEM_JSON, NoSuchRoute, Problem, TooLarge, problem_type
from portal.core.db.idempotency import KEY_HEADER, KeyReused
from portal.core.errors import (
    ConcurrencyConflict,
    Forbidden,
    InvalidInput,
    RateLimited,
    Refusal,
    Unauthorized,
    Unavailable,
)
from portal.integrations.catalogue import ALL_EVENTS, COMPANY_EVENTS
from portal.integrations.webhooks.sending import WebhookBody

_PATH_PARAMETER = re.compile(r"<id:(\w+)>")
_JSON = "application/json"
_TEXT = {"type": "string"}
_UUID = {"type": "string", "format": "uuid"}
# With `format: uuid`, generated clients put an object where a header needs text.
_UUID_AS_TEXT = _TEXT | {"pattern": "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"}
_SCHEMAS = "#/components/schemas"
_INTRODUCTION = (
    "Send `Authorization: Bearer` with an API key from the Integrations page, or with a JWT. "
    "Routes under `/companies/my` act in that key's or token's company, and need the permission "
    "`identity.users.manage` there. Requests may also use PascalCase, and a null field counts as "
    "absent. Times are RFC 3339 in UTC. Every failure is an RFC 9457 problem with a stable `code`."
)


class _Route(NamedTuple):
    path: str
    method: str
    endpoint: str
    description: Description
    details: str
    opened_to: OpenedTo


def openapi_document(app: Flask) -> Json:
    routes = list(_routes(app))
    described = [route.description for route in routes]
    models = [model for d in described for model in (d.gives, d.body, d.query) if model]
    models += [Problem, WebhookBody, *ALL_EVENTS.values()]
    schemas = Schemas(dict.fromkeys(models), _SCHEMAS)
    _type_the_feed(schemas)

    paths: dict[str, Json] = defaultdict(dict)
    with force_locale("en"):
        for route in routes:
            path = _PATH_PARAMETER.sub(lambda found: f"{{{to_camel(found[1])}}}", route.path)
            paths[path][route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Agent portal API",
            "version": __version__,
            "description": _INTRODUCTION,
        },
        "paths": paths,
        "webhooks": {name: {"post": _webhook(name, schemas)} for name in COMPANY_EVENTS},
        "components": {
            "schemas": schemas.by_name,
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
                "apiKey": _key_scheme("Acts as a member. Begins `apk_`."),
                "companyKey": _key_scheme("A company's, with the scope named. Begins `apk_`."),
                "operatorKey": _key_scheme("Begins `opk_`."),
            },
        },
    }


def _type_the_feed(schemas: Schemas) -> None:
    """Gives each type of event a feed item of its own, so that a generated client types `data`."""
    untyped, mapping = schemas.by_name.pop(FeedItem.__name__), {}
    for event_type, payload in ALL_EVENTS.items():
        name, fields = f"{payload.__name__}Item", untyped["properties"]
        own = {
            "type": fields["type"] | {"const": event_type, "examples": [event_type]},
            "data": schemas.reference(payload) | {"description": fields["data"]["description"]},
        }
        schemas.by_name[name] = untyped | {"title": name, "properties": fields | own}
        mapping[event_type] = f"{_SCHEMAS}/{name}"
    schemas.by_name[FeedDocument.__name__]["properties"]["items"]["items"] = {
        "oneOf": [{"$ref": reference} for reference in mapping.values()],
        "discriminator": {"propertyName": "type", "mapping": mapping},
    }


def _key_scheme(description: str) -> Json:
    return {"type": "http", "scheme": "bearer", "description": description}


def _routes(app: Flask) -> Iterator[_Route]:
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        if view in DESCRIPTIONS:
            details = " ".join((inspect.getdoc(view) or "").split())
            for method in (rule.methods or set()) - {"HEAD", "OPTIONS"}:
                yield _Route(
                    rule.rule,
                    method,
                    rule.endpoint,
                    DESCRIPTIONS[view],
                    details,
                    who_may_call(view),
                )


def _operation(route: _Route, schemas: Schemas) -> Json:
    description = route.description
    _, section, name = route.endpoint.split(".")
    schemes = ["token", "apiKey"] if route.opened_to.member_key else ["token"]
    schemes += ["operatorKey"] if route.opened_to.operator_key else []
    schemes = ["operatorKey"] if route.opened_to.sync_key else schemes
    security: list[Json] = [{scheme: []} for scheme in schemes]
    security += [{"companyKey": [s]} for s in route.opened_to.scopes]
    statuses = [description.status, *[201] * description.or_creates]
    operation: Json = {
        "operationId": to_camel(f"{section}_{name}"),
        "tags": [section],
        "summary": description.summary,
        "description": route.details,
        "security": [] if route.opened_to.anyone else security,
        "parameters": list(_parameters(route, schemas)),
        "responses": {str(status): _success(status, description, schemas) for status in statuses}
        | _failures(route, schemas),
    }
    if description.body:
        content = _content(schemas.reference(description.body), schemas)
        is_required = any(field.is_required() for field in description.body.model_fields.values())
        operation["requestBody"] = {
            "required": is_required or route.method != "POST",
            "content": content,
        }
    if description.takes_file:
        file = {"type": "string", "format": "binary", "description": "Up to 5 MiB."}
        form = {"type": "object", "properties": {"file": file}, "required": ["file"]}
        content = {"multipart/form-data": {"schema": form}}
        operation["requestBody"] = {"required": True, "content": content}
    return operation


def _parameters(route: _Route, schemas: Schemas) -> Iterator[Json]:
    for name in map(to_camel, _PATH_PARAMETER.findall(route.path)):
        description, example = meaning_of(name, "Path")
        yield _parameter(name, "path", _UUID | {"examples": [example]}, description, required=True)
    if key := route.description.key:
        description = "A new UUID for each action. A repeat returns the first answer."
        yield _parameter(
            KEY_HEADER, "header", _UUID_AS_TEXT, description, required=key is Key.REQUIRED
        )
    if query := route.description.query:
        for name, field in schemas.resolve(schemas.reference(query))["properties"].items():
            not_null = field.get("anyOf", [field])[0]
            yield _parameter(name, "query", not_null, field["description"], required=False)


def _parameter(name: str, place: str, schema: Json, description: str, *, required: bool) -> Json:
    return {
        "name": name,
        "in": place,
        "required": required,
        "description": description,
        "schema": schema,
    }


def _success(status: int, description: Description, schemas: Schemas) -> Json:
    response: Json = {"description": HTTPStatus(status).phrase}
    if description.gives:
        response["content"] = _content(schemas.reference(description.gives), schemas)
    if description.gives_location:
        location = {"required": True, "description": "Where to read it.", "schema": _TEXT}
        response["headers"] = {"Location": location}
    return response


def _content(schema: Json, schemas: Schemas) -> Json:
    return {_JSON: {"schema": schema, "example": schemas.example(schema)}}


def _failures(route: _Route, schemas: Schemas) -> Json:
    by_status: dict[int, dict[str, type[Refusal]]] = defaultdict(dict)
    for refusal in _refusals(route):
        by_status[refusal.status].setdefault(refusal.code, refusal)
    responses = {}
    for status, refusals in sorted(by_status.items()):
        schema = schemas.reference(Problem) | {"properties": {"code": {"enum": list(refusals)}}}
        examples = {code: {"value": _problem(refusal)} for code, refusal in refusals.items()}
        response = responses[str(status)] = {
            "description": HTTPStatus(status).phrase,
            "content": {PROBLEM_JSON: {"schema": schema, "examples": examples}},
        }
        if status in {RateLimited.status, Unavailable.status}:
            seconds = {"required": True, "description": "Seconds.", "schema": {"type": "integer"}}
            response["headers"] = {"Retry-After": seconds}
    return responses


def _refusals(route: _Route) -> Iterator[type[Refusal]]:
    description = route.description
    yield from description.refusals
    if description.body or description.query or description.takes_file or description.key:
        yield InvalidInput
    if description.key:
        yield KeyReused
    if not route.opened_to.anyone:
        yield from (Unauthorized, Forbidden)
    if _PATH_PARAMETER.search(route.path):
        yield NoSuchRoute  # an id that is empty, or has a slash in it
    if route.method != "GET":
        yield from (TooLarge, ConcurrencyConflict)
    yield Unavailable


def _problem(refusal: type[Refusal]) -> Json:
    return {
        "type": problem_type(refusal.code),
        "title": refusal.message % defaultdict(lambda: "1 min"),
        "status": refusal.status,
        "code": refusal.code,
        "traceId": meaning_of("traceId").example,
    }


def _webhook(event_type: str, schemas: Schemas) -> Json:
    payload = ALL_EVENTS[event_type]
    data = schemas.reference(payload)
    schema = schemas.reference(WebhookBody)
    example = schemas.example(schema) | {"type": event_type, "data": schemas.example(data)}
    schema = schema | {"properties": {"type": {"const": event_type}, "data": data}}
    headers = {
        "webhook-id": "The event's id, the same on a retry.",
        "webhook-timestamp": "Of this attempt, in Unix seconds.",
        "webhook-signature": "Check it with a Standard Webhooks library.",
    }
    return {
        "summary": inspect.getdoc(payload),
        "parameters": [
            _parameter(n, "header", _TEXT, d, required=True) for n, d in headers.items()
        ],
        "requestBody": {
            "required": True,
            "content": {_JSON: {"schema": schema, "example": example}},
        },
        "responses": {
            "2XX": {"description": "Delivered. Anything else is tried again for three days."},
            "410": {"description": "Turns the webhook off."},
        },
    }
