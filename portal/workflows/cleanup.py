"""Deletes what has served its purpose. Invitations, their SMS and the event log stay for good."""

from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, any_, delete, func, literal_column, select

from portal.accounts.codes import Code
from portal.accounts.sessions import BrowserSession
from portal.accounts.sign_in_links import SignInLink
from portal.accounts.submissions import LastSubmission
from portal.apps.signing_keys import PUBLISHED_AFTER_RETIRING, SigningKey
from portal.core import clock
from portal.core.database import Model, db, transaction
from portal.core.idempotency import IdempotencyRecord
from portal.core.quotas import DailyCount
from portal.core.rate_limits import RateHit
from portal.integrations.webhooks.models import Delivery
from portal.notifications.calls import CallCheck
from portal.notifications.messages import Message
from portal.workflows.chasing import Chase
from portal.workflows.imports.drafts import Draft
from portal.workflows.imports.mappings import ColumnMapping
from portal.workflows.imports.sent_lists import KEPT_FOR, SentList

BATCH_SIZE = 5000


def clean_next_batch() -> bool:
    """Says whether more may be left."""
    deleted = []
    for model, is_spent in _spent_rows().items():
        with transaction():
            deleted.append(_delete_some(model, is_spent))
    return BATCH_SIZE in deleted


def _spent_rows() -> dict[type[Model], ColumnElement[bool]]:
    now, day = clock.now(), timedelta(days=1)
    return {
        Code: Code.expires_at < now - day,
        BrowserSession: BrowserSession.expires_at < now,
        SignInLink: SignInLink.expires_at < now,
        LastSubmission: LastSubmission.updated_at < now - timedelta(minutes=1),
        IdempotencyRecord: IdempotencyRecord.created_at < now - 2 * day,
        RateHit: RateHit.created_at < now - 2 * day,  # the longest limit is a day
        DailyCount: DailyCount.day <= (now - 7 * day).date(),
        # A draft holds every column of its file, passports and all.
        Draft: (Draft.updated_at < now - 7 * day) & (Draft.sent >= Draft.to_send),
        SentList: SentList.sent_at < now - KEPT_FOR,
        ColumnMapping: ColumnMapping.used_at < now - 365 * day,
        Message: Message.company_id.is_(None) & (Message.created_at < now - 7 * day),  # codes
        Chase: (Chase.updated_at < now - 7 * day) & ~Chase.is_running,
        CallCheck: CallCheck.ends_at < now - timedelta(hours=1),
        SigningKey: SigningKey.retired_at < now - PUBLISHED_AFTER_RETIRING,
        Delivery: Delivery.created_at < now - 30 * day,
    }


def _delete_some(model: type[Model], which: ColumnElement[bool]) -> int:
    row: ColumnElement[Any] = literal_column("ctid")
    some = select(row).select_from(model).where(which).limit(BATCH_SIZE)
    found = func.array(some.with_for_update(skip_locked=True).scalar_subquery().correlate(None))
    return db.session.connection().execute(delete(model).where(row == any_(found))).rowcount
