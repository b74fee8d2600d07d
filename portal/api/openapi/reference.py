"""Serves the OpenAPI document, the events' schemas, and a page rendered from them."""

import json
import re
from functools import cache
from typing import Any

from flask import Blueprint, Flask, abort, current_app, render_template
from flask.typing import ResponseReturnValue
from markupsafe import Markup, escape

from portal.api.openapi.document import openapi_document
from portal.api.openapi.schemas import Json, event_schema, name_in
from portal.api.opened_to import opened_to
from portal.integrations.catalogue import ALL_EVENTS

bp = Blueprint("reference", __name__)

_SECTIONS = {
    "invitations": "Invitations",
    "events": "Change feed",
    "team": "Members and roles",
    "staff": "Existing staff",
    "paperwork": "Documents, questions and erasure",
    "offices": "Offices",
    "joining": "Join links and requests",
    "company": "The company",
    "integrations": "Keys and apps",
    "webhooks": "Webhooks",
    "inbound_hooks": "Inbound hooks",
    "me": "The caller's own",
    "auth": "Signing in",
    "platform": "For the operator",
    "sync": "A platform's own records",
}


@bp.get("/openapi.json")
@opened_to(anyone=True)
def openapi() -> ResponseReturnValue:
    return _document()


@bp.get("/schemas/<event_type>.json")
@opened_to(anyone=True)
def schema(event_type: str) -> ResponseReturnValue:
    return event_schema(ALL_EVENTS.get(event_type) or abort(404))


@bp.get("/docs")
@opened_to(anyone=True)
def page() -> ResponseReturnValue:
    document = _document()
    schemas = document["components"]["schemas"]
    operations = [
        operation | {"method": method.upper(), "path": path}
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    return render_template(
        "api/reference.html",
        document=document,
        sections={
            title: [o for o in operations if tag in o["tags"]] for tag, title in _SECTIONS.items()
        },
        resolve=lambda schema: schemas[name_in(schema)] if "$ref" in schema else schema,
        name_in=name_in,
        prose=_prose,
        pretty=_pretty,
    )


def _document() -> Json:
    return _built_once(current_app._get_current_object())  # type: ignore[attr-defined]


@cache
def _built_once(app: Flask) -> Json:
    return openapi_document(app)


def _prose(text: str) -> Markup:
    """Renders a description as HTML. Backticks are its only Markdown."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
