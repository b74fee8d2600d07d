"""What becomes of inbound hooks and their calls in clean-up, erasure and export."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, literal, select

from portal.companies.models import Company
from portal.core import clock
from portal.core.db.retention import (
    A_COMPANYS_OWN,
    ErasedPerson,
    Export,
    Table,
    rows_changed,
)
from portal.inbound_hooks.models import KEPT_FOR_DAYS, Hook, HookCall


def _are_old() -> ColumnElement[bool]:
    """Picks old calls. A company's shorter term for candidates holds for them too."""
    own = select(Company.candidate_retention_days).where(Company.id == HookCall.company_id)
    days = func.least(own.scalar_subquery(), KEPT_FOR_DAYS)
    return HookCall.created_at + days * literal(timedelta(days=1)) < clock.now()


def _erase_calls(person: ErasedPerson) -> int:
    """Deletes each call that has their number in any field."""
    theirs = person.had(HookCall.phone_number, HookCall.created_at)
    theirs |= HookCall.phones.overlap(sorted(person.phones))
    return rows_changed(delete(HookCall).where(theirs, person.here(HookCall.company_id)))


TABLES = [
    Table(
        Hook,
        not_erased=A_COMPANYS_OWN,
        export=Export("inbound-hooks", "id target_role_id office_id invites_per_day field_names"),
    ),
    Table(
        HookCall,
        spent=_are_old,
        erase=_erase_calls,
        in_one_company=True,
        export=Export("inbound-calls", "id hook_id fields outcome invitation_id created_at"),
    ),
]
