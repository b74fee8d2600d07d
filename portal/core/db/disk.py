"""Whether there is room left for the data."""

import shutil

from psycopg.errors import DiskFull
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from portal.core.db.session import db, rehearsal, transaction
from portal.core.documents import Document
from portal.settings import current_settings

LOW_SHARE = 0.1
LOW_BYTES = 5 * 1024**3
FULL_BYTES = 1024**2

# It spills a third of a megabyte to a temporary file. That needs no right, writes no log, and
# fails on a full disk, while a small insert may still fit into a page that is there.
_SPILL = ("SET LOCAL work_mem = '64kB'", "SELECT count(*) FROM generate_series(1, 25000)")


class Disk(Document):
    """The data folder's, which is also the embedded database's."""

    bytes: int
    free_bytes: int

    @property
    def is_low(self) -> bool:
        return self.free_bytes < min(LOW_SHARE * self.bytes, LOW_BYTES)

    @property
    def is_full(self) -> bool:
        return self.free_bytes < FULL_BYTES


def data_disk() -> Disk | None:
    try:
        usage = shutil.disk_usage(current_settings().data_dir)
    except OSError:  # with an outside database there may be no such folder
        return None
    return Disk(bytes=usage.total, free_bytes=usage.free)


def database_disk_is_full() -> bool:
    """Whether the server fails to write a temporary file. It may be on another machine."""
    try:
        with transaction(), rehearsal():
            for statement in _SPILL:
                db.session.execute(text(statement))
    except OperationalError as error:
        if not isinstance(error.orig, DiskFull):
            raise
        return True
    return False
