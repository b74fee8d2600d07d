"""Shares the server between processes: the first to come starts it, the last to leave stops it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Self

import psycopg

from portal.core.embedded import locks
from portal.core.embedded.errors import EmbeddedError
from portal.core.embedded.server import Server

_DATABASE = "portal"


class EmbeddedPostgres:
    """Keeps the data folder's server running for the length of a `with` block.

    It is run from `bin_folder`, or else from programs that the first start fetches.
    """

    def __init__(self, data_dir: Path, bin_folder: Path | None = None) -> None:
        self._folder = data_dir.resolve() / "postgres"
        self._server = Server(self._folder, bin_folder)
        self._holders_lock = self._folder / "holders.lock"
        self._holds: list[BinaryIO] = []

    @property
    def url(self) -> str:
        return self._server.url(_DATABASE)

    def is_running(self) -> bool:
        with _reported():
            return self._server.is_running()

    def ensure_running(self) -> None:
        """Restart the server if it has died. Call this only while holding it."""
        if not self.is_running():
            with self._turn():
                self._server.start()

    def __enter__(self) -> Self:
        with _reported():
            self._claim_folder()
        with self._turn():
            if self._is_held() and self._server.is_out_of_reach():
                raise EmbeddedError(
                    f"The embedded database is in use, but {self._server.socket_dir} has no socket:"
                    " run this command with the same /tmp as the portal, or restart the portal."
                )
            if not self._is_held() and self._server.is_anothers():
                self._server.stop()
            self._holds.append(locks.acquire(self._holders_lock, shared=True))
            try:
                self._server.start()
                self._create_database()
            except BaseException:
                self._leave()
                raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        with self._turn():
            self._leave()

    def _leave(self) -> None:
        # Close, never unlock: after a fork, parent and child share the one lock.
        self._holds.pop().close()
        if not self._is_held():
            self._server.stop()

    def _is_held(self) -> bool:
        return locks.would_wait(self._holders_lock)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One process at a time comes, leaves or restarts the server."""
        with _reported(), locks.acquire(self._folder / "turn.lock"):
            yield

    def _claim_folder(self) -> None:
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        owner = self._folder.stat().st_uid
        if owner != os.geteuid():
            raise EmbeddedError(f"{self._folder} belongs to user {owner}: run this as that user.")

    def _create_database(self) -> None:
        with psycopg.connect(self._server.url("postgres"), autocommit=True) as connection:
            found = connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [_DATABASE])
            if not found.fetchone():
                connection.execute(f"CREATE DATABASE {_DATABASE}")


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (OSError, psycopg.Error) as error:
        cause = " ".join(str(error).split())
        raise EmbeddedError(f"Cannot use the embedded database: {cause}") from error
