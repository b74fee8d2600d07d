"""Describes, as JSON, all that a program can be written against."""

import gzip
import hashlib
import json
import re

import click

from portal.api.openapi.document import openapi_document
from portal.api.openapi.schemas import event_schema
from portal.app import create_app
from portal.cli.main import portal as root_command
from portal.core.resources import MIGRATIONS
from portal.integrations.catalogue import PUBLIC_EVENTS
from portal.settings import Settings
from tests.upgrades.files import SURFACE


def describe_surface():
    settings = Settings(database_url="postgresql:///never-opened", secret_key="a key nothing uses")
    app = create_app(settings)
    with app.app_context():
        openapi = openapi_document(app)
    return {
        "openapi": openapi,
        "commands": describe_commands(root_command, "portal"),
        "settings": describe_settings(Settings),
        "routes": describe_routes(app),
        "demo_routes": describe_routes(create_app(settings, demo=True)),
        "events": {name: event_schema(payload) for name, payload in PUBLIC_EVENTS.items()},
        "migrations": describe_migrations(MIGRATIONS),
    }


def released_surface():
    return json.loads(gzip.decompress(SURFACE.read_bytes()))


def describe_commands(command, name):
    """Each as the schema of an object, so that flags are held to the rules of any other input."""
    arguments = [given for given in command.params if isinstance(given, click.Argument)]
    properties, required = {}, []
    for given in command.params:
        if given in arguments:
            spellings = [f"argument {arguments.index(given) + 1}"]
        else:
            spellings = given.opts + given.secondary_opts
        properties |= dict.fromkeys(spellings, _parameter_schema(given.to_info_dict()))
        if given.required:
            required.append(spellings[0])
    described = {name: {"type": "object", "properties": properties, "required": required}}
    for each in command.list_commands(None) if hasattr(command, "list_commands") else ():
        described |= describe_commands(command.get_command(None, each), f"{name} {each}")
    return described


def _parameter_schema(parameter):
    kind = parameter["type"]
    is_free_text = kind["param_type"] in {"String", "Choice"}
    schema = {
        "type": "boolean" if parameter.get("is_flag") else "string",
        "format": None if is_free_text else kind["param_type"].removesuffix("Range"),
        "enum": kind.get("choices") and list(kind["choices"]),
        "minimum": kind.get("min"),
        "maximum": kind.get("max"),
        "default": parameter["default"],
        "values": parameter["nargs"],
        "onlyOnce": not parameter["multiple"] or None,
        "caseSensitive": kind.get("case_sensitive") or None,
        "mustExist": kind.get("exists") or None,
    }
    return {keyword: value for keyword, value in schema.items() if value is not None}


def describe_settings(settings_class):
    schema, prefix = settings_class.model_json_schema(), settings_class.model_config["env_prefix"]
    return schema | {
        "properties": {(prefix + name).upper(): v for name, v in schema["properties"].items()},
        "required": [(prefix + name).upper() for name in schema.get("required", [])],
    }


def describe_routes(app):
    return sorted(
        f"{method} {address}"
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        for address in _addresses(rule.rule)
    )


def _addresses(rule):
    """One for each choice, and without the variables' names, which no caller sees."""
    if choice := re.search(r"<any\((.+?)\):\w+>", rule):
        rules = [rule.replace(choice[0], word.strip()) for word in choice[1].split(",")]
        return [address for each in rules for address in _addresses(each)]
    return [re.sub(r"<(?:(\w+):)?\w+>", lambda found: f"<{found[1] or 'string'}>", rule)]


def describe_migrations(folder):
    files = sorted(folder.glob("versions/*.py"))
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


if __name__ == "__main__":
    SURFACE.write_bytes(gzip.compress(json.dumps(describe_surface()).encode(), mtime=0))
