"""The worker's jobs for clean-up, and for how long candidates are kept."""

from collections.abc import Iterator
from functools import partial

from portal.core.features import Job, Worker
from portal.retention.candidates import erase_due_candidates
from portal.retention.cleanup import clean_next_batch


def jobs(worker: Worker) -> Iterator[Job]:
    yield Job("clean-up", 3600, clean_next_batch)
    yield Job("candidates", 3600, partial(erase_due_candidates, {}))
