"""The `backup` and `restore` commands."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psycopg
from psycopg import sql
from sqlalchemy import make_url

from portal.cli.operating import application, print_json
from portal.core.backups import (
    KEY_MEMBER,
    BackupError,
    Manifest,
    key_check,
    note_backup,
    restore_backup,
    write_backup,
)
from portal.core.database import first_line
from portal.core.embedded import EmbeddedPostgres
from portal.core.installation import key_if_generated, replace_generated_key
from portal.core.logs import configure_logs
from portal.settings import Settings, load_settings


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Keep it only if it restores into a scratch database.")
def backup(file: Path, check: bool = False) -> None:
    """Copy the data, and the generated secret key, while the portal runs."""
    configure_logs("warning")
    given = load_settings()
    if not file.parent.is_dir():
        raise click.ClickException(f"there is no folder {file.parent}")
    if file.exists() and not file.is_file():
        raise click.ClickException(f"{file} is not an ordinary file")
    # Aside first, and private, so that a failure leaves the last backup as it was.
    with application(given) as settings, TemporaryDirectory(dir=file.parent) as aside:
        draft = Path(aside, file.name)
        draft.touch(0o600)
        with draft.open("wb") as output:
            manifest = write_backup(output, key_if_generated(settings))
            output.flush()
            os.fsync(output.fileno())
        if check:
            _try_restoring(draft, settings)
        draft.replace(file)
        note_backup(manifest)
    _print(manifest, file)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into an empty installation, on any supported PostgreSQL."""
    configure_logs("warning")
    given = load_settings()
    was_running = not given.database_url and EmbeddedPostgres(given.data_dir).is_running()
    with application(given), file.open("rb") as source:
        manifest, its_key = restore_backup(source)
        is_other_key = manifest.key_check != key_check()
    if is_other_key and its_key and not given.secret_key:
        replace_generated_key(given, its_key)
        if was_running:
            _warn("restart the portal, so that it takes the backup's secret key.")
    elif is_other_key:  # and no file is written: the data folder may be another installation's
        wanted = f"what `unzip -p {file} {KEY_MEMBER}` prints" if its_key else "the one it had"
        _warn(
            "the backup was made under another secret key. To keep sessions, tokens "
            f"and webhook secrets, set PORTAL_SECRET_KEY to {wanted}."
        )
    _print(manifest, file)


def _try_restoring(file: Path, settings: Settings) -> None:
    """On the same server, so its user needs CREATEDB and its disk room for a second copy."""
    own = make_url(settings.database_url)
    name = f"{(own.database or 'portal')[:40]}_restore_check"
    url = own.set(database=name).render_as_string(hide_password=False)
    drop = sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(sql.Identifier(name))
    try:
        with (
            psycopg.connect(settings.database_url) as turn,
            psycopg.connect(settings.database_url, autocommit=True) as server,
        ):
            # Workers on two hosts both begin at midnight, and would drop each other's copy.
            turn.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [name])
            server.execute(drop)  # left by a check that was killed
            server.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
            try:
                scratch = settings.model_copy(update={"database_url": url})
                with application(scratch), file.open("rb") as source:
                    restore_backup(source)
            finally:
                server.execute(drop)
    except psycopg.Error as error:
        raise BackupError(f"the backup cannot be checked: {first_line(error)}") from None


def _warn(line: str) -> None:
    click.echo(f"Warning: {line}", err=True)


def _print(manifest: Manifest, file: Path) -> None:
    print_json(file=file, takenAt=manifest.taken_at, rows=sum(manifest.rows.values()))
