"""When a sign-in to an app holds, and how it ends."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, insert, literal, select, update

from portal.accounts.users import User
from portal.companies.models import Company, CompanyStatus, Membership, MembershipStatus
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.oidc.models import App, Consent, Grant, Logout

CODE_LIFETIME = timedelta(minutes=2)
IDLE_LIFETIME = timedelta(days=30)  # each refresh renews it
MAX_GRANTS = 20  # of one person in one app; and as many unused codes

_STANDS = exists().where(
    App.id == Grant.app_id,
    App.deleted_at.is_(None),
    Company.id == App.company_id,
    Company.status == CompanyStatus.ACTIVE,
    Membership.company_id == App.company_id,
    Membership.user_id == Grant.user_id,
    Membership.status == MembershipStatus.ACTIVE,
    Membership.paused_at.is_(None),
    User.id == Grant.user_id,
    User.token_epoch == Grant.token_epoch,
    Consent.app_id == Grant.app_id,
    Consent.user_id == Grant.user_id,
)


def find_grant(grant_id: UUID, *, lock: bool = False) -> Grant | None:
    """The grant, if it still holds. Every use of a token asks, so access ends without a job."""
    query = select(Grant).where(Grant.id == grant_id, Grant.expires_at > clock.now(), _STANDS)
    return db.session.scalar(query.with_for_update(of=Grant) if lock else query)


def end_void_grants(
    *, company_id: UUID | None = None, user_ids: Collection[UUID] | None = None
) -> None:
    """Ends the grants that no longer hold, so that their apps hear and they cannot come back."""
    which = [~_STANDS]
    if company_id:
        which.append(Grant.app_id.in_(select(App.id).where(App.company_id == company_id)))
    if user_ids is not None:
        which.append(is_one_of(Grant.user_id, user_ids))
    end_grants(*which)


def sweep_grants() -> bool:
    """Ends the grants that have lapsed, or were made at the moment when access ended."""
    end_grants(~_STANDS | (Grant.expires_at <= clock.now()))
    return False


def end_grants_of_session(user_id: UUID, session_id: UUID) -> None:
    end_grants(Grant.user_id == user_id, Grant.session_id == session_id)


def follow_session(user_id: UUID, old_id: UUID, new_id: UUID) -> None:
    """Moves grants to the new session when a person signs in again in the same browser."""
    theirs = update(Grant).where(Grant.user_id == user_id, Grant.session_id == old_id)
    db.session.execute(theirs.values(session_id=new_id))


def keep_the_latest(grant: Grant) -> None:
    """Ends all but the latest grants. Codes are counted apart, so many of them sign nobody out."""
    alike = select(Grant.id).where(
        Grant.user_id == grant.user_id,
        Grant.app_id == grant.app_id,
        Grant.generation > 0 if grant.generation else Grant.generation == 0,
    )
    end_grants(Grant.id.in_(alike.order_by(Grant.expires_at.desc()).offset(MAX_GRANTS)))


def end_grants(*which: ColumnElement[bool]) -> None:
    """Deletes the grants, and queues a logout for each that its app had taken up."""
    db.session.flush()
    columns = (Grant.id, Grant.app_id, Grant.user_id, Grant.generation)
    ended = delete(Grant).where(*which).returning(*columns).cte("ended")
    to_tell = (
        select(ended.c.id, ended.c.app_id, ended.c.user_id, literal(clock.now()))
        .join(App, App.id == ended.c.app_id)
        .where(ended.c.generation > 0, App.backchannel_logout_uri.is_not(None))
    )
    queue = insert(Logout).from_select(["grant_id", "app_id", "user_id", "due_at"], to_tell)
    db.session.connection().execute(queue.add_cte(ended))
