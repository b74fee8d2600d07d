"""The `sms` commands."""

import click

from portal.accounts.operators import SHELL
from portal.cli.operating import operator_session, print_json
from portal.workflows.operating.sms import send_test_sms


@click.group()
def sms() -> None:
    """Check the SMS set-up."""


@sms.command()
@click.argument("phone")
def test(phone: str) -> None:
    """Send one SMS straight to the provider, past the queue and its limits."""
    with operator_session() as settings:
        report = send_test_sms(SHELL, {"phoneNumber": phone})
    print_json(provider=settings.sms_provider, status=report.status, providerId=report.provider_id)
