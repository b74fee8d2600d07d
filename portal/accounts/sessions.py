"""Browser sessions, and the browsers that an account has used before."""

import enum
import secrets
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import Boolean, ForeignKey, bindparam, delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.events import PersonChange, record_person_change
from portal.accounts.former_phones import note_former_phone
from portal.accounts.passkeys import Passkey
from portal.accounts.users import User, lock_user, move_to_phone, note_use
from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.core.errors import Forbidden
from portal.core.i18n import N_, gettext
from portal.core.signing import keyed_hash
from portal.core.text import has_control_characters
from portal.settings import current_settings

SESSION_LIFETIME = timedelta(days=30)
PROOF_LASTS = timedelta(minutes=10)
_MAX_USER_AGENT_LENGTH = 300


class OnlyThroughThePlatform(Forbidden):
    message = N_("On this portal, signing in and phone numbers are up to %(platform)s")

    @property
    def title(self) -> str:
        return gettext(self.message, platform=current_settings().platform_name)


class Proof(enum.StrEnum):
    """How a session or a token was proven."""

    SMS = "Sms"
    TELEGRAM = "Telegram"
    CALL = "Call"
    PASSKEY = "Passkey"
    PLATFORM = "Platform"
    OPERATOR = "Operator"  # a link or a token that an operator made


class Proven(NamedTuple):
    """How and when the person at a session or a token showed who they are."""

    by: Proof
    at: datetime

    @property
    def is_a_fresh_code(self) -> bool:
        by_a_code = self.by in (Proof.SMS, Proof.TELEGRAM, Proof.CALL)
        return by_a_code and clock.is_recent(self.at, PROOF_LASTS)


class PlatformProof(NamedTuple):
    """What a session keeps of a sign-in through the platform."""

    proven_at: datetime
    sid: str | None  # of the provider's session, hashed
    issued_at: datetime  # of the ID token, by the provider's clock


class BrowserSession(Model):
    __tablename__ = "sessions"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    token_hash: Mapped[bytes] = mapped_column(unique=True)
    user_id: Mapped[UUID] = mapped_column(references("users"), index=True)
    user_agent: Mapped[str]
    passkey_id: Mapped[UUID | None] = mapped_column(
        ForeignKey(Passkey.id, ondelete="SET NULL"), index=True
    )
    proof: Mapped[Proof | None]  # none if it is older than this column
    proven_at: Mapped[datetime | None]  # none if that was as it began
    platform_sid: Mapped[str | None] = mapped_column(index=True)
    platform_issued_at: Mapped[datetime | None]
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]


class KnownBrowser(Model):
    """A browser or network that an account has used. It has its own allowance of codes."""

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
    .where(bindparam("any_proof", type_=Boolean) | (BrowserSession.proof == Proof.PLATFORM))
    .execution_options(prepare=True)
)


def require_own_ways_in() -> None:
    """Opens a session and returns its cookie's token, of which only the hash is stored."""
    if current_settings().oidc_only:
        raise OnlyThroughThePlatform


def start_session(
    user_id: UUID,
    browser: str,
    user_agent: str,
    proof: Proof,
    *,
    passkey_id: UUID | None = None,
    platform: PlatformProof | None = None,
) -> str:
    """Returns the token for the cookie. Only its hash is stored."""
    if platform is None:
        require_own_ways_in()
    token, now = secrets.token_urlsafe(32), clock.now()
    if has_control_characters(user_agent):
        user_agent = ""
    db.session.add(
        BrowserSession(
            token_hash=keyed_hash("session", token),
            user_id=user_id,
            user_agent=user_agent[:_MAX_USER_AGENT_LENGTH],
            passkey_id=passkey_id,
            proof=proof,
            proven_at=platform and platform.proven_at,
            platform_sid=platform and platform.sid,
            platform_issued_at=platform and platform.issued_at,
            created_at=now,
            expires_at=now + SESSION_LIFETIME,
        )
    )
    _remember(user_id, keyed_hash("browser", browser))
    note_use(user_id)
    return token


def find_session(token: str) -> SignedIn | None:
    """While the platform is the only way in, only a session that it proved."""
    any_proof = not current_settings().oidc_only
    values = {"hash": keyed_hash("session", token), "now": clock.now(), "any_proof": any_proof}
    row = db.session.execute(_SIGNED_IN, values).one_or_none()
    return SignedIn(*row) if row else None


def signed_in_at(session_id: UUID) -> datetime | None:
    """When the person proved who they are. The platform may have seen that before the session."""
    proven_at = func.coalesce(BrowserSession.proven_at, BrowserSession.created_at)
    return db.session.scalar(select(proven_at).where(BrowserSession.id == session_id))


def how_proven(session_id: UUID) -> Proven | None:
    """None if the session has ended, or is from before its proof was recorded."""
    session = db.session.get(BrowserSession, session_id)
    if session is None or session.proof is None:
        return None
    return Proven(session.proof, session.proven_at or session.created_at)


def passkey_of(session_id: UUID) -> UUID | None:
    """The passkey that the session was opened with."""
    return db.session.scalar(
        select(BrowserSession.passkey_id).where(BrowserSession.id == session_id)
    )


def is_by_passkey(session_id: UUID) -> bool:
    return passkey_of(session_id) is not None


def sessions_of(user_id: UUID) -> list[BrowserSession]:
    query = select(BrowserSession).where(
        BrowserSession.user_id == user_id, BrowserSession.expires_at > clock.now()
    )
    return list(db.session.scalars(query.order_by(BrowserSession.created_at.desc())))


def is_known_browser(user_id: UUID, browser: str) -> bool:
    return first_signed_in_at(user_id, browser) is not None


def first_signed_in_at(user_id: UUID, browser: str) -> datetime | None:
    known = db.session.get(KnownBrowser, (user_id, keyed_hash("browser", browser)))
    return known.created_at if known else None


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
    user = lock_user(user_id)
    user.token_epoch, user.signed_out_at = user.token_epoch + 1, clock.now()
    db.session.execute(delete(BrowserSession).where(BrowserSession.user_id == user_id))
    db.session.execute(delete(KnownBrowser).where(KnownBrowser.user_id == user_id))


def change_phone(user_id: UUID, phone: str) -> None:
    """Moves the account to the number, and signs out whoever got in with the old one."""
    sign_out_everywhere(user_id)
    user = lock_user(user_id)
    if phone != user.phone_number:
        note_former_phone(user_id, user.phone_number)
        move_to_phone(user, phone)
        record_person_change(PersonChange.PHONE_CHANGED, user_id)


def _remember(user_id: UUID, mark: bytes) -> None:
    known = insert(KnownBrowser).values(user_id=user_id, browser_hash=mark, created_at=clock.now())
    db.session.execute(known.on_conflict_do_nothing())
