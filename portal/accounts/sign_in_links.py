"""Single-use links that the operator hands out when SMS is down."""

import secrets
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.sessions import require_own_ways_in
from portal.accounts.users import User, get_live_user
from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.core.signing import keyed_hash

LINK_LIFETIME = timedelta(minutes=15)
LINK_PATH = "/sign-in/link/"


class SignInLink(Model):
    __tablename__ = "sign_in_links"

    token_hash: Mapped[bytes] = mapped_column(primary_key=True)
    user_id: Mapped[UUID] = mapped_column(references("users"))
    token_epoch: Mapped[int]
    expires_at: Mapped[datetime]


def issue_sign_in_link(user_id: UUID) -> str:
    """Makes a link and returns its path, without the portal's address."""
    require_own_ways_in()
    user, token = get_live_user(user_id), secrets.token_urlsafe(32)
    db.session.add(
        SignInLink(
            token_hash=keyed_hash("link", token),
            user_id=user.id,
            token_epoch=user.token_epoch,
            expires_at=clock.now() + LINK_LIFETIME,
        )
    )
    return LINK_PATH + token


def owner_of_link(token: str) -> User | None:
    return db.session.scalar(select(User).join(SignInLink).where(_is_live(token)))


def redeem_sign_in_link(token: str) -> UUID | None:
    """Uses the link up and returns the user's id. None if it is used, expired or unknown."""
    return db.session.scalar(
        delete(SignInLink)
        .where(SignInLink.user_id == User.id, _is_live(token))
        .returning(SignInLink.user_id)
    )


def _is_live(token: str) -> ColumnElement[bool]:
    return (
        (SignInLink.token_hash == keyed_hash("link", token))
        & (SignInLink.expires_at > clock.now())
        & (SignInLink.token_epoch == User.token_epoch)
    )
