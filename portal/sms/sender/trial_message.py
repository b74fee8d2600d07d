"""One SMS straight to the provider, past the queue and its limits, to check the set-up."""

from contextlib import closing
from datetime import timedelta
from uuid import uuid4

from portal.core import clock
from portal.core.db.session import transaction
from portal.core.errors import Refusal
from portal.core.i18n import N_, gettext
from portal.settings import current_settings
from portal.sms.outcomes import SmsStatus
from portal.sms.providers.base import NoAnswer, ProviderError, SendResult, Sms
from portal.sms.providers.registry import open_route
from portal.sms.sender.delivery_reports import report_url
from portal.sms.sender.holds import release_queue
from portal.sms.texts import TEST_TEXT


class TrialFailed(Refusal):
    code = "IDENTITY_SMS_TRIAL_FAILED"
    status = 502

    def __init__(self, words: str, detail: object) -> None:
        self._title = gettext(words, detail=detail)

    @property
    def title(self) -> str:
        return self._title


def send_trial_sms(phone: str, route: str | None = None) -> SendResult:
    """Sends the test SMS, outside a transaction. A success ends a hold on the queue."""
    route = route or current_settings().sms_provider
    message_id, started_at = uuid4(), clock.now()
    sms = Sms(message_id, phone, TEST_TEXT, timedelta(minutes=10), report_url(message_id))
    try:
        with closing(open_route(current_settings(), route)) as provider:
            report = provider.send(sms)
    except NoAnswer as error:
        raise TrialFailed(N_("no clear answer, so it may have left: %(detail)s"), error) from None
    except ProviderError as error:
        raise TrialFailed(N_("not sent: %(detail)s"), error) from None
    if report.status is SmsStatus.FAILED:
        raise TrialFailed(N_("refused: %(detail)s"), f"{report.reason} ({report.detail})")
    with transaction():
        release_queue(started_at, route)
    return report
