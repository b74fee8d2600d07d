"""Six-digit codes that prove a phone, and the limits on asking and guessing."""

import enum
import hmac
import secrets
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import func, select
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.sessions import require_own_ways_in
from portal.core import clock
from portal.core.db.rate_limits import Counter, Limit, network_of
from portal.core.db.session import Model, advisory_lock, db
from portal.core.errors import RateLimited, Refusal
from portal.core.i18n import N_
from portal.core.signing import keyed_hash

CODE_LENGTH = 6
CODE_LIFETIME = timedelta(minutes=10)
WRONG_GUESSES_PER_CODE = 5
DOUBLE_TAP_WINDOW = timedelta(seconds=30)

_HOUR = timedelta(hours=1)
_PAUSE = Limit(1, timedelta(seconds=60))
_REQUESTS = (_PAUSE, Limit(5, _HOUR), Limit(10, timedelta(days=1)))
_WRONG_GUESSES = (Limit(10, _HOUR),)
# An office of forty shares one address, and each of them may use up the hourly limit.
_PER_ADDRESS = (Limit(400, _HOUR),)

_channel: ContextVar[tuple[str, bool]] = ContextVar("channel of a code", default=("sms", True))


class CodeInvalid(Refusal):
    code = "IDENTITY_CODE_INVALID"
    status = 400
    message = N_("The code is wrong or has expired. Check it, or ask for a new one")


class CodeSpent(CodeInvalid):
    message = N_("After five wrong tries a code stops working. Ask for a new one")


class Purpose(enum.StrEnum):
    SIGN_IN = "SignIn"
    CHANGE_PHONE = "ChangePhone"


class Code(Model):
    __tablename__ = "sign_in_codes"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    challenge: Mapped[bytes] = mapped_column(index=True)
    code_hash: Mapped[bytes]
    wrong_guesses: Mapped[int] = mapped_column(default=0)
    # The network that asked for it has five guesses of its own, whatever others have typed.
    asker: Mapped[bytes | None]
    askers_wrong_guesses: Mapped[int] = mapped_column(server_default="0")
    expires_at: Mapped[datetime]
    used_at: Mapped[datetime | None]
    used_by_form: Mapped[bytes | None]


@dataclass(frozen=True)
class Challenge:
    """Which phone is to be proven, for what, and out of whose allowance.

    Codes and limits belong to an allowance. Everyone shares a phone's public one, so whoever
    has a better claim gets a private one, which strangers can neither use up nor spoil.

    A caller with no browser has only its network to show. So each network is also counted by
    itself, and goes on past a used-up allowance if it has a claim: to ask, that the account has
    signed in from it; to guess, that it asked for the code.
    """

    phone: str
    purpose: Purpose
    allowance: str
    address: str
    is_from_known_network: bool = False

    @property
    def key(self) -> bytes:
        return keyed_hash("challenge", self.phone, self.purpose, self.allowance)

    @property
    def counted_as(self) -> str:
        """The name in its counters. A sign-in's is its key, which each code's SMS keeps."""
        return self.key.hex() if self.purpose is Purpose.SIGN_IN else self.allowance

    @property
    def requests(self) -> Counter:
        return _requests(self.counted_as)

    @property
    def wrong_guesses(self) -> Counter:
        return _wrong_guesses(self.counted_as)

    @property
    def network(self) -> str:
        return network_of(self.address)

    @property
    def asker(self) -> bytes:
        return keyed_hash("asker", self.phone, self.network)

    def own(self, shared: Counter) -> Counter:
        return Counter(f"{shared.name} from {self.network}", shared.limits)

    def hash(self, code: str) -> bytes:
        return keyed_hash("code", self.phone, self.purpose, _digits(code))


@contextmanager
def asking_by(channel: str, *, carries_the_code: bool = True) -> Iterator[None]:
    """Counts the block's requests as this channel's. No code is kept unless it carries one."""
    token = _channel.set((channel, carries_the_code))
    try:
        yield
    finally:
        _channel.reset(token)


def issue_code(challenge: Challenge, *, decoy: bool = False) -> str:
    """Makes a code, and leaves earlier ones valid. Nothing typed matches a decoy."""
    require_own_ways_in()
    channel, carries_the_code = _channel.get()
    _count_request(challenge, channel)
    code = f"{secrets.randbelow(10**CODE_LENGTH):0{CODE_LENGTH}}"
    if carries_the_code:
        db.session.add(
            Code(
                challenge=challenge.key,
                code_hash=secrets.token_bytes(32) if decoy else challenge.hash(code),
                asker=challenge.asker,
                expires_at=clock.now() + CODE_LIFETIME,
            )
        )
    return code


