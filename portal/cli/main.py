"""The command group, and how any command fails: one line on standard error."""

import signal
import sys
from importlib import import_module
from typing import NoReturn

import click
import psycopg
from sqlalchemy.exc import DBAPIError, OperationalError

from portal import __version__
from portal.core.db.backups import BackupError
from portal.core.db.session import first_line
from portal.core.embedded import EmbeddedError
from portal.core.telemetry.logs import mask_phones
from portal.server.garbage_collection import spare_a_command_collections
from portal.settings import SettingsError

# Each module's commands. Only the one that is run is imported, which saves a second.
_MODULES = {
    "apps": ["apps"],
    "backups": ["backup", "restore", "apply-removals"],
    "check": ["check"],
    "companies": ["company", "role"],
    "database": ["migrate", "database-url", "status"],
    "importing": ["import"],
    "kafka": ["kafka"],
    "operators": ["operator"],
    "secret_key": ["secret-key"],
    "serve": ["serve", "demo", "worker"],
    "sms": ["sms"],
    "users": ["user", "token"],
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        found = vars(import_module(f"portal.cli.{_MODULE_OF[cmd_name]}")).values()
        return next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)


@click.group(cls=_LazyGroup)
@click.version_option(__version__)
def portal() -> None:
    """Agencies invite agents by phone number. Settings are PORTAL_* environment variables."""


def main() -> None:
    spare_a_command_collections()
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
