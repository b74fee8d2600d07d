"""The provider that the settings name."""

from portal.notifications.providers.base import Provider
from portal.notifications.providers.file import FileProvider
from portal.settings import Settings

_PROVIDERS: dict[str, type[Provider]] = {
    "file": FileProvider,
}


def open_provider(settings: Settings) -> Provider:
    return _PROVIDERS[settings.sms_provider](settings)
