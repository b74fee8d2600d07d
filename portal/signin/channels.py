"""The ways to prove a phone that this installation has."""

from collections.abc import Callable

from sqlalchemy import select

from portal.accounts.codes import CODE_LENGTH, Challenge, asking_by
from portal.accounts.sessions import Proof
from portal.core.db.session import db
from portal.settings import current_settings
from portal.sms.models import Message
from portal.sms.outcomes import Channel
from portal.sms.queueing import catching_the_code


def offered_channels() -> list[Channel]:
    settings = current_settings()
    is_set_up = {
        Channel.SMS: True,
        Channel.TELEGRAM: settings.telegram_gateway_token,
        Channel.CALL: settings.call_in_api_key,
    }
    return [channel for channel, value in is_set_up.items() if value]


def send_by(channel: Channel, ask: Callable[[], None]) -> None:
    """Sends the code that `ask` makes by this channel, or by SMS if that one is not set up."""
    channel = channel if channel in offered_channels() else Channel.SMS
    with asking_by(channel), catching_the_code() as caught:
        ask()
    for message in caught:
        message.channel = channel


def proof_by(challenge: Challenge, typed: str) -> Proof:
    """Which way a code that has just been redeemed came."""
    if sum(map(str.isdecimal, typed)) > CODE_LENGTH:  # a call's is long, and the page types it
        return Proof.CALL
    carried_it = select(Message.channel).where(
        Message.phone_number == challenge.phone, Message.code_hash == challenge.hash(typed)
    )
    return (
        Proof.TELEGRAM if db.session.scalar(carried_it.limit(1)) is Channel.TELEGRAM else Proof.SMS
    )
