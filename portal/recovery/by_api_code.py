"""Trading a code for an account in one call, as a program does."""

from pydantic import Field

from portal.accounts.codes import Challenge, why_refused
from portal.accounts.sessions import Proven
from portal.accounts.users import PhoneRequest, User, find_or_create_user
from portal.core import clock
from portal.core.db.session import savepoint
from portal.core.documents import OptionalName
from portal.core.errors import Refusal
from portal.recovery.releasing import release_phone
from portal.signin.by_code import open_account, prove_phone
from portal.signin.long_unused import LongUnused, count_wrong_name


class CodeTrade(PhoneRequest):
    code: str = Field(max_length=100)
    name: OptionalName = None
    new_account: bool = Field(False, strict=True)


def trade_code(challenge: Challenge, trade: CodeTrade) -> tuple[User, Proven] | Refusal:
    """Commit even after a refusal, so that a wrong guess counts. A wrong name spends no code."""
    try:
        with savepoint():
            if (proof := prove_phone(challenge, trade.code)) is None:
                return why_refused(challenge)
            proven = Proven(proof, clock.now())
            if user := open_account(challenge.phone, challenge.address, None, trade.name):
                return user, proven
            if not trade.new_account:
                raise LongUnused
            return release_phone(find_or_create_user(challenge.phone).id, proven, None), proven
    except LongUnused as refusal:
        if trade.name:
            count_wrong_name(challenge.phone)
        return refusal
