"""Writes and restores backups: a zip of each table as COPY writes it, with the revision.

pg_dump's output would tie a copy to one PostgreSQL version or newer. Here the migrations build the
schema, so a copy restores on any supported server, and in any later release.
"""

import json
import shutil
import zipfile
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import IO, cast
from uuid import UUID

from psycopg import sql
from sqlalchemy import MetaData, Table, inspect, text
from sqlalchemy.exc import DBAPIError

from portal import __version__
from portal.core import clock
from portal.core.db import schema
from portal.core.db.key_check import key_check, store_first_key_check
from portal.core.db.session import Model, db, driver_connection, transaction
from portal.settings import current_settings

FORMAT = 1
KEY_MEMBER = "secret-key"  # only a generated one: one that the operator set is theirs to keep

_BACKED_UP = "Last backed up at "
_MANIFEST = "manifest.json"
_ACCOUNTS = "identity.users"
_ACCOUNTS_COMPARED = 1000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError)
_UNHURRIED = (
    "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; "
    "SET LOCAL DateStyle = ISO"
)


class BackupError(Exception):
    """A backup or restore failed. The message is one line for the operator."""


@dataclass(frozen=True)
class Manifest:
    format: int
    revision: str
    taken_at: str
    key_check: str  # tells whether another key is the same, and gives nothing away
    columns: dict[str, list[str]]
    rows: dict[str, int]
    backup_dir: str | None = None  # where the record of later removals was being kept
    version: str | None = None  # of the portal that made it; none before 0.3.0


