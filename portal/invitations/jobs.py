"""The worker's jobs for invitations."""

from collections.abc import Iterator

from portal.core.db.session import transaction
from portal.core.features import GATHER_SECONDS, Job, Worker
from portal.invitations.expiry import expire_next_batch
from portal.invitations.reading.counts import index_next_batch


def jobs(worker: Worker) -> Iterator[Job]:
    every = worker.settings.expiry_interval_seconds
    yield Job("expire-invitations", every, transaction()(expire_next_batch))
    yield Job("index-invitations", 600, transaction()(index_next_batch), GATHER_SECONDS)
