"""The worker's job for Select all."""

from collections.abc import Iterator

from portal.chasing.select_all import A_RUN_WAITS, do_next_chunk
from portal.core.db.session import transaction
from portal.core.features import Job, Worker


def jobs(worker: Worker) -> Iterator[Job]:
    yield Job("chase-invitations", 0.5, transaction()(do_next_chunk), when=A_RUN_WAITS)
