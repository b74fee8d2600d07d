"""Which provider each message goes to now."""

from collections.abc import Sequence

from sqlalchemy import select

from portal.accounts.codes import CODE_LIFETIME
from portal.core import clock
from portal.core.db.session import db
from portal.sms.models import Message
from portal.sms.outcomes import Channel
from portal.sms.providers.telegram import TELEGRAM
from portal.sms.sender.holds import Holds, take_the_next_try


class Router:
    """Chooses providers for the messages of one claim."""

    def __init__(self, routes: Sequence[str]) -> None:
        self.holds = Holds()
        self.sms_routes = [route for route in routes if route != TELEGRAM]
        self._has_telegram = TELEGRAM in routes
        self._tried: set[str] = set()

    def route_for(self, message: Message) -> str | None:
        """The route, or None if it must wait.

        A held provider gets a message now and then, as a try.
        """
        wants_telegram = message.channel is Channel.TELEGRAM and self._has_telegram
        for route in (*([TELEGRAM] if wants_telegram else []), *self._in_order(message)):
            holds = self.holds.on(route, message.company_id)
            is_due = all(hold.try_again_at <= clock.now() for hold in holds)
            if is_due and all(self._take_try(hold.provider) for hold in holds):
                return route
        return None

    def _take_try(self, key: str) -> bool:
        if key in self._tried:
            return False
        self._tried.add(key)
        return take_the_next_try(key)

    def _in_order(self, message: Message) -> list[str]:
        """The routes to try. Last is one that just refused it, or whose code did not arrive."""
        if len(self.sms_routes) == 1:
            return self.sms_routes
        last = message.provider if message.provider in self.sms_routes else None
        if last is None and message.is_a_code:
            last = self._carrier_of_the_code_before(message)
        return sorted(self.sms_routes, key=lambda route: route == last)

    def _carrier_of_the_code_before(self, message: Message) -> str | None:
        earlier = select(Message.provider).where(
            Message.phone_number == message.phone_number,
            Message.challenge == message.challenge,
            Message.provider.in_(self.sms_routes),
            Message.channel != Channel.CALL,
            Message.sent_at > clock.now() - CODE_LIFETIME,
        )
        return db.session.scalar(earlier.order_by(Message.sent_at.desc()).limit(1))
