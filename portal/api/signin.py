"""Sign-in by SMS code, for a token."""

from typing import Literal
from uuid import UUID

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from portal.accounts.codes import CodeInvalid
from portal.accounts.sessions import OnlyThroughThePlatform
from portal.accounts.users import PhoneRequest
from portal.api.documents import TokenDocument
from portal.api.inputs import json_body
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.core.db.session import transaction
from portal.core.errors import RateLimited, Refusal
from portal.recovery.by_api_code import CodeTrade, trade_code
from portal.signin.by_code import send_sign_in_code, sign_in_challenge
from portal.signin.channels import send_by
from portal.signin.long_unused import LongUnused
from portal.sms.outcomes import Channel

bp = Blueprint("auth", __name__, url_prefix="/auth")


class CodeRequest(PhoneRequest):
    channel: Literal["sms", "telegram"] = "sms"


class TokenRequest(CodeTrade):
    company_id: UUID | None = None


@bp.post("/codes")
@opened_to(anyone=True)
@described(
    "Ask for a code", status=202, body=CodeRequest, refusals=[OnlyThroughThePlatform, RateLimited]
)
def send_code() -> ResponseReturnValue:
    """The answer is the same whether or not the phone is known."""
    wanted = CodeRequest.read(json_body())
    with transaction():
        challenge = sign_in_challenge(wanted.phone_number, str(request.remote_addr))
        send_by(Channel(wanted.channel), lambda: send_sign_in_code(challenge))
    return {}, 202


@bp.post("/tokens")
@opened_to(anyone=True)
@described(
    "Trade a code for a token",
    body=TokenRequest,
    gives=TokenDocument,
    refusals=[CodeInvalid, LongUnused, OnlyThroughThePlatform, RateLimited],
)
def create_token() -> ResponseReturnValue:
    """Name a `companyId` to use the token under `/companies/my`."""
    wanted = TokenRequest.read(json_body())
    with transaction():
        challenge = sign_in_challenge(wanted.phone_number, str(request.remote_addr))
        traded = trade_code(challenge, wanted)
    if isinstance(traded, Refusal):
        raise traded
    return TokenDocument.issued_to(*traded, wanted.company_id).as_json()
