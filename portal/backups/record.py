"""The append-only file beside the backups: a heading, then a line for each removal."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from uuid import UUID, uuid4

from pydantic import ValidationError
from sqlalchemy import ColumnElement, bindparam, select

from portal.accounts.users import User
from portal.backups.removals import Removal, is_worth_loading, removal_in
from portal.core import clock
from portal.core.db.backups import BackupError
from portal.core.db.session import db, is_one_of, transaction
from portal.core.documents import Document
from portal.core.events.log import Event
from portal.core.events.readers import Recorded, has_news, read_next_batch, start_reader
from portal.core.installation import private_file

RECORD_NAME = "removals.jsonl"


class Heading(Document):
    id: UUID  # each file reads the log for itself, so that each host's is whole
    account_id: UUID  # no account's row is ever deleted, so any one tells the installation
    since: datetime

    @property
    def reader(self) -> str:
        return f"removals {self.id}"


class Record:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._own: Heading | None = None  # checked against the database already

    @classmethod
    def in_folder(cls, folder: Path) -> "Record":
        return cls(folder / RECORD_NAME)

    def heading(self) -> Heading | None:
        """The file's heading, or None unless it is a record of this installation."""
        with suppress(FileNotFoundError, ValidationError), self.path.open("rb") as file:
            heading = Heading.model_validate_json(file.readline())
            if heading != self._own:
                with transaction():
                    self._own = heading if db.session.get(User, heading.account_id) else None
            return self._own
        return None

    def removals(self) -> Iterator[Removal | None]:
        """Each removal in order, with None for a line that cannot be read."""
        with self.path.open("rb") as file:
            file.readline()
            for line in filter(bytes.strip, file):
                try:
                    yield Removal.model_validate_json(line)
                except ValidationError:
                    yield None

    @property
    def is_behind(self) -> ColumnElement[bool]:
        """True while `step` has work. A record that is yet to begin has read nothing."""
        return has_news(
            bindparam("record", callable_=lambda: self._own.reader if self._own else "")
        )

    def step(self) -> bool:
        """Appends what the log's next events took away, and says whether there were any."""
        heading = self.heading() or self._begin()
        return heading is not None and read_next_batch(heading.reader, self._append)

    def catch_up(self) -> None:
        while self.step():
            pass

    def _begin(self) -> Heading | None:
        with transaction():
            account_id = db.session.scalar(select(User.id).order_by(User.created_at).limit(1))
        if account_id is None:
            return None
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with private_file(self.path) as file:
            if not file.seek(0, os.SEEK_END):
                heading = Heading(id=uuid4(), account_id=account_id, since=clock.now())
                with transaction():
                    start_reader(heading.reader)
                file.write(heading.model_dump_json(by_alias=True) + "\n")
        if begun := self.heading():
            return begun
        raise BackupError(f"{self.path} is not this installation's: move it away")

    def _append(self, events: Sequence[Recorded]) -> None:
        if not (positions := [event.position for event in events if is_worth_loading(event)]):
            return
        batch = select(Event).where(is_one_of(Event.position, positions))
        with transaction():
            found = [
                removal_in(event) for event in db.session.scalars(batch.order_by(Event.position))
            ]
        if lines := [removal.model_dump_json(by_alias=True) for removal in found if removal]:
            with private_file(self.path) as file:
                # A new line first, in case a crash has cut the last one short.
                file.write("\n" + "\n".join(lines))
                file.flush()
                os.fsync(file.fileno())
