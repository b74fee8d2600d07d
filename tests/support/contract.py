"""Holds every API answer that any test gets against the OpenAPI document."""

from functools import cache

import jsonschema_rs
from pydantic.alias_generators import to_camel
from werkzeug.exceptions import HTTPException

from portal.api.openapi.document import openapi_document


@cache
def document_of(app):
    with app.app_context():
        return openapi_document(app)


def validator(schema, document):
    whole = schema | {"components": document["components"]}
    return jsonschema_rs.Draft202012Validator(whole, validate_formats=True)


def check_against_contract(app, response):
    request = response.request
    try:
        endpoint, _ = app.url_map.bind("").match(request.path, request.method)
    except HTTPException:
        return
    is_described = endpoint.startswith("api.") and not endpoint.startswith("api.reference.")
    if is_described and request.method not in {"HEAD", "OPTIONS"} and response.status_code != 500:
        check = _validator_for(app, endpoint, str(response.status_code), response.mimetype)
        if check:
            check.validate(response.json)


@cache
def _validator_for(app, endpoint, status, mimetype):
    document = document_of(app)
    operation_id = to_camel(endpoint.removeprefix("api.").replace(".", "_"))
    operations = [o for methods in document["paths"].values() for o in methods.values()]
    (responses,) = [o["responses"] for o in operations if o["operationId"] == operation_id]
    assert status in responses, f"the description of {endpoint} has no {status}"
    content = responses[status].get("content")
    return content and validator(content[mimetype]["schema"], document)
