"""Sign-in by SMS code, for a token."""

from typing import Literal
from uuid import UUID

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from pydantic import Field

from portal.accounts.codes import CodeInvalid, why_refused
from portal.accounts.tokens import TOKEN_LIFETIME, issue_token
from portal.accounts.users import PhoneRequest
from portal.api.contract.described import described
from portal.api.documents import TokenDocument
from portal.api.inputs import json_body
from portal.core.database import transaction
from portal.core.errors import RateLimited
from portal.notifications.outcomes import Channel
from portal.notifications.queueing import send_by
from portal.workflows.sign_in import send_sign_in_code, sign_in_challenge, sign_in_with_code

bp = Blueprint("auth", __name__, url_prefix="/auth")


class CodeRequest(PhoneRequest):
    channel: Literal["sms", "telegram"] = "sms"


class TokenRequest(PhoneRequest):
    code: str = Field(max_length=100)
    company_id: UUID | None = None


@bp.post("/codes")
@described("Ask for a code", status=202, body=CodeRequest, refusals=[RateLimited])
def send_code() -> ResponseReturnValue:
    """The answer is the same whether or not the phone is known."""
    wanted = CodeRequest.read(json_body())
    with transaction():
        challenge = sign_in_challenge(wanted.phone_number, str(request.remote_addr))
        send_by(Channel(wanted.channel), lambda: send_sign_in_code(challenge))
    return {}, 202


@bp.post("/tokens")
@described(
    "Trade a code for a token",
    body=TokenRequest,
    gives=TokenDocument,
    refusals=[CodeInvalid, RateLimited],
)
def create_token() -> ResponseReturnValue:
    """Name a `companyId` to use the token under `/companies/my`."""
    wanted = TokenRequest.read(json_body())
    with transaction():
        challenge = sign_in_challenge(wanted.phone_number, str(request.remote_addr))
        user = sign_in_with_code(challenge, wanted.code)
    if user is None:
        with transaction():
            raise why_refused(challenge)
    return TokenDocument(
        access_token=issue_token(user, wanted.company_id),
        token_type="Bearer",
        expires_in=int(TOKEN_LIFETIME.total_seconds()),
        user_id=user.id,
    ).as_json()
