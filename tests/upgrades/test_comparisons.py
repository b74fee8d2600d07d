"""Each comparison finds the breaks that it is for, and lets additions pass."""

import shutil
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Literal

import click
import pytest
from flask import Flask
from pydantic import Field, create_model
from pydantic_settings import BaseSettings

from portal.core.resources import MIGRATIONS
from tests.upgrades import breaks, surface
from tests.upgrades.openapi import openapi_breaks

RELEASED = surface.released_surface()
GONE = object()


def edited(document, path, value):
    """`path` is keys with spaces between. The value may be GONE, or a function of the old one."""
    document = deepcopy(document)
    *parents, key = path.split()
    parent = reduce(getitem, parents, document)
    if value is GONE:
        del parent[key]
    else:
        parent[key] = value(parent[key]) if callable(value) else value
    return document


def assert_finds(found, expected):
    """Every line is about the one change. With nothing expected, there is no line."""
    found = list(found)
    assert bool(found) == bool(expected), found
    assert [line for line in found if expected not in line] == []


INVITATIONS = "paths /api/v1/companies/my/agent-invitations"
REVOKE = f"{INVITATIONS}/{{invitationId}}/revoke post"
CONFLICT = f"{INVITATIONS} post responses 409 content application/problem+json schema"
REQUEST = "components schemas InviteRequest"
ANSWER = "components schemas InvitationDocument"
EVENT = "pin.identity.company-invitation-changed.v1"
TEXT = {"type": "string"}
OFFICE = {"name": "office", "in": "query", "schema": TEXT}


def or_null(schema):
    return {"anyOf": [schema, {"type": "null"}]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("paths /api/v1/me", GONE, "GET /api/v1/me: is gone"),
        (f"{INVITATIONS} post", GONE, "POST /api/v1/companies/my/agent-invitations: is gone"),
        (f"{INVITATIONS} post operationId", "other", "no longer called invitationsInvite"),
        (f"{INVITATIONS} post security", [{"token": []}], "now needs token"),
        ("paths /api/v1/auth/codes post security", [{"token": []}], "now needs token"),
        (f"{INVITATIONS} post responses 409", GONE, "409: is gone"),
        (f"{INVITATIONS} post responses 201 headers", GONE, "Location: is gone"),
        (f"{INVITATIONS} post responses 201 content", GONE, "application/json: is gone"),
        (f"{CONFLICT} properties code enum", lambda codes: codes[1:], "/code: 'IDENTITY_"),
        (f"{ANSWER} properties link", GONE, "/link: is gone"),
        (f"{ANSWER} properties link", or_null, "/link: may now be null"),
        (f"{ANSWER} properties version", TEXT, "/version: "),
        (f"{ANSWER} properties createdAt", TEXT, "/createdAt: is no longer a date-time"),
        (f"{ANSWER} required", lambda names: names[:-1], "/source: may now be absent"),
        ("components schemas ItemRefused properties title", GONE, "items/*/title: is gone"),
        ("components schemas SmsStatus enum", lambda values: values[1:], "'Queued' is gone"),
        ("components schemas Scope enum", lambda values: values[1:], "read' is gone"),
        (f"{REQUEST} required", ["phoneNumber", "externalId"], "/externalId: is now required"),
        (f"{REQUEST} properties externalId", GONE, "/externalId: is gone"),
        (f"{REQUEST} properties externalId", TEXT, "/externalId: is no longer null"),
        (f"{REQUEST} properties expiresInDays maximum", 29, "maximum is now 29"),
        (f"{REQUEST} properties expiresInDays minimum", 2, "minimum is now 2"),
        (f"{REQUEST} properties expiresInDays default", 7, "the default is no longer 14"),
        (f"{REQUEST} properties phoneNumber pattern", "^7", "pattern is now ^7"),
        (f"{REQUEST} properties phoneNumber enum", ["7"], "now takes only ['7']"),
        (f"{INVITATIONS} get parameters", lambda old: old[1:], "query:limit: is gone"),
        (
            f"{INVITATIONS} get parameters",
            lambda old: [*old, OFFICE | {"required": True}],
            "query:office: is now required",
        ),
        (f"{REVOKE} requestBody", {"required": True}, "now needs a body"),
        (f"webhooks {EVENT}", GONE, f"{EVENT}: is gone"),
        (f"webhooks {EVENT} post parameters", lambda old: old[1:], "webhook-id: is gone"),
        ("components schemas WebhookBody properties timestamp", GONE, "/timestamp: is gone"),
        (f"{INVITATIONS} get parameters", lambda old: [*old, OFFICE], None),
        (f"{CONFLICT} properties code enum", lambda codes: [*codes, "NEW"], None),
        (f"{ANSWER} properties office", TEXT, None),
        (f"{ANSWER} properties inviteeName", TEXT, None),
        (f"{REQUEST} properties office", TEXT, None),
        (f"{REQUEST} properties phoneNumber", or_null, None),
        (f"{REQUEST} properties phoneNumber description", "Other words.", None),
        (f"{REQUEST} properties expiresInDays maximum", 90, None),
        ("components schemas Scope enum", GONE, None),
    ],
)
def test_openapi(path, value, expected):
    released = RELEASED["openapi"]
    assert_finds(openapi_breaks(released, edited(released, path, value)), expected)


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("", GONE, f"{EVENT}: is gone"),
        ("properties version", GONE, "/version: is gone"),
        ("properties phoneNumber", or_null, "/phoneNumber: may now be null"),
        ("properties office", TEXT, "/office: is new"),
        ("$defs Status enum", lambda values: values[1:], "'Pending' is gone"),
        ("$defs Status enum", lambda values: [*values, "Lost"], "/status: has values"),
        ("description", "Other words.", None),
    ],
)
def test_events(path, value, expected):
    released = RELEASED["events"]
    today = edited(released, f"{EVENT} {path}", value)
    assert_finds(breaks.event_breaks(released, today), expected)


