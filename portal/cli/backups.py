"""The `backup` and `restore` commands."""

import os
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psycopg
from psycopg import sql
from psycopg.errors import InsufficientPrivilege, ReadOnlySqlTransaction
from sqlalchemy import make_url

from portal.backups.record import RECORD_NAME, Record
from portal.backups.restoring import Applied, apply_records, end_every_sign_in
from portal.cli.context import (
    application,
    installation,
    operator_transaction,
    print_json,
    record_removals,
    warn,
)
from portal.core.db.backups import (
    KEY_MEMBER,
    BackupError,
    Manifest,
    generated_key_in,
    note_backup,
    require_replaceable,
    require_whole,
    restore_backup,
    write_backup,
)
from portal.core.db.key_check import key_check
from portal.core.db.session import after_commit, first_line, transaction
from portal.core.embedded import EmbeddedPostgres
from portal.core.installation import key_if_generated, open_installation, replace_generated_key
from portal.core.telemetry.logs import configure_logs
from portal.settings import Settings, load_settings

_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Keep it only if it restores, or at least reads back.")
def backup(file: Path, check: bool) -> None:
    """Copy the data, and the generated secret key, while the portal runs."""
    configure_logs("warning")
    given = load_settings()
    if not file.parent.is_dir():
        raise click.ClickException(f"there is no folder {file.parent}")
    if file.exists() and not file.is_file():
        raise click.ClickException(f"{file} is not an ordinary file")
    # Aside first, and private, so that a failure leaves the last backup as it was.
    with installation(given) as settings, TemporaryDirectory(dir=file.parent) as aside:
        require_replaceable(file)
        record_removals(settings)  # so that the record begins no later than the backup
        draft = Path(aside, file.name)
        draft.touch(0o600)
        with draft.open("wb") as output:
            manifest = write_backup(output, key_if_generated(settings))
            output.flush()
            os.fsync(output.fileno())
        checked = {"checkedBy": _check(draft, settings)} if check else {}
        draft.replace(file)
        note_backup(manifest)
    _print(manifest, file, **checked)


@click.command()
@click.argument("file", type=_EXISTING_FILE)
@click.option(
    "--move", is_flag=True, help="Nothing happened after the backup: keep everyone signed in."
)
@click.option("--removals", type=_EXISTING_FILE, help=f"A {RECORD_NAME} that is somewhere else.")
@click.option("--undo-removals", is_flag=True, help="Bring back all that was taken away after it.")
def restore(file: Path, move: bool, removals: Path | None, undo_removals: bool) -> None:
    """Load a backup into an empty installation, and take away what was taken away after it."""
    configure_logs("warning")
    given, its_key = load_settings(), generated_key_in(file)
    was_running = not given.database_url and EmbeddedPostgres(given.data_dir).is_running()
    # Under any key: what the installation has now is about to be replaced.
    with open_installation(given, create=True) as settings:
        with application(settings):
            own_key_check = key_check()
        its_settings = settings.model_copy(update={"secret_key": its_key or settings.secret_key})
        with application(its_settings), file.open("rb") as source, transaction():
            manifest = restore_backup(source)
            if not move:
                end_every_sign_in()
            folders = [file.parent, manifest.backup_dir, given.backup_dir]
            places = [Path(folder, RECORD_NAME) for folder in folders if folder]
            if removals:
                places.append(_own_record(removals))
            applied = None if undo_removals else apply_records(places)
    if manifest.key_check != own_key_check:
        _take_key(given, its_key, file, was_running)
    if applied or not (move or undo_removals):
        _warn_of_gaps(applied, datetime.fromisoformat(manifest.taken_at))
    _print(manifest, file, removals=applied and applied.as_json())


@click.command()
@click.argument("file", type=_EXISTING_FILE)
def apply_removals(file: Path) -> None:
    """After a restore that found no record of removals, apply one."""
    with operator_transaction():
        if applied := apply_records([_own_record(file)]):
            after_commit(lambda: print_json(**applied.as_json()))


def _own_record(file: Path) -> Path:
    if Record(file).heading() is None:
        raise click.ClickException(f"{file} is not this installation's record of removals")
    return file


def _take_key(given: Settings, its_key: str | None, file: Path, was_running: bool) -> None:
    if its_key and not given.secret_key:
        replace_generated_key(given, its_key)
        if was_running:
            warn("restart the portal, so that it takes the backup's secret key.")
    else:  # and no file is written: the data folder may be another installation's
        wanted = f"what `unzip -p {file} {KEY_MEMBER}` prints" if its_key else "the one it had"
        warn(
            "the backup was made under another secret key, and the portal will not start with "
            f"this one: set PORTAL_SECRET_KEY to {wanted}, or run `portal secret-key change`."
        )


def _warn_of_gaps(applied: Applied | None, taken_at: datetime) -> None:
    if applied is None:
        warn(
            "there is no record of what was taken away after this backup, so erased people, "
            "stops, suspensions, removed members and revoked keys are as they were then. "
            f"If you have {RECORD_NAME}, run `portal apply-removals FILE`."
        )
        return
    if applied.since > taken_at:
        warn(f"there is no record of what was taken away before {applied.since:%F %R} UTC.")
    for line in applied.not_applied:
        warn(f"not applied: {line}")


def _check(file: Path, settings: Settings) -> str:
    """Checks the backup as well as the server allows, and says how."""
    try:
        _try_restoring(file, settings)
    except (InsufficientPrivilege, ReadOnlySqlTransaction):  # a managed server, or a standby
        require_whole(file)
        return "Reading"
    except psycopg.Error as error:
        raise BackupError(f"the backup cannot be checked: {first_line(error)}") from None
    return "Restoring"


def _try_restoring(file: Path, settings: Settings) -> None:
    """Restores into a scratch database, which needs CREATEDB and room for a second copy."""
    own = make_url(settings.database_url)
    name = f"{(own.database or 'portal')[:40]}_restore_check"
    url = own.set(database=name).render_as_string(hide_password=False)
    drop = sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(sql.Identifier(name))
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


def _print(manifest: Manifest, file: Path, **more: object) -> None:
    rows = sum(manifest.rows.values())
    print_json(file=file, takenAt=manifest.taken_at, version=manifest.version, rows=rows, **more)