def _count_request(challenge: Challenge, channel: str) -> None:
    """Counts a request or refuses it. A used-up hour or day keeps a try for each other channel."""
    shared, own = challenge.requests, challenge.own(challenge.requests)
    by_network = Counter(f"codes from:{challenge.network}", _PER_ADDRESS)
    by_network.check()
    name = (own if challenge.is_from_known_network else shared).name
    advisory_lock(name)

    def wait_for(limit: Limit) -> timedelta:
        wait = Counter(name, [limit]).wait()
        if wait and limit != _PAUSE:
            return min(wait, Counter(f"{name} by {channel}", [Limit(1, limit.per)]).wait())
        return wait

    if wait := max(map(wait_for, _REQUESTS)):
        raise RateLimited(wait)
    by_network.hit()
    for counter in (shared, own):
        counter.hit()
        Counter(f"{counter.name} by {channel}", _REQUESTS).hit()


class Lockout(NamedTuple):
    """The worst that the limits hold against a phone, in any of its allowances."""

    cannot_ask_for: timedelta
    cannot_guess_for: timedelta
    has_a_spent_code: bool  # and no good one beside it


def lockout_of(challenges: Collection[Challenge], other_keys: Collection[bytes]) -> Lockout:
    """Reads the limits of these challenges, and of those that are known only by their keys."""
    names = {each.counted_as for each in challenges} | {key.hex() for key in other_keys}
    spent = (
        select(Code.challenge)
        .where(Code.challenge.in_({*other_keys, *(each.key for each in challenges)}))
        .where(Code.expires_at > clock.now(), Code.used_at.is_(None))
        .group_by(Code.challenge)
        .having(func.min(Code.wrong_guesses) >= WRONG_GUESSES_PER_CODE)
    )
    return Lockout(
        max(_requests(name).wait() for name in names),
        max(_wrong_guesses(name).wait() for name in names),
        db.session.scalar(spent.limit(1)) is not None,
    )


class Voucher(NamedTuple):
    """Lets one long code work later, once something else has proven the phone."""

    challenge: bytes
    code_hash: bytes
    asker: bytes

    @classmethod
    def of(cls, challenge: Challenge, code: str) -> "Voucher":
        return cls(challenge.key, challenge.hash(code), challenge.asker)

    def honour(self) -> None:
        db.session.add(Code(**self._asdict(), expires_at=clock.now() + CODE_LIFETIME))


def has_live_code(challenge: Challenge) -> bool:
    return any(code.used_at is None for code in _open_codes(challenge))


def why_refused(challenge: Challenge) -> CodeInvalid:
    """The refusal for a failed guess, which says if the right code would have failed too."""
    is_any_unused = any(code.used_at is None for code in _unexpired_codes(challenge))
    return CodeSpent() if is_any_unused and not has_live_code(challenge) else CodeInvalid()


def last_proven_at(challenge: Challenge) -> datetime | None:
    query = select(func.max(Code.used_at)).where(
        Code.challenge == challenge.key, Code.used_at <= clock.horizon()
    )
    return db.session.scalar(query)


def redeem_code(challenge: Challenge, typed: str, *, form: str | None = None) -> bool:
    """Use the code up, or count a wrong guess.

    A wrong guess is a result and not an exception, because a rollback would erase the count.
    `form` is a secret of the page that the code was typed on. If that page is submitted twice,
    the browser only shows the second answer, so the second must succeed too.
    """
    require_own_ways_in()
    shared = challenge.wrong_guesses
    by_network = Counter(f"guesses from:{challenge.network}", _PER_ADDRESS)
    by_network.check()
    advisory_lock(shared.name)
    codes = _open_codes(challenge)
    if wait := shared.wait():
        codes = [code for code in codes if _is_askers(code, challenge)]
        if not codes:
            raise RateLimited(wait)
        challenge.own(shared).check()
    now = clock.now()
    guess = challenge.hash(typed)
    form_hash = keyed_hash("form", form) if form else None

    for code in codes:
        if not hmac.compare_digest(code.code_hash, guess):
            continue
        if code.used_at is None:
            code.used_at, code.used_by_form = now, form_hash
            return True
        if (
            form
            and code.used_by_form == form_hash
            and clock.is_recent(code.used_at, DOUBLE_TAP_WINDOW)
        ):
            return True

    for code in codes:
        code.wrong_guesses += 1
        code.askers_wrong_guesses += code.asker == challenge.asker
    for counter in (by_network, shared, challenge.own(shared)):
        counter.hit()
    return False


def _requests(name: str) -> Counter:
    return Counter(f"codes:{name}", _REQUESTS)


def _wrong_guesses(name: str) -> Counter:
    return Counter(f"guesses:{name}", _WRONG_GUESSES)


def _unexpired_codes(challenge: Challenge) -> list[Code]:
    query = select(Code).where(Code.challenge == challenge.key, Code.expires_at > clock.now())
    return list(db.session.scalars(query))


def _open_codes(challenge: Challenge) -> list[Code]:
    """The codes at which this caller may still guess."""
    return [
        code
        for code in _unexpired_codes(challenge)
        if code.wrong_guesses < WRONG_GUESSES_PER_CODE or _is_askers(code, challenge)
    ]


def _is_askers(code: Code, challenge: Challenge) -> bool:
    return code.asker == challenge.asker and code.askers_wrong_guesses < WRONG_GUESSES_PER_CODE


def _digits(typed: str) -> str:
    return "".join(str(unicodedata.decimal(char)) for char in typed if char.isdecimal())
