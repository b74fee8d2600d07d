"""Gives a refresh that is repeated at once the same answer, since apps refresh in parallel."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from portal.core import clock
from portal.core.signing import seal, unseal
from portal.oidc.tokens import Token

GRACE = timedelta(seconds=30)
_MOST_KEPT = 5
_PURPOSE = "refresh answer"


def keep_answer(token: Token, answer: dict[str, Any]) -> None:
    """Stores the answer on the grant, by the token's generation, and forgets the older ones."""
    earlier = token.grant.recent_answers or {}
    recent = [number for number in sorted(earlier, key=int) if _opened(earlier[number])]
    sealed = seal(_PURPOSE, json.dumps([clock.now().timestamp(), answer]))
    kept = {number: earlier[number] for number in recent[1 - _MOST_KEPT :]}
    token.grant.recent_answers = kept | {str(token.generation): sealed}


def recent_answer(token: Token) -> dict[str, Any] | None:
    sealed = (token.grant.recent_answers or {}).get(str(token.generation))
    return _opened(sealed) if sealed else None


def _opened(sealed: str) -> dict[str, Any] | None:
    given_at, answer = json.loads(unseal(_PURPOSE, sealed) or "[0, null]")
    return answer if clock.is_recent(datetime.fromtimestamp(given_at, UTC), GRACE) else None