def option(*names, **traits):
    return click.Option(names, **traits)


def commands(*parameters, name="send"):
    group = click.Group(commands=[click.Command(name, params=list(parameters))])
    return surface.describe_commands(group, "portal")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (commands(), commands(name="post"), "portal send: is gone"),
        (commands(option("--to")), commands(option("--phone")), "--to: is gone"),
        (commands(option("--to", "-t")), commands(option("--to")), "-t: is gone"),
        (commands(), commands(option("--to", required=True)), "--to: is now required"),
        (commands(), commands(click.Argument(["to"])), "argument 1: is now required"),
        (commands(option("-n", is_flag=True)), commands(option("-n", default=False)), "-n: "),
        (commands(option("-n", default=2)), commands(option("-n", default=3)), "no longer 2"),
        (commands(option("-n")), commands(option("-n", type=int)), "format is now Int"),
        (commands(option("-n", multiple=True)), commands(option("-n")), "onlyOnce"),
        (
            commands(option("-n", type=click.IntRange(1))),
            commands(option("-n", type=click.IntRange(2))),
            "minimum is now 2",
        ),
        (
            commands(option("--by", type=click.Choice(["sms", "call"]))),
            commands(option("--by", type=click.Choice(["sms"]))),
            "'call' is gone",
        ),
        (commands(option("--by", type=click.Choice(["sms"]))), commands(option("--by")), None),
        (commands(click.Argument(["to"])), commands(click.Argument(["phone"]), option("-n")), None),
    ],
)
def test_commands(old, new, expected):
    assert_finds(breaks.command_breaks(old, new), expected)


def settings(prefix="PORTAL_", **fields):
    model = create_model(
        "Sample", __base__=BaseSettings, __cls_kwargs__={"env_prefix": prefix}, **fields
    )
    return surface.describe_settings(model)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (settings(cap=(int, 1)), settings(limit=(int, 1)), "PORTAL_CAP: is gone"),
        (settings(cap=(int, 1)), settings("APP_", cap=(int, 1)), "PORTAL_CAP: is gone"),
        (settings(cap=(int, 1)), settings(cap=(int, 2)), "the default is no longer 1"),
        (settings(cap=(int, 1)), settings(cap=(int, Field(1, le=9))), "maximum is now 9"),
        (settings(cap=(float, 1)), settings(cap=(int, 1)), "is no longer number"),
        (settings(by=Literal["log", "off"]), settings(by=Literal["log"]), "'off' is gone"),
        (settings(), settings(cap=int), "PORTAL_CAP: is now required"),
        (settings(cap=(int, 1)), settings(cap=(float, 1), by=(str, "")), None),
    ],
)
def test_settings(old, new, expected):
    assert_finds(breaks.setting_breaks(old, new), expected)


@pytest.mark.parametrize(
    ("rule", "method", "expected"),
    [
        ("/<int:id>/all.<any(csv, xlsx):kind>", "GET", "GET /<int>/list."),
        ("/<int:id>/list.<any(csv, xlsx):kind>", "POST", "GET /<int>/list."),
        ("/<int:id>/list.<any(csv):kind>", "GET", "GET /<int>/list.xlsx: is gone"),
        ("/<int:company>/list.<any(csv, ods, xlsx):extension>", "GET", None),
    ],
)
def test_routes(rule, method, expected):
    def routes(rule, method):
        app = Flask(__name__)
        app.add_url_rule(rule, "export", methods=[method])
        return surface.describe_routes(app)

    released = routes("/<int:id>/list.<any(csv, xlsx):kind>", "GET")
    assert_finds(breaks.route_breaks(released, routes(rule, method)), expected)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda file: file.write_bytes(file.read_bytes() + b"\n"), "was edited"),
        (lambda file: file.unlink(), "is gone"),
        (lambda file: file.with_name("9999_later.py").touch(), None),
    ],
)
def test_migrations(tmp_path, change, expected):
    folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    released = surface.describe_migrations(folder)
    change(folder / "versions" / min(released))
    assert_finds(breaks.migration_breaks(released, surface.describe_migrations(folder)), expected)
