"""The status as Prometheus metrics. Every web process gives the same ones."""

from collections.abc import Iterable, Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from portal.console.status import JobStatus, PortalStatus, Reader, SmsQueue
from portal.core.db.disk import Disk


def gauges(status: PortalStatus | None, disk: Disk | None) -> Iterator[Metric]:
    """With no status, the database is away."""
    is_up = status is not None and not (
        status.database.disk_is_full or status.database.is_read_only
    )
    yield _gauge("portal_database_up", "1 if the database answers and can write", is_up)
    if disk:
        yield _gauge("portal_disk_bytes", "The size of the data folder's disk", disk.bytes)
        yield _gauge("portal_disk_free_bytes", "What is left of it", disk.free_bytes)
    if status is None:
        return
    yield _gauge("portal_database_disk_full", "1 if it has no room", status.database.disk_is_full)
    taken_at = status.backup.taken_at.timestamp() if status.backup.taken_at else 0
    yield _gauge("portal_backup_timestamp_seconds", "Of the last backup, or 0", taken_at)
    yield _gauge("portal_backup_daily", "1 with daily backups on", status.backup.is_daily)
    yield _gauge("portal_database_bytes", "The size of the database", status.database.bytes)
    yield from _readers(status.readers)
    yield from _sms(status.sms_queue)
    yield from _jobs(status.jobs)
    waiting, failing = status.webhooks.waiting, status.webhooks.failing_endpoints
    yield _gauge("integrations_webhook_waiting", "Deliveries still to be made", waiting)
    yield _gauge("integrations_webhook_failing_endpoints", "Whose last call failed", failing)


def _readers(readers: list[Reader]) -> Iterator[Metric]:
    events = GaugeMetricFamily("portal_reader_lag_events", "Events unread", labels=["reader"])
    yield _filled(events, ((reader.name, reader.lag_events) for reader in readers))
    age = GaugeMetricFamily("portal_reader_lag_seconds", "The oldest's age", labels=["reader"])
    yield _filled(age, ((reader.name, reader.lag_seconds) for reader in readers))


def _sms(queue: SmsQueue) -> Iterator[Metric]:
    for name, meaning, value in [
        ("queue_due", "SMS that should go now", queue.due),
        ("queue_later", "SMS that wait for their time", queue.later),
        (
            "queue_oldest_seconds",
            "How long the oldest due SMS has waited",
            queue.oldest_due_seconds,
        ),
        ("queue_held", "1 while the provider refuses the account", queue.held_because is not None),
        ("holds", "Providers out of use, for everyone or for one company", len(queue.holds)),
        ("today", "SMS sent in this UTC day", queue.sent_today),
        ("daily_limit", "PORTAL_SMS_PER_DAY", queue.daily_limit),
    ]:
        yield _gauge(f"notifications_sms_{name}", meaning, value)


def _jobs(jobs: list[JobStatus]) -> Iterator[Metric]:
    label = ["name"]  # Prometheus keeps "job" for itself
    runs = CounterMetricFamily("portal_job_runs", "Batches, by all workers", labels=label)
    yield _filled(runs, ((job.name, job.runs) for job in jobs))
    failures = CounterMetricFamily("portal_job_failures", "Batches that raised", labels=label)
    yield _filled(failures, ((job.name, job.failures) for job in jobs))
    last = GaugeMetricFamily("portal_job_last_success_timestamp_seconds", "Unix time", labels=label)
    yield _filled(last, ((j.name, j.succeeded_at.timestamp()) for j in jobs if j.succeeded_at))


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(name, meaning, float(value))


def _filled(
    family: GaugeMetricFamily | CounterMetricFamily, values: Iterable[tuple[str, float]]
) -> Metric:
    for label, value in values:
        family.add_metric([label], value)
    return family
