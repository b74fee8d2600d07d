"""Reads the event log, and queues each member who has changed."""

from collections.abc import Sequence

from sqlalchemy import literal, select, update
from sqlalchemy.dialects.postgresql import insert

from portal.companies.events import MemberChanged
from portal.companies.models import Membership
from portal.core import clock
from portal.core.db.session import db, is_one_of, transaction
from portal.core.events.log import Event
from portal.core.events.readers import CRM, Recorded, read_next_batch
from portal.crm.models import Connection, Link
from portal.integrations.webhooks.retries import LONGEST_CALL


def queue_from_log() -> bool:
    return read_next_batch(CRM, _queue)


def _queue(events: Sequence[Recorded]) -> None:
    """An event only says whom to look at. What to do is decided then, from how they stand."""
    if not any(event.type == MemberChanged.event_type for event in events):
        return
    now = clock.now()
    changed = (
        select(Connection.id, Membership.user_id, literal(now), literal(now))
        .join(Event, Event.company_id == Connection.company_id)
        .join(Membership, Membership.id == Event.subject_id)
        .where(Event.position.between(events[0].position, events[-1].position))
        .where(Event.position > Connection.after_position, Event.type == MemberChanged.event_type)
    )
    with transaction():
        # Connections before their links, as everywhere.
        theirs = Connection.id.in_(changed.with_only_columns(Connection.id).correlate(None))
        locked = select(Connection.id).where(theirs).order_by(Connection.id)
        if not (ids := db.session.scalars(locked.with_for_update(key_share=True)).all()):
            return
        rows = changed.where(is_one_of(Connection.id, ids)).distinct()
        new = insert(Link).from_select(["connection_id", "user_id", "changed_at", "due_at"], rows)
        again = {"changed_at": now, "due_at": now, "version": Link.version + 1}
        db.session.execute(new.on_conflict_do_update("pk_crm_links", set_=again))
        resting = is_one_of(Connection.id, ids) & (Connection.free_at > now + LONGEST_CALL)
        db.session.execute(update(Connection).where(resting).values(free_at=now))
