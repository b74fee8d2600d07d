"""The providers that the settings name."""

from portal.settings import Settings
from portal.sms.providers.base import Provider
from portal.sms.providers.file import FileProvider
from portal.sms.providers.kannel import KannelProvider
from portal.sms.providers.smsc import SmscProvider
from portal.sms.providers.smsru import SmsRuProvider
from portal.sms.providers.telegram import TELEGRAM, TelegramProvider
from portal.sms.providers.twilio import TwilioProvider

_PROVIDERS: dict[str, type[Provider]] = {
    "file": FileProvider,
    "kannel": KannelProvider,
    "smsc": SmscProvider,
    "smsru": SmsRuProvider,
    "twilio": TwilioProvider,
}


def open_provider(settings: Settings) -> Provider:
    return _PROVIDERS[settings.sms_provider](settings)


def sms_routes(settings: Settings) -> list[str]:
    """The providers' route names, the first choice first. Both may be of one kind."""
    fallback = settings.sms_fallback_provider
    return [settings.sms_provider, *([f"{fallback}-fallback"] if fallback else [])]


def every_route(settings: Settings) -> list[str]:
    return [*sms_routes(settings), *([TELEGRAM] if settings.telegram_gateway_token else [])]


def open_route(settings: Settings, route: str) -> Provider:
    if route == TELEGRAM:
        provider: Provider = TelegramProvider(settings)
    elif route == settings.sms_provider:
        provider = open_provider(settings)
    else:
        provider = open_provider(settings.as_the_fallback_sees_them())
    provider.route = route
    return provider
