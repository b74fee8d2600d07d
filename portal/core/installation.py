"""Supplies what the operator left unset: the embedded database, a secret key, the address."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from portal.core.embedded import EmbeddedPostgres
from portal.settings import Settings

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000


@contextmanager
def open_installation(settings: Settings) -> Iterator[Settings]:
    """Yield settings that name a running database and a key."""
    if settings.database_url:
        yield settings
        return
    with EmbeddedPostgres(settings.data_dir, settings.postgres_bin) as server:
        secret_key = settings.secret_key or _generated_key(key_file(settings))
        yield settings.model_copy(update={"database_url": server.url, "secret_key": secret_key})


def key_file(settings: Settings) -> Path:
    return settings.data_dir / "secret-key"


def key_if_generated(settings: Settings) -> str | None:
    """`serve` hands its children the generated key as if the operator had set it."""
    with suppress(OSError):
        if key_file(settings).read_text().strip() == settings.secret_key:
            return settings.secret_key
    return None


def replace_generated_key(settings: Settings, key: str) -> None:
    with private_file(key_file(settings)) as file:
        file.truncate(0)
        file.write(key)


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


def _generated_key(path: Path) -> str:
    with private_file(path) as file:
        file.seek(0)
        if not (key := file.read().strip()):
            key = secrets.token_urlsafe(48)
            file.write(key)
        return key
