"""Texting those who have not confirmed, each with a link of their own."""

from collections.abc import Collection
from uuid import UUID

from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.locks import Lock
from portal.companies.members.staff_records import StaffRecord
from portal.companies.models import Permission
from portal.core.db.session import is_one_of
from portal.sms.models import MessageKind
from portal.sms.rounds import Round, plan_round
from portal.sms.texts import staff_text
from portal.staff.queries import staff_link, waiting_records


def staff_round(actor: Actor, record_ids: Collection[UUID] | None, lock: Lock) -> Round:
    """To these records, or to all that the manager sees."""
    access = authorize(actor, Permission.MANAGE_USERS, lock)
    chosen = [] if record_ids is None else [is_one_of(StaffRecord.id, record_ids)]
    ids = {each.phone_number: each.id for each in waiting_records(access, *chosen)}
    name = access.company.name_in_sms
    return plan_round(
        access.company,
        MessageKind.STAFF,
        list(ids),
        lambda phone: staff_text(name, staff_link(ids[phone])),
    )
