"""Runs each background job on its own thread, so that one that is stuck delays no other."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import structlog
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from flask import Flask

from portal.apps.grants import sweep_grants
from portal.apps.logouts import LogoutLane
from portal.core.database import transaction
from portal.core.job_runs import JobTally, log_failure
from portal.integrations.kafka_publisher import KafkaPublisher
from portal.integrations.webhooks.deliveries import queue_from_log
from portal.integrations.webhooks.sending import WebhookLane
from portal.invitations.expiry import expire_next_batch
from portal.invitations.searching import index_next_batch
from portal.notifications.calls import CallLane
from portal.notifications.dispatching import Dispatcher
from portal.notifications.kafka_consumer import InvitationConsumer
from portal.notifications.providers.registry import every_route, open_route
from portal.notifications.queueing import queue_reminders, read_from_log
from portal.notifications.reports import check_next_batch
from portal.notifications.sending import CodeLane, InvitationLane
from portal.settings import Settings
from portal.worker.daily_backups import DailyBackups
from portal.workflows.chasing import do_next_chunk
from portal.workflows.cleanup import clean_next_batch
from portal.workflows.digests import queue_next_digest
from portal.workflows.imports.sending import send_next_chunk
from portal.workflows.webhook_notices import tell_of_next_stopped_webhook

_POLL_SECONDS = 0.15
_GATHER_SECONDS = 0.1
_PAUSE_AFTER_FAILURE_SECONDS = 1
_CODES_AT_ONCE = 4

log = structlog.get_logger()


class _HasClose(Protocol):
    def close(self) -> None: ...


Closable = TypeVar("Closable", bound=_HasClose)


class Job(NamedTuple):
    name: str
    every_seconds: float
    step: Callable[[], bool]  # does one batch, and says whether there may be more
    seconds_a_batch: float = 0  # at least
    is_failing: Callable[[], bool] = lambda: False  # for a job that rests between its tries


def _reader(name: str, step: Callable[[], bool]) -> Job:
    """Lets events gather: a batch of one costs nearly as much as a batch of a hundred."""
    return Job(name, _POLL_SECONDS, step, _GATHER_SECONDS)


@contextmanager
def jobs_for(settings: Settings, stopping: threading.Event | None = None) -> Iterator[list[Job]]:
    with ExitStack() as cleanup:

        def kept(resource: Closable) -> Closable:
            return cleanup.enter_context(closing(resource))

        providers = {route: kept(open_route(settings, route)) for route in every_route(settings)}
        dispatcher = Dispatcher(*providers.values())
        codes = kept(CodeLane(dispatcher, _CODES_AT_ONCE))
        invitations = kept(InvitationLane(dispatcher, settings.sms_concurrency))
        hear_events = read_from_log
        if settings.notifications == "kafka":
            hear_events = kept(InvitationConsumer(settings)).read_next_batch
        expiry_seconds = settings.expiry_interval_seconds

        jobs = [
            Job("expire-invitations", expiry_seconds, transaction()(expire_next_batch)),
            Job("send-imports", _POLL_SECONDS, transaction()(send_next_chunk)),
            Job("chase-invitations", 0.5, transaction()(do_next_chunk)),
            Job("queue-digests", 60, transaction()(queue_next_digest)),
            Job("index-invitations", 600, transaction()(index_next_batch), _GATHER_SECONDS),
            Job("clean-up", 3600, clean_next_batch),
            _reader("queue-sms", hear_events),
            Job("send-codes", _POLL_SECONDS, codes.step),
            Job("send-invitations", _POLL_SECONDS, invitations.step),
            _reader("queue-webhooks", queue_from_log),
            Job("send-webhooks", _POLL_SECONDS, kept(WebhookLane()).step),
            Job("tell-of-webhooks", 60, transaction()(tell_of_next_stopped_webhook)),
            Job("send-logouts", 0.5, kept(LogoutLane()).step),
            Job("end-sign-ins", 60, transaction()(sweep_grants)),
        ]
        for route, provider in providers.items():
            name = "check-sms" if route == settings.sms_provider else f"check-{route}"
            jobs.append(
                Job(name, 2, partial(check_next_batch, provider, providers.keys() - {route}))
            )
        if settings.call_in_api_key:
            jobs.append(Job("check-calls", _POLL_SECONDS, kept(CallLane()).step))
        if settings.notifications != "off":
            jobs.append(Job("queue-reminders", 60, transaction()(queue_reminders)))
        if settings.kafka_bootstrap_servers:
            publisher = kept(KafkaPublisher(settings, stopping))
            jobs.append(_reader("publish-to-kafka", publisher.publish_next_batch))
        if settings.backup_dir:
            backups = kept(DailyBackups(settings, settings.backup_dir))
            jobs.append(Job("back-up", 10, backups.step, is_failing=backups.is_failing))
        yield jobs


@contextmanager
def running_worker(app: Flask) -> Iterator[None]:
    """On leaving, each job finishes the batch it has begun."""
    stopping, tally = threading.Event(), JobTally()

    def run(job: Job) -> None:
        """A failed batch is tried again soon: some jobs' next run is an hour away."""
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

    with jobs_for(app.config["SETTINGS"], stopping) as own_jobs:
        jobs = [*own_jobs, Job("record-jobs", 5, tally.write_down)]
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
            log.info("worker.stopping")
            stopping.set()
            scheduler.shutdown()
