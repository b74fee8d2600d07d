"""What someone with no claim on an account, or on a company, can do to it."""

import pytest

from portal.accounts import codes
from portal.companies.locks import Lock, get_company
from portal.core.db.rate_limits import Limit, network_of
from tests.support.api import problem
from tests.support.team import MEMBERS, ROLES, leave

PHONE = "+79123456789"
HOME, STRANGER = "192.0.2.1", "198.51.100.1"
LIMITED = (429, "RATE_LIMITED")


@pytest.fixture(autouse=True)
def anna(world):
    return world.user(PHONE)


def call(world, path, address, **fields):
    body = {"phoneNumber": PHONE, **fields}
    return world.api().post(f"/auth/{path}", body, environ_base={"REMOTE_ADDR": address})


def ask(world, address):
    return call(world, "codes", address)


def enter(world, address, code=None):
    return call(world, "tokens", address, code=code or world.last_code(PHONE))


@pytest.mark.parametrize("asked", ["before", "after"])
def test_ten_wrong_codes_from_a_stranger_lock_nobody_out(world, asked):
    if asked == "before":
        ask(world, HOME)
    for _ in range(10):
        enter(world, STRANGER, "0")
    if asked == "after":
        ask(world, HOME)

    assert problem(enter(world, STRANGER)) == LIMITED
    assert enter(world, HOME).status_code == 200


def test_the_askers_own_guesses_are_limited_too(world, travel):
    for _ in range(10):
        enter(world, STRANGER, "0")
    for _ in range(2):
        ask(world, HOME)
        for _ in range(5):
            assert enter(world, HOME, "0").status_code == 400
        assert enter(world, HOME).status_code == 429
        travel(minutes=2)
    ask(world, HOME)
    assert problem(enter(world, HOME)) == LIMITED


def test_many_networks_share_the_ten_guesses(world):
    ask(world, HOME)
    statuses = [enter(world, f"198.51.100.{n}", "0").status_code for n in range(12)]
    assert statuses == [400] * 10 + [429] * 2


def test_a_network_that_has_signed_in_can_ask_when_a_stranger_has_used_up_the_codes(world, travel):
    ask(world, HOME)
    enter(world, HOME)
    for _ in range(5):
        travel(minutes=2)
        ask(world, STRANGER)

    assert problem(ask(world, "203.0.113.1")) == LIMITED
    assert ask(world, HOME).status_code == 202
    assert problem(ask(world, HOME)) == LIMITED
    assert enter(world, HOME).status_code == 200


def test_an_ipv6_subscriber_counts_as_one_caller(world, monkeypatch):
    monkeypatch.setattr(codes, "_PER_ADDRESS", (Limit(2, codes.CODE_LIFETIME),))
    addresses = ["2001:db8::1", "2001:db8::2", "2001:db8::ffff:0:0:3", "2001:db8:0:1::1"]
    statuses = [call(world, "codes", a, phoneNumber=world.phone()).status_code for a in addresses]
    assert statuses == [202, 202, 429, 202]


@pytest.mark.parametrize(
    ("address", "network"),
    [("::ffff:192.0.2.1", HOME), ("fe80::1%eth0", "fe80::/64"), ("unknown", "unknown")],
)
def test_other_spellings_of_an_address(address, network):
    assert network_of(address) == network


@pytest.mark.slow
def test_an_outsider_never_waits_for_a_companys_lock(world, agency, anna):
    """So they cannot hold it either. One who waited here would end in a conflict."""
    invitation_id, api = world.invite(agency), world.api(anna, agency)
    browser = world.sign_in(anna)
    with world.transaction():
        get_company(agency.id, Lock.EXCLUSIVE)
        responses = [
            leave(api, agency),
            api.call("DELETE", f"{MEMBERS}/{agency.owner.id}"),
            api.post(ROLES, {"name": "Чужая"}),
            api.invite(world.phone()),
            api.accept(invitation_id),
            browser.post(f"/account/leave/{agency.id}"),
        ]
    assert [response.status_code for response in responses] == [404, 403, 403, 403, 403, 200]
