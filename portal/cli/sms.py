"""The `sms` commands."""

import click

from portal.accounts.operators import SHELL
from portal.cli.context import operator_session, print_json
from portal.console.sms import send_test_sms
from portal.sms.providers.registry import sms_routes


@click.group()
def sms() -> None:
    """Check the SMS set-up."""


@sms.command()
@click.argument("phone")
@click.option("--fallback", is_flag=True, help="Through the second provider.")
def test(phone: str, fallback: bool) -> None:
    """Send one SMS straight to the provider, past the queue and its limits."""
    with operator_session() as settings:
        if fallback and not settings.sms_fallback_provider:
            raise click.ClickException("PORTAL_SMS_FALLBACK_PROVIDER is not set")
        route = sms_routes(settings)[fallback]
        report = send_test_sms(SHELL, {"phoneNumber": phone}, route)
    print_json(provider=route, status=report.status, providerId=report.provider_id)
