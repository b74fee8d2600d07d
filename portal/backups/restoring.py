"""What follows a restore, before anyone can use the data."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from sqlalchemy import delete, update

from portal.accounts.codes import Code
from portal.accounts.sessions import BrowserSession, KnownBrowser
from portal.accounts.sign_in_links import SignInLink
from portal.accounts.submissions import LastSubmission
from portal.accounts.users import User
from portal.backups.record import Record
from portal.backups.replay import ReplayResult, replay
from portal.core import clock
from portal.core.db.session import db
from portal.oidc.grants import end_grants
from portal.signin.by_call import CallCheck
from portal.sms.models import Message, MessageKind, cancel_waiting
from portal.sms.outcomes import Reason


class Applied(ReplayResult):
    records: list[Path]
    since: datetime  # of the earliest


def end_every_sign_in() -> None:
    """Ends all sessions, tokens and codes: the backup cannot tell which have ended since."""
    for model in (BrowserSession, KnownBrowser, SignInLink, Code, CallCheck, LastSubmission):
        db.session.execute(delete(model))
    cancel_waiting(Message.kind.in_([MessageKind.CODE, MessageKind.SIGN_UP]), Reason.ENDED)
    end_grants()
    # By the time and not by one: tokens were issued under later epochs than the backup's too.
    later = User.token_epoch + int(clock.now().timestamp())
    db.session.execute(update(User).values(token_epoch=later, signed_out_at=clock.now()))


def apply_records(paths: Iterable[Path]) -> Applied | None:
    """Replays the records among these files. None if none is of this installation."""
    found = (Record(path) for path in {path.resolve() for path in paths})
    since = {record: heading.since for record in found if (heading := record.heading())}
    if not since:
        return None
    records = sorted(since, key=since.__getitem__)
    lines = [removal for record in records for removal in record.removals()]
    outcome = replay(removal for removal in lines if removal)
    damaged = [f"{count} damaged lines"] if (count := lines.count(None)) else []
    return Applied(
        applied=outcome.applied,
        not_applied=outcome.not_applied + damaged,
        records=[record.path for record in records],
        since=min(since.values()),
    )
