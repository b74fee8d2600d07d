"""Every table's part in clean-up, erasure and export, as its feature declares it."""

from datetime import timedelta

from portal.core import clock
from portal.core.db.idempotency import IdempotencyRecord
from portal.core.db.key_check import KeyCheck
from portal.core.db.quotas import DailyCount
from portal.core.db.rate_limits import RateHit
from portal.core.db.retention import (
    MACHINERY,
    ErasedPerson,
    Export,
    Table,
    older_than,
)
from portal.core.db.session import Model
from portal.core.events.log import Event
from portal.core.events.readers import EventReader
from portal.core.features import feature_modules
from portal.core.telemetry.job_runs import JobRecord

_OF_THE_CORE = [
    Table(
        Event,
        not_erased="Each feature erases from the events about its own rows",
        export=Export(
            "events",
            "event_id type subject_id actor_id api_key_id cause payload created_at",
            "created_at event_id",
        ),
    ),
    Table(IdempotencyRecord, spent=older_than(IdempotencyRecord.created_at, days=2)),
    Table(RateHit, spent=older_than(RateHit.created_at, days=2)),  # the longest limit is a day
    Table(DailyCount, spent=lambda: DailyCount.day <= (clock.now() - timedelta(days=7)).date()),
    *(Table(model, not_erased=MACHINERY) for model in (EventReader, JobRecord, KeyCheck)),
]


def every_table() -> list[Table]:
    declared = [table for feature in feature_modules("retention") for table in feature.TABLES]
    return declared + _OF_THE_CORE


def erase_rows(person: ErasedPerson, *, first: bool) -> dict[type[Model], int]:
    """Runs the slow erasers or the others, and says how many rows each changed."""
    return {
        table.model: table.erase(person)
        for table in every_table()
        if table.erase and table.erase_first == first
        if table.in_one_company or not person.company_id
    }
