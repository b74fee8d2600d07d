"""What every short command needs: an app, a current schema, and a way to answer."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from flask import Flask
from pydantic.alias_generators import to_snake

from portal.core import schema
from portal.core.database import db, transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.installation import last_served_url, open_installation
from portal.core.logs import configure_logs
from portal.settings import Settings, SettingsError, load_settings

MakeApp = Callable[[Settings], Flask]


def _whole_app(settings: Settings) -> Flask:
    from portal.app import create_app  # the worker is spared the memory of the pages and the API

    return create_app(settings)


@contextmanager
def application(settings: Settings) -> Iterator[Settings]:
    """An app context over the running database."""
    with context_of(_whole_app, settings) as complete:
        yield complete


@contextmanager
def context_of(make_app: MakeApp, settings: Settings) -> Iterator[Settings]:
    with open_installation(settings) as complete, make_app(complete).app_context():
        try:
            yield complete
        except Refusal as refusal:
            raise click.ClickException(_in_one_line(refusal)) from None
        finally:
            db.engine.dispose()


@contextmanager
def operator_session(make_app: MakeApp = _whole_app) -> Iterator[Settings]:
    configure_logs("warning")
    given = load_settings()
    base_url = given.base_url or last_served_url(given)
    with context_of(make_app, given.model_copy(update={"base_url": base_url})) as settings:
        require_current_schema(may_migrate=not given.database_url)
        yield settings


@contextmanager
def operator_transaction() -> Iterator[Settings]:
    with operator_session() as settings, transaction():
        yield settings


def require_current_schema(*, may_migrate: bool) -> None:
    """The embedded database is ours to upgrade. An outside one waits for the operator's word."""
    if may_migrate:
        schema.migrate()
    elif not schema.is_migrated():
        raise SettingsError("the database is not migrated: run `portal migrate`")


def print_json(**fields: object) -> None:
    click.echo(json.dumps(fields, ensure_ascii=False, default=str))


def _in_one_line(refusal: Refusal) -> str:
    if isinstance(refusal, InvalidInput):
        return "; ".join(f"{_in_words(fault.field)}: {fault.message}" for fault in refusal.faults)
    return refusal.title


def _in_words(field: str) -> str:
    """Without an item's place in a list, as in `permissions.0`."""
    return to_snake(field.partition(".")[0]).replace("_", " ")
