"""The `secret-key` commands."""

import click

from portal.cli.context import application, print_json, require_schema
from portal.console.secret_key import change_key, is_own_key
from portal.core.db import schema
from portal.core.db.key_check import key_check, stored_key_check
from portal.core.db.session import transaction
from portal.core.installation import (
    key_file,
    new_key,
    open_database,
    read_key,
    replace_generated_key,
)
from portal.core.telemetry.logs import configure_logs
from portal.settings import Settings, load_settings


@click.group("secret-key")
def secret_key() -> None:
    """Change the installation's secret key."""


@secret_key.command()
@click.option("--lost", is_flag=True, help="Generate one though the data folder lacks the old one.")
def change(lost: bool) -> None:
    """Move to PORTAL_SECRET_KEY or, if that is unset, to a newly generated key.

    Everyone is signed out, tokens end, apps get a new signing key and every webhook a new secret.
    Restart the portal afterwards.
    """
    configure_logs("warning")
    given = load_settings()
    key = given.secret_key or new_key()
    with open_database(given) as running:
        if not (given.secret_key or lost or _folder_has_own_key(running)):
            raise click.ClickException(
                f"{key_file(given)} does not hold this installation's key. If it runs with "
                "PORTAL_SECRET_KEY, give the new key there. If the key is lost, add --lost"
            )
        with application(running.model_copy(update={"secret_key": key})):
            require_schema(running)
            schema.migrate()  # `portal migrate` would refuse without the old key
            with transaction():
                if stored_key_check() == key_check():
                    raise click.ClickException(
                        "the installation already has this key: set PORTAL_SECRET_KEY to a new one"
                    )
                changed = change_key()
                if not given.secret_key:  # before the commit, so that a full disk changes nothing
                    replace_generated_key(given, key)
    print_json(**changed.as_json())


def _folder_has_own_key(running: Settings) -> bool:
    if not (key := read_key(running)):
        return False
    with application(running.model_copy(update={"secret_key": key})), transaction():
        return is_own_key()
