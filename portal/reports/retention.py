"""What becomes of digests and last visits in clean-up, erasure and export."""

from portal.core.db.retention import IDS_ONLY, MACHINERY, Table
from portal.reports.digests import Digest
from portal.reports.last_visits import Visit

TABLES = [
    Table(Digest, not_erased=IDS_ONLY, not_exported=MACHINERY),
    Table(Visit, not_erased=IDS_ONLY, not_exported=MACHINERY),
]
