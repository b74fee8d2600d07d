"""The company's lock, which keeps a check of access true until commit."""

import enum
from uuid import UUID

from portal.companies.errors import CompanyNotFound
from portal.companies.models import Company, CompanyInfo
from portal.core.db.session import advisory_lock, lock_key
from portal.core.db.statements import Columns, Step, run

COMPANY_COLUMNS = Columns.read_only(Company, CompanyInfo)
_COMPANY = f"SELECT {COMPANY_COLUMNS} FROM identity.companies WHERE id = %(company)s"
_UNCHANGED = """
SELECT FROM identity.companies
WHERE id = %(company)s AND access_version = %(access_version)s AND {go_ahead}
    AND pg_try_advisory_xact_lock_shared(%(company_lock)s)
FOR SHARE
"""


class Lock(enum.Enum):
    NONE = enum.auto()  # reading
    SHARED = enum.auto()  # changing an invitation: many at once, but not during a team change
    BATCH = enum.auto()  # changing several: shared, but one batch at a time, so none deadlocks
    EXCLUSIVE = enum.auto()  # changing the team, the roles or the company


# The advisory lock is the queue: it is granted in order of arrival, where a row's shared lock
# would pass a waiting exclusive one for ever. The row lock gives the row as it is after the wait.
_SHARED = f"{_COMPANY} AND pg_advisory_xact_lock_shared(%(lock)s) IS NOT NULL FOR SHARE"
# Taking it raises the version, so whatever is changed under it stops an invite that read earlier.
_EXCLUSIVE = f"""
UPDATE identity.companies SET access_version = access_version + 1
WHERE id = %(company)s AND pg_advisory_xact_lock(%(lock)s) IS NOT NULL RETURNING {COMPANY_COLUMNS}
"""
_READS = {
    Lock.NONE: _COMPANY,
    Lock.SHARED: _SHARED,
    Lock.BATCH: _SHARED,
    Lock.EXCLUSIVE: _EXCLUSIVE,
}


def while_unchanged(company: CompanyInfo) -> Step:
    """A step that passes only if access is as it was read. It stands in for the shared lock."""
    read = {"company": company.id, "access_version": company.access_version}
    return Step(_UNCHANGED, read | {"company_lock": _lock_of(company.id)})


def get_company(company_id: UUID, lock: Lock = Lock.NONE) -> CompanyInfo:
    """A read-only copy of the company. `changing.to_change` gives the row to change."""
    if lock is Lock.BATCH:  # first, so that a change of access waits for one batch and not for all
        advisory_lock(f"invitation batch:{company_id}")
    for row in run(_READS[lock], company=company_id, lock=_lock_of(company_id)):
        return COMPANY_COLUMNS.copy_of(row)
    raise CompanyNotFound


def _lock_of(company_id: UUID) -> int:
    return lock_key(f"company:{company_id}")
