import re

import pytest

from portal.core.telemetry import logs
from tests.support.fake_provider import Raw, Reply, fake_provider
from tests.support.logs import captured_logs
from tests.support.provider_calls import ACCOUNTS, DIGITS, PHONE
from tests.support.sms import ask_for_code

_IDS = re.compile(r"[0-9a-f-]{32,36}|\d{4}-\d\d-\d\dT[\d:.]+")


def echo(request):
    """Providers and proxies quote the request in their errors."""
    return f"{request.query} {request.form} {request.headers}"


def refusal(request):
    words = dict.fromkeys(["error", "message", "status_text"], echo(request))
    return words | {"error_code": 2, "status_code": 200, "code": 20003}


ANSWERS = {
    "refusal": refusal,
    "forbidden": lambda request: Reply(f"Authorization failed {echo(request)}", 403),
    "throttled": lambda request: Reply(echo(request), 429),
    "garbage": lambda request: Reply(echo(request), 502),
    "not HTTP": lambda request: Raw(echo(request).encode()),
}


@pytest.mark.slow
@pytest.mark.parametrize("answer", ANSWERS)
@pytest.mark.parametrize("provider", ACCOUNTS)
def test_no_log_line_holds_a_phone_a_secret_or_a_code(
    world, agency, travel, monkeypatch, provider, answer
):
    monkeypatch.setattr(logs, "mask_phones", str)  # without the net that would hide a slip
    with fake_provider() as server, captured_logs() as stream:
        server.always(ANSWERS[answer])
        world.configure(sms_provider=provider, sms_url=server.url, **ACCOUNTS[provider])
        world.invite(agency, PHONE)
        ask_for_code(world, PHONE)
        for _ in range(3):
            world.work()
            travel(minutes=2)

    (code,) = set(re.findall(r"#(\d{6})", " ".join(map(echo, server.requests))))
    causes = world.rows("SELECT cause FROM notifications.holds")
    logged = _IDS.sub("", f"{stream.getvalue()} {causes}")
    assert '"kind": "Code"' in logged
    assert "+7***4567" in logged
    for private in (DIGITS[1:], "s3cret", "Basic ", code, "/sms/reports"):
        assert private not in logged


def test_the_file_provider_keeps_the_code_to_its_own_file(world, agency):
    with captured_logs() as stream:
        world.sign_in(agency.owner)

    logged = _IDS.sub("", stream.getvalue())
    assert "sms.sent" in logged
    assert world.last_code(agency.owner.phone) not in logged
    assert agency.owner.phone[2:] not in logged
