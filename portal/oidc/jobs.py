"""The worker's jobs for apps' sign-ins."""

from collections.abc import Iterator

from portal.core.db.session import transaction
from portal.core.features import Job, Worker
from portal.oidc.grants import sweep_grants
from portal.oidc.logouts import A_LOGOUT_IS_DUE, LogoutSender


def jobs(worker: Worker) -> Iterator[Job]:
    yield Job("send-logouts", 0.5, worker.keep(LogoutSender()).step, when=A_LOGOUT_IS_DUE)
    yield Job("end-sign-ins", 60, transaction()(sweep_grants))
