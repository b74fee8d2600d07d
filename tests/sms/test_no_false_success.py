import pytest

from portal.accounts.operators import SHELL
from portal.companies.models import CompanyStatus
from portal.console.companies import set_status
from portal.core.urls import is_public
from tests.support.api import INVITATIONS

PHONE = "+79123456789"


def activate(world, company):
    with world.transaction():
        set_status(SHELL, company.id, CompanyStatus.ACTIVE, None)


def sms_status(world, company, invitation_id):
    return world.owner_api(company).get(f"{INVITATIONS}/{invitation_id}").json["smsStatus"]


@pytest.mark.slow
def test_a_suspended_companys_sms_wait_and_go_once_it_is_active(world, agency, travel):
    invitation_id = world.invite(agency, PHONE)
    world.suspend(agency)
    assert world.sms(PHONE) == []
    travel(days=3)
    assert world.sms(PHONE) == []
    assert sms_status(world, agency, invitation_id) == "Queued"

    activate(world, agency)

    assert len(world.sms(PHONE)) == 1


@pytest.mark.slow
def test_they_wait_no_longer_than_their_invitations(world, agency, travel):
    invitation_id = world.invite(agency, PHONE, expiresInDays=1)
    world.suspend(agency)
    world.work()
    travel(days=2)
    world.work()

    activate(world, agency)

    assert world.sms(PHONE) == []
    assert sms_status(world, agency, invitation_id) == "Cancelled"


def test_a_public_portal_with_no_provider_calls_no_sms_sent(world, agency):
    owner = world.browser(agency.owner)
    world.configure(base_url="http://agents.example.com")

    form = owner.get(f"{agency.url}/invite").submit("Продолжить", phoneNumber=PHONE)
    page = form.submit("Отправить приглашение")

    assert "Приглашение создано без SMS" in page.text
    assert "SMS никому не приходят" in page.text
    assert len(world.sms(PHONE)) == 1  # the file still has it, for whoever is setting up
    assert "не доставлено" in owner.get(page.path).text
    assert sms_status(world, agency, page.path.rpartition("/")[2]) == "Failed"
    assert "SMS никому не приходят" in world.browser().get("/").text


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("", False),
        ("http://localhost:8000", False),
        ("http://127.0.0.1:8000", False),
        ("http://[::1]:8000", False),
        ("https://portal.localhost", False),
        ("http://192.168.1.5:8000", True),
        ("https://агенты.рф", True),
    ],
)
def test_which_addresses_are_public(address, expected):
    assert is_public(address) is expected
