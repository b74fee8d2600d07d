"""The worker's jobs for CRMs."""

from collections.abc import Iterator

from portal.core.db.session import transaction
from portal.core.events.readers import CRM, has_news
from portal.core.features import Job, Worker
from portal.crm.notices import tell_of_next_failed_dismissal
from portal.crm.queueing import queue_from_log
from portal.crm.turns import A_TURN_IS_DUE, CrmTurns


def jobs(worker: Worker) -> Iterator[Job]:
    yield Job("queue-for-crm", 1, queue_from_log, when=has_news(CRM))
    yield Job("sync-crm", 1, worker.keep(CrmTurns()).step, when=A_TURN_IS_DUE)
    yield Job("tell-of-dismissals", 60, transaction()(tell_of_next_failed_dismissal))
