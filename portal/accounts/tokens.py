"""The portal's own JWTs. They say who is calling; what they may do is read on each request."""

from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

import jwt
from sqlalchemy import select

from portal.accounts.users import User
from portal.core import clock
from portal.core.database import db
from portal.core.errors import Unauthorized
from portal.core.signing import keyed_hash

TOKEN_LIFETIME = timedelta(hours=1)
_ISSUER = "agent-portal"
_ALGORITHM = "HS256"


class Bearer(NamedTuple):
    user_id: UUID
    company_id: UUID | None


def issue_token(user: User, company_id: UUID | None) -> str:
    claims = {
        "iss": _ISSUER,
        "sub": str(user.id),
        "exp": clock.now() + TOKEN_LIFETIME,
        "epoch": user.token_epoch,
    }
    if company_id:
        claims["tenant_id"] = str(company_id)
    return jwt.encode(claims, keyed_hash("jwt"), _ALGORITHM)


def read_token(token: str) -> Bearer:
    try:
        claims = jwt.decode(
            token, keyed_hash("jwt"), [_ALGORITHM], {"require": ["exp", "sub"]}, issuer=_ISSUER
        )
    except jwt.InvalidTokenError:
        raise Unauthorized from None
    user_id = UUID(claims["sub"])
    if db.session.scalar(select(User.token_epoch).where(User.id == user_id)) != claims["epoch"]:
        raise Unauthorized
    return Bearer(user_id, UUID(claims["tenant_id"]) if "tenant_id" in claims else None)
