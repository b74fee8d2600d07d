"""The worker's job for digests."""

from collections.abc import Iterator

from portal.core.db.session import transaction
from portal.core.features import Job, Worker
from portal.reports.digests import queue_next_digest


def jobs(worker: Worker) -> Iterator[Job]:
    yield Job("queue-digests", 60, transaction()(queue_next_digest))
