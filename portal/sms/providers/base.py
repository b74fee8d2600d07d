"""What the queue asks of a provider.

No provider has an idempotent send, so what matters most about a failure is whether the message
may have left. A failure's text is logged: it must hold no secret, phone or message text.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import ClassVar
from uuid import UUID

from portal.settings import Settings
from portal.sms.outcomes import Reason, SmsStatus


@dataclass(frozen=True)
class Sms:
    id: UUID
    phone: str = field(repr=False)
    text: str = field(repr=False)
    valid_for: timedelta
    report_url: str = field(repr=False)  # signed, for this message alone; it has no query yet
    asked_from: str | None = field(default=None, repr=False)  # for a code, the person's address


@dataclass(frozen=True)
class Handed:
    """A message that went, or may have gone, to the provider."""

    id: UUID
    phone: str = field(repr=False)
    provider_id: str | None  # none if the send got no answer
    at: datetime


@dataclass(frozen=True)
class SendResult:
    """A provider's word on a message: Sent, Delivered or Failed.

    From `ask`, Queued means that it never got it, and Unknown that it will never tell.
    """

    status: SmsStatus
    reason: Reason | None = None
    provider_id: str | None = None
    detail: str | None = None  # the provider's own code, for the log
    cost: str | None = None  # with its currency
    may_be_the_account: bool = False  # the provider refuses an account and a message alike


class ProviderError(Exception):
    pass


class TryLater(ProviderError):
    """It did not leave, and the cause should pass by itself."""


class NotThisOneYet(TryLater):
    """It did not leave, for a cause that is this message's alone, so others need not wait."""


class AccountFailure(ProviderError):
    """It did not leave, and nothing will until someone pays or fixes the settings."""

    def __init__(self, *args: object, rest: timedelta | None = None) -> None:
        super().__init__(*args)
        self.rest = rest  # if trying sooner would do harm


class NoAnswer(ProviderError):
    """No clear answer came, so the message may have left."""


class Provider(ABC):
    """An adapter for one SMS provider. One instance serves many threads."""

    can_be_asked: ClassVar[bool] = False
    messages_a_question: ClassVar[int] = 1
    between_questions: ClassVar[timedelta] = timedelta(seconds=10)  # about one message, at least

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.route: str = settings.sms_provider  # its name in holds and attempts

    @abstractmethod
    def send(self, sms: Sms) -> SendResult:
        """Sent, or Failed if this message is refused for good. Otherwise a ProviderError."""

    def ask(self, messages: Sequence[Handed]) -> Iterator[tuple[UUID, SendResult]]:
        """Yields what is known, leaving out the rest. May stop with a ProviderError."""
        return iter(())

    def read_callback(self, query: Mapping[str, str]) -> SendResult | None:
        """What a request to a message's `report_url` says."""
        return None

    def close(self) -> None:  # noqa: B027 - optional
        pass
