"""The ways to prove a phone that this installation has."""

from portal.notifications.outcomes import Channel
from portal.settings import current_settings


def offered_channels() -> list[Channel]:
    settings = current_settings()
    is_set_up = {
        Channel.SMS: True,
        Channel.TELEGRAM: settings.telegram_gateway_token,
        Channel.CALL: settings.call_in_api_key,
    }
    return [channel for channel, value in is_set_up.items() if value]
