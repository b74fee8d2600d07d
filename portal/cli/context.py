"""What every short command needs: an app, a current schema, and a way to answer."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from flask import Flask
from pydantic.alias_generators import to_snake
from sqlalchemy import make_url

from portal.backups.record import Record
from portal.companies.roles.system_ids import take_system_role_ids
from portal.console.secret_key import prepare_database, require_own_key
from portal.core.db import schema
from portal.core.db.backups import BackupError
from portal.core.db.session import db, transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.installation import last_served_url, open_installation
from portal.core.telemetry.logs import configure_logs
from portal.settings import Settings, SettingsError, load_settings
from portal.worker_app import create_worker_app

MakeApp = Callable[[Settings], Flask]


def _whole_app(settings: Settings) -> Flask:
    from portal.app import create_app  # the worker is spared the memory of the pages and the API

    return create_app(settings)


@contextmanager
def application(settings: Settings, make_app: MakeApp = _whole_app) -> Iterator[None]:
    """An app context over a database that is already running. It checks nothing."""
    with make_app(settings).app_context():
        try:
            yield
        except Refusal as refusal:
            raise click.ClickException(_in_one_line(refusal)) from None
        finally:
            db.engine.dispose()


@contextmanager
def installation(
    given: Settings, make_app: MakeApp = _whole_app, *, create: bool = False
) -> Iterator[Settings]:
    """An app context over an installation that exists, under its own secret key.

    Only a command that sets something up passes `create`. The whole app, which is the default,
    loads every model, as a restore needs.
    """
    with open_installation(given, create=create) as settings, application(settings, make_app):
        if not create:
            require_schema(settings)
        require_own_key()
        yield settings


@contextmanager
def operator_session(*, create: bool = False) -> Iterator[Settings]:
    """Loads neither the pages nor the API, which would double the time of a short command."""
    configure_logs("warning")
    given = load_settings()
    with_url = given.model_copy(update={"base_url": given.base_url or last_served_url(given)})
    with installation(with_url, create_worker_app, create=create) as settings:
        require_current_schema(may_migrate=not given.database_url)
        yield settings


@contextmanager
def operator_transaction(*, create: bool = False) -> Iterator[Settings]:
    with operator_session(create=create) as settings:
        record_removals(settings)  # a new record begins at the log's end, so before the change
        with transaction():
            yield settings
        record_removals(settings)


def record_removals(settings: Settings) -> None:
    """Brings the record of removals up to date, as no worker may be running. Failure only warns."""
    try:
        if settings.backup_dir and schema.is_migrated():
            Record.in_folder(settings.backup_dir).catch_up()
    except (OSError, BackupError) as error:
        warn(f"the record of removals cannot be kept: {error}")


def warn(line: str) -> None:
    click.echo(f"Warning: {line}", err=True)


def require_schema(settings: Settings) -> None:
    """Refuse a database that no release has set up."""
    with transaction():
        if schema.current_revision() is None:
            raise SettingsError(
                f"the database {make_url(settings.database_url).database} holds no installation: "
                "check PORTAL_DATABASE_URL, or run `portal migrate` to make one there"
            )


def require_current_schema(*, may_migrate: bool) -> None:
    """Migrates if it may, and otherwise refuses a schema that is behind."""
    if may_migrate:
        prepare_database()
    elif not schema.is_migrated():
        raise SettingsError("the database is not migrated: run `portal migrate`")
    else:
        take_system_role_ids()


def print_json(**fields: object) -> None:
    click.echo(json.dumps(fields, ensure_ascii=False, default=str))


def _in_one_line(refusal: Refusal) -> str:
    if isinstance(refusal, InvalidInput):
        return "; ".join(f"{_in_words(fault.field)}: {fault.message}" for fault in refusal.faults)
    return refusal.title


def _in_words(field: str) -> str:
    """A field's name in plain words, without an item's place as in `permissions.0`."""
    return to_snake(field.partition(".")[0]).replace("_", " ")
