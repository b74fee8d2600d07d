"""Sends one real SMS, at your cost. Its name keeps it out of every run that does not name it:

    PORTAL_TEST_REAL_PHONE=+79123456789 .venv/bin/pytest tests/live/real_sms.py

It goes through the provider in your PORTAL_SMS_* variables, from a scratch database.
"""

import os

from portal.settings import Settings
from tests.support.sms import ask_for_code, messages

_OF_THE_PROVIDER = ("provider", "url", "username", "password", "api_key", "sender")


def test_the_configured_provider_takes_a_code(world, withheld_variable):
    phone = os.environ.get("PORTAL_TEST_REAL_PHONE")
    assert phone, "set PORTAL_TEST_REAL_PHONE to your own number"
    given = {f"sms_{n}": withheld_variable(f"PORTAL_SMS_{n.upper()}") for n in _OF_THE_PROVIDER}
    given = {name: value for name, value in given.items() if value}
    provider = Settings(**given).sms_provider
    assert provider != "file", "set PORTAL_SMS_PROVIDER and its settings"
    world.configure(**given)
    ask_for_code(world, world.user(phone).phone)

    world.work()

    refusals = world.rows("SELECT detail FROM notifications.earlier_attempts")
    assert messages(world) == ["Sent"], (messages(world, "reason, detail"), refusals)