def write_backup(file: IO[bytes], generated_key: str | None) -> Manifest:
    """Writes every table from one snapshot, so it is consistent while the portal runs."""
    with (
        transaction(),
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        db.session.execute(text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"))
        db.session.execute(text(_UNHURRIED))
        if (revision := schema.current_revision()) is None:
            raise BackupError("the database is empty: there is nothing to back up")
        tables = _tables()
        manifest = Manifest(
            format=FORMAT,
            version=__version__,
            revision=revision,
            taken_at=clock.now().isoformat(),
            key_check=key_check(),
            columns={table.fullname: table.c.keys() for table in tables},
            rows={table.fullname: _copy_out(table, archive) for table in tables},
            backup_dir=str(folder.resolve()) if (folder := current_settings().backup_dir) else None,
        )
        if generated_key:
            archive.writestr(KEY_MEMBER, generated_key)
        archive.writestr(_MANIFEST, json.dumps(asdict(manifest), indent=2))
    return manifest


def restore_backup(file: IO[bytes]) -> Manifest:
    """Loads a backup, all or nothing, and only where nobody has an account yet."""
    try:
        with zipfile.ZipFile(file) as archive, transaction():
            manifest = _read_manifest(archive)
            if damaged := archive.testzip():  # or COPY would meet the damage first
                raise zipfile.BadZipFile(f"{damaged} is damaged")
            db.session.execute(text(_UNHURRIED))
            _clear_unused_schema()
            schema.upgrade_to(manifest.revision)
            tables = _tables()
            for table in reversed(tables):  # of the rows that migrations put there
                db.session.execute(table.delete())
            for table in tables:
                _copy_in(table, archive, manifest)
            schema.upgrade_to("head")
            store_first_key_check(manifest.key_check)  # an earlier release's tables have none
    except _DAMAGE as error:
        raise BackupError(f"this is not a whole backup of the portal: {error}") from None
    return manifest


def require_whole(file: Path) -> None:
    """Reads the backup back, with no database: every table is there, with all its rows."""
    try:
        with zipfile.ZipFile(file) as archive:
            for table, count in _read_manifest(archive).rows.items():
                with archive.open(table) as rows:  # which checks its CRC at the end
                    if sum(1 for _ in rows) != count:
                        raise zipfile.BadZipFile(f"{table} has lost rows")
    except _DAMAGE as error:
        raise BackupError(f"the backup does not read back whole: {error}") from None


def generated_key_in(file: Path) -> str | None:
    """The backup's key, if it has one. None for a damaged file, which restoring will report."""
    with suppress(*_DAMAGE, RuntimeError), zipfile.ZipFile(file) as archive:
        return archive.read(KEY_MEMBER).decode()
    return None


def note_backup(manifest: Manifest) -> None:
    """Notes the backup's time in the schema's comment.

    Any release's schema has one, and a restored copy starts without.
    """
    noted = sql.SQL("COMMENT ON SCHEMA identity IS {}").format(_BACKED_UP + manifest.taken_at)
    with suppress(DBAPIError), transaction(), driver_connection() as connection:
        connection.execute(noted)  # a replica, or a user who may only read, cannot


def last_backup_at() -> datetime | None:
    noted = db.session.scalar(text("SELECT obj_description('identity'::regnamespace)")) or ""
    is_ours = noted.startswith(_BACKED_UP)
    return datetime.fromisoformat(noted.removeprefix(_BACKED_UP)) if is_ours else None


def may_replace(file: Path) -> bool:
    """Whether the file is missing, empty, or an earlier backup of this installation.

    An account's row is never deleted, so a backup is ours if one of its accounts is here.
    """
    if not file.exists() or not file.stat().st_size:
        return True
    try:
        with zipfile.ZipFile(file) as archive, archive.open(_ACCOUNTS) as rows:
            place = json.loads(archive.read(_MANIFEST))["columns"][_ACCOUNTS].index("id")
            some = islice(rows, _ACCOUNTS_COMPARED)
            ids = [UUID(row.split(b"\t")[place].decode()) for row in some]
    except (*_DAMAGE, ValueError, TypeError, IndexError, RuntimeError):
        return False
    is_here = text(f"SELECT EXISTS (SELECT FROM {_ACCOUNTS} WHERE id = ANY (:ids))")
    with transaction():
        return not ids or bool(db.session.scalar(is_here, {"ids": ids}))


def require_replaceable(file: Path) -> None:
    if not may_replace(file):
        raise BackupError(
            f"{file} is not a backup of this installation, so it is not replaced: "
            "check the settings, or move the file away"
        )


def predates_every_account(file: Path) -> bool:
    with suppress(*_DAMAGE), zipfile.ZipFile(file) as archive:
        if not archive.getinfo(_ACCOUNTS).file_size:
            with transaction():
                return bool(db.session.scalar(text(f"SELECT EXISTS (SELECT FROM {_ACCOUNTS})")))
    return False


def _read_manifest(archive: zipfile.ZipFile) -> Manifest:
    try:
        fields = json.loads(archive.read(_MANIFEST))
        if fields["format"] > FORMAT or not schema.is_known(fields["revision"]):
            newer = f"a newer release ({fields.get('version')})"
            raise BackupError(f"the backup is from {newer}: upgrade the portal")
        return Manifest(**fields)
    except (ValueError, TypeError, KeyError, RuntimeError):  # the last: it has a password
        raise zipfile.BadZipFile("it has no manifest of ours") from None


def _clear_unused_schema() -> None:
    schema.lock_migrations()
    revision = schema.current_revision()
    if foreign := {table.fullname for table in _tables()} - Model.metadata.tables.keys():
        raise BackupError(f"{min(foreign)} is not the portal's: restore into an empty database")
    if revision is None:
        return
    db.session.execute(text("LOCK identity.users"))
    if db.session.scalar(text("SELECT EXISTS (SELECT FROM identity.users)")):
        raise BackupError("this installation has data: restore into an empty one")
    db.session.execute(text(f"DROP SCHEMA {', '.join(_schemas())} CASCADE"))
    db.session.execute(text("DROP TABLE alembic_version"))


def _schemas() -> list[str]:
    ours = {str(table.schema) for table in Model.metadata.tables.values()}
    return sorted(ours & set(inspect(db.session.connection()).get_schema_names()))


def _tables() -> list[Table]:
    """The tables as the database has them, perhaps an earlier release's. Parents come first."""
    found = MetaData()
    for name in _schemas():
        found.reflect(db.session.connection(), schema=name)
    return found.sorted_tables


def _copy_out(table: Table, archive: zipfile.ZipFile) -> int:
    with driver_connection() as connection, connection.cursor() as cursor:
        with (
            cursor.copy(_copy(table, table.c.keys(), "TO STDOUT")) as rows,
            archive.open(table.fullname, "w", force_zip64=True) as member,
        ):
            for row in rows:
                member.write(row)
        return cursor.rowcount


def _copy_in(table: Table, archive: zipfile.ZipFile, manifest: Manifest) -> None:
    name = table.fullname
    with driver_connection() as connection, connection.cursor() as cursor:
        with (
            cursor.copy(_copy(table, manifest.columns[name], "FROM STDIN")) as rows,
            archive.open(name) as member,
        ):
            shutil.copyfileobj(member, cast(IO[bytes], rows))
        if cursor.rowcount != manifest.rows[name]:
            raise zipfile.BadZipFile(f"{name} has lost rows")
    for counted in (column.name for column in table.c if column.identity):
        sequence = f"pg_get_serial_sequence('{name}', '{counted}')"
        db.session.execute(text(f"SELECT setval({sequence}, max({counted})) FROM {name}"))
    db.session.execute(text(f"ANALYZE {name}"))


def _copy(table: Table, columns: list[str], direction: str) -> sql.Composed:
    return sql.SQL("COPY {} ({}) " + direction).format(
        sql.Identifier(str(table.schema), table.name),
        sql.SQL(", ").join(map(sql.Identifier, columns)),
    )
