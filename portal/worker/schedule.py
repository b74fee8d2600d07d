"""Runs each background job on its own thread, so that one that is stuck delays no other."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

import structlog
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from flask import Flask

from portal.core.database import transaction
from portal.integrations.kafka_publisher import KafkaPublisher
from portal.invitations.expiry import expire_next_batch
from portal.notifications.queueing import queue_from_log
from portal.notifications.sending import send_next
from portal.settings import Settings
from portal.workflows.imports.sending import send_next_chunk

_POLL_SECONDS = 0.15

log = structlog.get_logger()


class Job(NamedTuple):
    name: str
    every_seconds: float
    step: Callable[[], bool]  # does one batch, and says whether there may be more


@contextmanager
def jobs_for(settings: Settings) -> Iterator[list[Job]]:
    with ExitStack() as cleanup:
        expire = transaction()(expire_next_batch)
        jobs = [Job("expire-invitations", settings.expiry_interval_seconds, expire)]
        jobs.append(Job("send-imports", _POLL_SECONDS, transaction()(send_next_chunk)))
        if settings.notifications == "log":
            jobs.append(Job("queue-sms", _POLL_SECONDS, queue_from_log))
        jobs.append(Job("send-sms", _POLL_SECONDS, send_next))
        if settings.kafka_bootstrap_servers:
            publisher = cleanup.enter_context(closing(KafkaPublisher(settings)))
            jobs.append(Job("publish-to-kafka", _POLL_SECONDS, publisher.publish_next_batch))
        yield jobs


@contextmanager
def running_worker(app: Flask) -> Iterator[None]:
    """On leaving, each job finishes the batch it has begun."""
    stopping = threading.Event()

    def run(job: Job) -> None:
        with app.app_context():
            try:
                while not stopping.is_set() and job.step():
                    pass
            except Exception:
                log.exception("job.failed", job=job.name)
                stopping.wait(1)

    with jobs_for(app.config["SETTINGS"]) as jobs:
        scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(len(jobs))},
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
        )
        for job in jobs:
            scheduler.add_job(
                run,
                "interval",
                args=[job],
                id=job.name,
                seconds=job.every_seconds,
                next_run_time=datetime.now(UTC),
            )
        scheduler.start()
        try:
            yield
        finally:
            stopping.set()
            scheduler.shutdown()
