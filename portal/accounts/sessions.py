"""Browser sessions, and the browsers that an account has used before."""

import secrets
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import ForeignKey, bindparam, delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.passkeys import Passkey, remove_passkeys
from portal.accounts.users import User, lock_user, move_to_phone
from portal.core import clock
from portal.core.database import Model, db, references
from portal.core.signing import keyed_hash
from portal.core.text import has_control_characters

SESSION_LIFETIME = timedelta(days=30)
_MAX_USER_AGENT_LENGTH = 300


class BrowserSession(Model):
    __tablename__ = "sessions"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    token_hash: Mapped[bytes] = mapped_column(unique=True)
    user_id: Mapped[UUID] = mapped_column(references("users"), index=True)
    user_agent: Mapped[str]
    passkey_id: Mapped[UUID | None] = mapped_column(
        ForeignKey(Passkey.id, ondelete="SET NULL"), index=True
    )
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]


class KnownBrowser(Model):
    """Outlives the session, and earns a browser, or a network, its own allowance of codes."""

    __tablename__ = "known_browsers"

    user_id: Mapped[UUID] = mapped_column(references("users"), primary_key=True)
    browser_hash: Mapped[bytes] = mapped_column(primary_key=True)
    created_at: Mapped[datetime]


class SignedIn(NamedTuple):
    user: User
    session_id: UUID


_SIGNED_IN = (
    select(User, BrowserSession.id)
    .join(BrowserSession)
    .where(BrowserSession.token_hash == bindparam("hash"))
    .where(BrowserSession.expires_at > bindparam("now"))
    .execution_options(prepare=True)
)


def start_session(
    user_id: UUID, browser: str, user_agent: str, passkey_id: UUID | None = None
) -> str:
    """Returns the token for the cookie. Only its hash is stored."""
    token, now = secrets.token_urlsafe(32), clock.now()
    if has_control_characters(user_agent):
        user_agent = ""
    db.session.add(
        BrowserSession(
            token_hash=keyed_hash("session", token),
            user_id=user_id,
            user_agent=user_agent[:_MAX_USER_AGENT_LENGTH],
            passkey_id=passkey_id,
            created_at=now,
            expires_at=now + SESSION_LIFETIME,
        )
    )
    _remember(user_id, keyed_hash("browser", browser))
    return token


def find_session(token: str) -> SignedIn | None:
    values = {"hash": keyed_hash("session", token), "now": clock.now()}
    row = db.session.execute(_SIGNED_IN, values).one_or_none()
    return SignedIn(*row) if row else None


def signed_in_at(session_id: UUID) -> datetime | None:
    return db.session.scalar(
        select(BrowserSession.created_at).where(BrowserSession.id == session_id)
    )


def is_by_passkey(session_id: UUID) -> bool:
    its = select(BrowserSession.passkey_id).where(BrowserSession.id == session_id)
    return db.session.scalar(its) is not None


def sessions_of(user_id: UUID) -> list[BrowserSession]:
    query = select(BrowserSession).where(
        BrowserSession.user_id == user_id, BrowserSession.expires_at > clock.now()
    )
    return list(db.session.scalars(query.order_by(BrowserSession.created_at.desc())))


def is_known_browser(user_id: UUID, browser: str) -> bool:
    return db.session.get(KnownBrowser, (user_id, keyed_hash("browser", browser))) is not None


def remember_network(user_id: UUID, network: str) -> None:
    _remember(user_id, keyed_hash("network", str(user_id), network))


def is_known_network(user_id: UUID, network: str) -> bool:
    known = (user_id, keyed_hash("network", str(user_id), network))
    return db.session.get(KnownBrowser, known) is not None


def end_session(user_id: UUID, session_id: UUID) -> None:
    db.session.execute(
        delete(BrowserSession).where(
            BrowserSession.user_id == user_id, BrowserSession.id == session_id
        )
    )


def sign_out_everywhere(user_id: UUID) -> None:
    """Ends sessions, tokens and unused sign-in links, and forgets the browsers."""
    lock_user(user_id).token_epoch += 1
    db.session.execute(delete(BrowserSession).where(BrowserSession.user_id == user_id))
    db.session.execute(delete(KnownBrowser).where(KnownBrowser.user_id == user_id))


def change_phone(user_id: UUID, phone: str) -> None:
    """Whoever got in with the old number is put out."""
    sign_out_everywhere(user_id)
    move_to_phone(lock_user(user_id), phone)


def erase_account(user_id: UUID, placeholder: str) -> None:
    """The row stays, because history points to it. Nobody can sign in to it again."""
    user = lock_user(user_id)
    user.name, user.search_key, user.language = None, "", None
    user.is_operator = False
    remove_passkeys(user_id)
    change_phone(user_id, placeholder)


def _remember(user_id: UUID, mark: bytes) -> None:
    known = insert(KnownBrowser).values(user_id=user_id, browser_hash=mark, created_at=clock.now())
    db.session.execute(known.on_conflict_do_nothing())
