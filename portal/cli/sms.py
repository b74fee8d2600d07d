"""The `sms` commands."""

from contextlib import closing
from datetime import timedelta
from uuid import uuid4

import click

from portal.accounts.users import PhoneRequest
from portal.cli.operating import operator_session, print_json
from portal.core import clock
from portal.core.database import transaction
from portal.notifications.holds import release_queue
from portal.notifications.outcomes import SmsStatus
from portal.notifications.providers.base import NoAnswer, ProviderError, Sms
from portal.notifications.providers.registry import open_provider
from portal.notifications.reports import report_url
from portal.notifications.texts import TEST_TEXT


@click.group()
def sms() -> None:
    """Check the SMS set-up."""


@sms.command()
@click.argument("phone")
def test(phone: str) -> None:
    """Send one SMS straight to the provider, past the queue and its limits."""
    with operator_session() as settings, closing(open_provider(settings)) as provider:
        number = PhoneRequest.read({"phoneNumber": phone}).phone_number
        message_id, started_at = uuid4(), clock.now()
        try:
            report = provider.send(
                Sms(message_id, number, TEST_TEXT, timedelta(minutes=10), report_url(message_id))
            )
        except NoAnswer as error:
            raise click.ClickException(f"no clear answer, so it may have left: {error}") from None
        except ProviderError as error:
            raise click.ClickException(f"not sent: {error}") from None
        if report.status is SmsStatus.FAILED:
            raise click.ClickException(f"refused: {report.reason} ({report.detail})")
        with transaction():
            release_queue(proven_at=started_at)
    print_json(provider=settings.sms_provider, status=report.status, providerId=report.provider_id)
