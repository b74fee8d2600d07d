"""The command group, and how any command fails: one line on standard error."""

import signal
import sys
from typing import NoReturn

import click
import psycopg
from sqlalchemy.exc import DBAPIError, OperationalError

from portal import __version__
from portal.cli import (
    apps,
    backups,
    check,
    companies,
    database,
    importing,
    kafka,
    operators,
    secret_key,
    serve,
    sms,
    users,
)
from portal.core.db.backups import BackupError
from portal.core.db.session import first_line
from portal.core.embedded import EmbeddedError
from portal.core.telemetry.logs import mask_phones
from portal.settings import SettingsError


@click.group(
    commands=[
        serve.serve,
        serve.demo,
        serve.worker,
        importing.import_records,
        database.migrate,
        database.database_url,
        database.status,
        check.check,
        backups.backup,
        backups.restore,
        backups.apply_removals,
        secret_key.secret_key,
        companies.company,
        companies.role,
        operators.operator,
        users.user,
        users.token,
        apps.apps,
        sms.sms,
        kafka.kafka,
    ]
)
@click.version_option(__version__)
def portal() -> None:
    """Agencies invite agents by phone number. Settings are PORTAL_* environment variables."""


def main() -> None:
    # Unwind as on Ctrl-C, or an embedded server that we started would be left running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(portal(prog_name="portal", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted")
    except OperationalError as error:
        _fail(f"the database is out of reach: {mask_phones(str(error.orig))}")
    except psycopg.OperationalError as error:
        _fail(f"the database is out of reach: {first_line(error)}")
    except DBAPIError as error:
        _fail(f"the database refused: {mask_phones(first_line(error))}")
    except (SettingsError, BackupError, EmbeddedError, OSError) as error:
        _fail(str(error))


def _fail(message: str, exit_code: int = 1) -> NoReturn:
    click.echo(f"Error: {' '.join(message.split())}", err=True)
    sys.exit(exit_code)
