"""The worker's job for lists."""

from collections.abc import Iterator

from portal.core.db.session import transaction
from portal.core.features import POLL_SECONDS, Job, Worker
from portal.lists.sending import A_LIST_WAITS, send_next_chunk


def jobs(worker: Worker) -> Iterator[Job]:
    yield Job("send-imports", POLL_SECONDS, transaction()(send_next_chunk), when=A_LIST_WAITS)
