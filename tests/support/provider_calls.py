"""Messages and accounts for calling a provider directly, without the queue."""

import traceback
from datetime import timedelta
from urllib.parse import quote_plus
from uuid import uuid4

import pytest

from portal.core import clock
from portal.settings import Settings
from portal.sms.providers.base import Handed, Sms
from portal.sms.providers.registry import open_provider

PHONE = "+79161234567"
DIGITS = PHONE.removeprefix("+")
TEXT = "Ёлки & Ко: код 481516, 100% + «ваш»\n@portal.test #481516"
SECRET = "s3cret&key"
ECHO = f"{SECRET} {PHONE} {TEXT}"  # providers quote the request in their errors

ACCOUNTS = {
    "kannel": {"sms_username": "portal", "sms_password": SECRET, "sms_sender": "Portal"},
    "smsc": {"sms_api_key": SECRET},
    "smsru": {"sms_api_key": SECRET},
    "twilio": {"sms_username": "AC123", "sms_password": SECRET, "sms_sender": "+15005550006"},
}


def provider_at(url, name, **changes):
    assert "://127.0.0.1:" in url, "without an address it would call the real service"
    return open_provider(Settings(sms_provider=name, sms_url=url, **ACCOUNTS[name] | changes))


def an_sms(phone=PHONE, text=TEXT, report_url="http://127.0.0.1:1/report", **valid_for):
    return Sms(uuid4(), phone, text, timedelta(**valid_for or {"minutes": 5}), report_url)


def handed(provider_id, **ago):
    return Handed(uuid4(), PHONE, provider_id, clock.now() - timedelta(**ago))


def outcome(report):
    assert_discreet(repr(report))
    return report.status, report.reason


def fails_with(kind, action):
    """Returns the error's text, having checked that all of the error is safe to log."""
    with pytest.raises(kind) as caught:
        action()
    assert caught.value.__cause__ is None
    assert caught.value.__context__ is None
    assert_discreet("".join(traceback.format_exception(caught.value)))
    return str(caught.value)


def assert_discreet(logged):
    for private in ("s3cret", DIGITS, "481516", "Ёлки", quote_plus("Ёлки")):
        assert private not in logged
