import pytest

from portal.sms.texts import TEST_TEXT
from tests.support.fake_provider import fake_provider
from tests.support.installations import answer, complaint
from tests.support.sms import (
    API_KEY,
    BAD_NUMBER,
    GARBAGE,
    NO_MONEY,
    PHONE,
    TAKEN,
    Smsc,
    as_the_second,
    messages,
    metric,
)


@pytest.fixture
def smsc():
    with fake_provider() as server:
        yield Smsc(server)


@pytest.fixture
def sms_test(world, portal):
    names = ("data_dir", "database_url", "secret_key")
    installation = {name: getattr(world.settings, name) for name in names}
    return lambda *words, **settings: portal("sms", "test", *words, **installation | settings)


def test_it_sends_one_sms_past_the_queue(world, smsc, sms_test):
    printed = answer(sms_test("8 912 345-67-89", **smsc.settings))

    assert printed == {"provider": "smsc", "status": "Sent", "providerId": "7"}
    assert (smsc.phones, smsc.texts, messages(world)) == ([PHONE], [TEST_TEXT], [])


@pytest.mark.parametrize(
    ("reply", "words"),
    [(NO_MONEY, "no money"), (BAD_NUMBER, "BadNumber"), (GARBAGE, "it may have left")],
)
def test_a_failure_is_one_line_with_no_secret(smsc, sms_test, reply, words):
    smsc.on_send = reply

    line = complaint(sms_test(PHONE, **smsc.settings))

    assert words in line
    assert API_KEY not in line


def test_nothing_is_sent_to_a_bad_number_or_with_missing_settings(smsc, sms_test):
    assert "phone number" in complaint(sms_test("12345", **smsc.settings))
    assert "PORTAL_SMS_API_KEY" in complaint(sms_test(PHONE, **smsc.settings | {"sms_api_key": ""}))
    assert smsc.phones == []


@pytest.mark.slow
def test_a_success_ends_the_hold_on_that_provider_alone(world, agency, smsc, sms_test):
    world.configure(**smsc.settings)
    smsc.on_send = NO_MONEY
    world.invite(agency)
    world.work()
    smsc.on_send = TAKEN

    assert answer(sms_test(PHONE))["provider"] == "file"
    assert metric(world, "notifications_sms_queue_held") == 1
    answer(sms_test(PHONE, **smsc.settings))
    assert metric(world, "notifications_sms_queue_held") == 0


@pytest.mark.slow
def test_it_can_go_through_the_second_provider(smsc, sms_test):
    assert "PORTAL_SMS_FALLBACK_PROVIDER" in complaint(sms_test(PHONE, "--fallback"))

    printed = answer(sms_test(PHONE, "--fallback", **as_the_second(smsc.settings)))

    assert (printed["provider"], smsc.phones) == ("smsc-fallback", [PHONE])
