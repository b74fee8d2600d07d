"""Six-digit codes that prove a phone, and the limits on asking and guessing."""

import enum
import hmac
import secrets
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.database import Model, db
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.core.rate_limits import Counter, Limit
from portal.core.signing import keyed_hash

CODE_LENGTH = 6
CODE_LIFETIME = timedelta(minutes=10)
WRONG_GUESSES_PER_CODE = 5
DOUBLE_TAP_WINDOW = timedelta(seconds=30)

_HOUR = timedelta(hours=1)
_REQUESTS = (Limit(1, timedelta(seconds=60)), Limit(5, _HOUR), Limit(10, timedelta(days=1)))
_WRONG_GUESSES = (Limit(10, _HOUR),)
# An office of forty shares one address, and each of them may use up the hourly limit.
_PER_ADDRESS = (Limit(400, _HOUR),)


class CodeInvalid(Refusal):
    code = "IDENTITY_CODE_INVALID"
    status = 400
    message = N_("The code is wrong or has expired. Check it, or ask for a new one")


class Purpose(enum.StrEnum):
    SIGN_IN = "SignIn"
    CHANGE_PHONE = "ChangePhone"


class Code(Model):
    __tablename__ = "sign_in_codes"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    challenge: Mapped[bytes] = mapped_column(index=True)
    code_hash: Mapped[bytes]
    wrong_guesses: Mapped[int] = mapped_column(default=0)
    expires_at: Mapped[datetime]
    used_at: Mapped[datetime | None]
    used_by_form: Mapped[bytes | None]


@dataclass(frozen=True)
class Challenge:
    """Which phone is to be proven, for what, and out of whose allowance.

    Codes and limits belong to an allowance. Everyone shares a phone's public one, so whoever
    has a better claim gets a private one, which strangers can neither use up nor spoil.
    """

    phone: str
    purpose: Purpose
    allowance: str
    address: str

    @property
    def key(self) -> bytes:
        return keyed_hash("challenge", self.phone, self.purpose, self.allowance)

    @property
    def requests(self) -> Counter:
        return Counter(f"codes:{self.allowance}", _REQUESTS)

    @property
    def wrong_guesses(self) -> Counter:
        return Counter(f"guesses:{self.allowance}", _WRONG_GUESSES)

    def hash(self, code: str) -> bytes:
        return keyed_hash("code", self.phone, self.purpose, code)


def issue_code(challenge: Challenge, *, decoy: bool = False) -> str:
    """Earlier codes stay valid. A decoy behaves like any code, but nothing typed matches it."""
    counters = [Counter(f"codes from:{challenge.address}", _PER_ADDRESS), challenge.requests]
    for counter in counters:
        counter.check()
        counter.hit()
    code = f"{secrets.randbelow(10**CODE_LENGTH):0{CODE_LENGTH}}"
    db.session.add(
        Code(
            challenge=challenge.key,
            code_hash=secrets.token_bytes(32) if decoy else challenge.hash(code),
            expires_at=clock.now() + CODE_LIFETIME,
        )
    )
    return code


def has_live_code(challenge: Challenge) -> bool:
    return any(code.used_at is None for code in _unexpired_codes(challenge))


def was_just_proven(challenge: Challenge) -> bool:
    query = select(Code.id).where(
        Code.challenge == challenge.key, Code.used_at > clock.now() - CODE_LIFETIME
    )
    return db.session.scalar(query.limit(1)) is not None


def redeem_code(challenge: Challenge, typed: str, *, form: str | None = None) -> bool:
    """Use the code up, or count a wrong guess.

    A wrong guess is a result and not an exception, because a rollback would erase the count.
    `form` is a secret of the page that the code was typed on. If that page is submitted twice,
    the browser only shows the second answer, so the second must succeed too.
    """
    counters = [Counter(f"guesses from:{challenge.address}", _PER_ADDRESS), challenge.wrong_guesses]
    for counter in counters:
        counter.check()
    now = clock.now()
    guess = challenge.hash(_digits(typed))
    form_hash = keyed_hash("form", form) if form else None
    codes = _unexpired_codes(challenge)

    for code in codes:
        if not hmac.compare_digest(code.code_hash, guess):
            continue
        if code.used_at is None:
            code.used_at, code.used_by_form = now, form_hash
            return True
        if form and code.used_by_form == form_hash and now < code.used_at + DOUBLE_TAP_WINDOW:
            return True

    for code in codes:
        code.wrong_guesses += 1
    for counter in counters:
        counter.hit()
    return False


def _unexpired_codes(challenge: Challenge) -> list[Code]:
    query = select(Code).where(
        Code.challenge == challenge.key,
        Code.expires_at > clock.now(),
        Code.wrong_guesses < WRONG_GUESSES_PER_CODE,
    )
    return list(db.session.scalars(query))


def _digits(typed: str) -> str:
    return "".join(str(unicodedata.decimal(char)) for char in typed if char.isdecimal())
