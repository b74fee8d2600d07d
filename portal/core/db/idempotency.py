"""Makes a repeated request return its first result instead of doing the work again."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import JSON
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db import statements
from portal.core.db.session import Model, db
from portal.core.db.statements import Step
from portal.core.documents import Document
from portal.core.errors import Fault, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.core.signing import keyed_hash

KEY_HEADER = "Idempotency-Key"

R = TypeVar("R")
D = TypeVar("D", bound=Document)


class KeyReused(Refusal):
    code = "IDEMPOTENCY_KEY_REUSED"
    status = 422
    message = N_("This idempotency key was already used for a different request")


class IdempotencyRecord(Model):
    __tablename__ = "idempotency_records"

    key: Mapped[UUID] = mapped_column(primary_key=True)
    scope: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[bytes]
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(index=True)


_CLAIM = """
INSERT INTO identity.idempotency_records (key, scope, fingerprint, created_at, result)
SELECT %(key)s, %(scope)s, %(fingerprint)s, %(claimed_at)s, %(result)s::json WHERE {go_ahead}
ON CONFLICT (key, scope) DO NOTHING RETURNING true
"""
_FINISH = """
UPDATE identity.idempotency_records SET result = %(result)s
WHERE key = %(key)s AND scope = %(scope)s
"""


@dataclass(frozen=True)
class IdempotencyKey:
    """A key as the caller wrote it, and whose key it is."""

    key: str | None
    route: str
    actor_id: UUID
    company_id: UUID | None

    @property
    def scope(self) -> str:
        return f"{self.route}:{self.actor_id}:{self.company_id}"

    def claiming(self, request: object, result: Document | None = None) -> Step:
        """A step that claims the key, and passes only for the first attempt with it."""
        if (key := _read_key(self.key)) is None:
            raise InvalidInput([_not_a_key()])
        record = {"key": key, "scope": self.scope, "fingerprint": _fingerprint(request)}
        stored = result and result.model_dump_json()
        return Step(_CLAIM, record | {"claimed_at": clock.now(), "result": stored})


@dataclass(frozen=True)
class Outcome(Generic[D]):
    result: D
    replayed: bool


def run_once(
    attempt: IdempotencyKey,
    read_request: Callable[[], R],
    work: Callable[[R], D],
    result_type: type[D],
) -> Outcome[D]:
    """Do the work, or return what it gave the first time.

    Two requests are the same if they read the same. The record commits with the work, so only
    successes are kept, and a repeat that arrives meanwhile waits for the verdict.
    """
    key, scope = _read_key(attempt.key), attempt.scope
    try:
        request = read_request()
    except InvalidInput as invalid:
        if key and db.session.get(IdempotencyRecord, (key, scope)):
            raise KeyReused from None
        raise InvalidInput(invalid.faults if key else [_not_a_key(), *invalid.faults]) from None

    claim = attempt.claiming(request)
    if claim.run():
        result = work(request)
        statements.run(_FINISH, key=key, scope=scope, result=result.model_dump_json())
        return Outcome(result, replayed=False)

    first = db.session.get_one(IdempotencyRecord, (key, scope))
    if first.fingerprint != claim.values["fingerprint"]:
        raise KeyReused
    return Outcome(result_type.model_validate(first.result), replayed=True)


def _not_a_key() -> Fault:
    return Fault(KEY_HEADER, gettext("Must be a UUID"))


def _fingerprint(request: object) -> bytes:
    """A hash of the request without its empty fields, so that a new field does not change it."""
    plain = to_jsonable_python(request, exclude_none=True, fallback=repr)
    return keyed_hash("request", json.dumps(plain, sort_keys=True))


def _read_key(text: str | None) -> UUID | None:
    try:
        return UUID((text or "").strip().strip('"'))
    except ValueError:
        return None
