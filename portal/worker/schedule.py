"""Runs each background job on its own thread, so that one that is stuck delays no other."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import structlog
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from flask import Flask

from portal.core.features import GATHER_SECONDS, Job, Worker, feature_modules
from portal.core.telemetry.job_runs import JobTally, log_failure
from portal.settings import Settings
from portal.worker.clock_watch import ClockWatch, Every
from portal.worker.lookout import UNWOKEN_SECONDS, Lookout

_PAUSE_AFTER_FAILURE_SECONDS = 1

log = structlog.get_logger()


@contextmanager
def jobs_for(settings: Settings, stopping: threading.Event) -> Iterator[list[Job]]:
    with ExitStack() as resources:
        worker = Worker(settings, stopping, resources)
        yield [job for feature in feature_modules("jobs") for job in feature.jobs(worker)]


@contextmanager
def running_worker(app: Flask) -> Iterator[None]:
    """Runs the jobs for the length of the block. On leaving, each finishes its batch."""
    stopping, tally, watch = threading.Event(), JobTally(), ClockWatch()

    def run(job: Job) -> None:
        """Runs the job's batches.

        A failed one is retried soon: the next run may be an hour away.
        """
        with app.app_context():
            has_more = True
            while has_more and not stopping.is_set():
                next_at = time.monotonic() + job.seconds_a_batch
                try:
                    has_more = job.step()
                except Exception as error:
                    tally.note(job.name, failed=True)
                    log_failure(job.name, error)
                    stopping.wait(_PAUSE_AFTER_FAILURE_SECONDS)
                else:
                    tally.note(job.name, failed=job.is_failing())
                    if has_more:
                        stopping.wait(next_at - time.monotonic())

    def wake(job: Job) -> None:
        scheduler.modify_job(job.name, next_run_time=datetime.now(UTC))

    with jobs_for(app.config["SETTINGS"], stopping) as own_jobs:
        jobs = [
            *own_jobs,
            Job("watch-clock", 5, watch.step, GATHER_SECONDS),
            Job("record-jobs", 5, tally.write_down),
        ]
        scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(len(jobs))},
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
        )
        for job in jobs:
            every = job.every_seconds if job.when is None else UNWOKEN_SECONDS
            scheduler.add_job(run, Every(every), args=[job], id=job.name)
        scheduler.start()
        # Not one of the scheduler's jobs, which cannot call it while it shuts down.
        lookout = Job("look-for-work", 0, Lookout(own_jobs, wake).step)
        looking = threading.Thread(target=run, args=[lookout])
        looking.start()
        try:
            with watch.watching(scheduler):
                yield
        finally:
            log.info("worker.stopping")
            stopping.set()
            looking.join()
            scheduler.shutdown()
            for job in jobs:
                if job.runs_at_exit:
                    _finish(app, job)


def _finish(app: Flask, job: Job) -> None:
    with app.app_context():
        try:
            while job.step():
                pass
        except Exception as error:
            log_failure(job.name, error)
