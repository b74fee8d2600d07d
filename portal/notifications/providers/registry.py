"""The provider that the settings name."""

from portal.notifications.providers.base import Provider
from portal.notifications.providers.file import FileProvider
from portal.notifications.providers.kannel import KannelProvider
from portal.notifications.providers.smsc import SmscProvider
from portal.notifications.providers.smsru import SmsRuProvider
from portal.notifications.providers.twilio import TwilioProvider
from portal.settings import Settings

_PROVIDERS: dict[str, type[Provider]] = {
    "file": FileProvider,
    "kannel": KannelProvider,
    "smsc": SmscProvider,
    "smsru": SmsRuProvider,
    "twilio": TwilioProvider,
}


def open_provider(settings: Settings) -> Provider:
    return _PROVIDERS[settings.sms_provider](settings)
