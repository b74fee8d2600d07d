"""Supplies what the operator left unset: the embedded database, a secret key, the address."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import psycopg

from portal.core.embedded import EmbeddedPostgres
from portal.settings import ENV_PREFIX, Settings, SettingsError

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000


class NoInstallation(SettingsError):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(
            f"{data_dir} holds no installation: check PORTAL_DATA_DIR, "
            "or run `portal migrate` to make one there"
        )


@contextmanager
def open_installation(settings: Settings, *, create: bool = False) -> Iterator[Settings]:
    """Yield settings that name a running database and a key."""
    with open_database(settings, create=create) as running:
        yield running.model_copy(update={"secret_key": settings.secret_key or _own_key(running)})


@contextmanager
def open_database(settings: Settings, *, create: bool = False) -> Iterator[Settings]:
    """Yield settings that name a running database. Only `create` takes a folder that holds none."""
    if settings.database_url:
        yield settings
        return
    if not create:
        require_embedded_database(settings.data_dir)
    with EmbeddedPostgres(settings.data_dir, settings.postgres_bin) as server:
        if not create and not _has_schema(server.url):  # its set-up failed or was interrupted
            raise NoInstallation(settings.data_dir)
        yield settings.model_copy(update={"database_url": server.url})


def require_embedded_database(data_dir: Path) -> None:
    with suppress(PermissionError):  # opening it will say whose it is
        if not (data_dir / "postgres" / "cluster").is_dir():
            raise NoInstallation(data_dir)


def child_environment(settings: Settings) -> dict[str, str]:
    """The settings worked out here, as variables.

    A child, seeing an outside database, could not.
    """
    names = ("data_dir", "database_url", "secret_key", "base_url")
    values = {name: getattr(settings, name) for name in names}
    values["backup_dir"] = settings.backup_dir or "off"
    return {f"{ENV_PREFIX}{name.upper()}": str(value) for name, value in values.items()}


def key_file(settings: Settings) -> Path:
    return settings.data_dir / "secret-key"


def key_if_generated(settings: Settings) -> str | None:
    """The key in use, if it is the data folder's.

    `serve` hands that to its children as a setting.
    """
    return settings.secret_key if read_key(settings) == settings.secret_key else None


def read_key(settings: Settings) -> str | None:
    with suppress(OSError, UnicodeDecodeError):
        return key_file(settings).read_text().strip() or None
    return None


def new_key() -> str:
    return secrets.token_urlsafe(48)


def replace_generated_key(settings: Settings, key: str) -> None:
    """Replaces the key file, by way of a draft so that a failure leaves the old one."""
    draft = key_file(settings).with_suffix(".new")
    with private_file(draft) as file:
        file.truncate(0)
        _write_through(file, key)
    draft.replace(key_file(settings))


def note_served_url(settings: Settings) -> None:
    with private_file(settings.data_dir / "served-url") as file:
        file.truncate(0)
        file.write(settings.base_url)


def last_served_url(settings: Settings) -> str:
    """Where `serve` last listened, for commands that make links and were given no base URL."""
    path = settings.data_dir / "served-url"
    return path.read_text() if path.exists() else f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


@contextmanager
def private_file(path: Path) -> Iterator[TextIO]:
    """Open a file that only its owner can read, for appending, one process at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+", encoding="utf-8", opener=lambda p, f: os.open(p, f, 0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def _write_through(file: TextIO, key: str) -> None:
    file.write(key)
    file.flush()
    os.fsync(file.fileno())  # the database is about to insist on it


def _generated_key(path: Path) -> str:
    with private_file(path) as file:
        file.seek(0)
        if not (key := file.read().strip()):
            _write_through(file, key := new_key())
        return key


def _own_key(settings: Settings) -> str:
    """The data folder's key. Only a database with no schema yet gets a new one."""
    path = key_file(settings)
    if not _has_schema(settings.database_url):
        return _generated_key(path)
    if key := read_key(settings):
        return key
    raise SettingsError(
        f"there is no secret key in {path}: set PORTAL_SECRET_KEY if the installation runs with "
        "it, or put the file back from a backup (`unzip -p BACKUP secret-key`). "
        "If the key is lost, run `portal secret-key change --lost`"
    )


def _has_schema(url: str) -> bool:
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT to_regclass('alembic_version')").fetchone() != (None,)
