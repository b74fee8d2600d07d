"""The worker's job for proof by a call."""

from collections.abc import Iterator

from portal.core.features import POLL_SECONDS, Job, Worker
from portal.signin.by_call import A_CALL_IS_AWAITED, CallChecker


def jobs(worker: Worker) -> Iterator[Job]:
    if worker.settings.call_in_api_key:
        yield Job(
            "check-calls", POLL_SECONDS, worker.keep(CallChecker()).step, when=A_CALL_IS_AWAITED
        )
