"""A platform's user who has no mobile."""

import io
import zipfile
from uuid import UUID

import pytest

from portal.invitations.links import short_id
from tests.support.apps import Client
from tests.support.offices import join_link
from tests.support.platform_provider import BUTTON
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import MEMBERS
from tests.support.world import Agency, Person


@pytest.fixture
def boris(platform):
    return Person(UUID(platform.user(phoneNumber=None)), None)


@pytest.fixture
def firm(platform, boris):
    return Agency(UUID(platform.company(boris.id)), boris, None)


@pytest.mark.slow
def test_no_page_or_download_shows_the_placeholder(world, platform, provider, boris, firm):
    former, other = (platform.user(phoneNumber=None, name=name) for name in ("Вера", None))
    for each in (former, other):
        platform.member(firm.id, each, AGENT_ROLE_ID)
    platform.call("DELETE", f"/platform/companies/{firm.id}/members/{former}")
    world.rows("UPDATE identity.users SET is_operator = true WHERE id = :id", id=boris.id)
    invitation_id, browser = world.invite(firm), provider.sign_in(boris.id).client
    own = (
        f" /team /team?status=Ended /team/{other} /team/{other}/edit /team/{other}/remove "
        f"/team.csv /activity /invitations /invitations.csv /report "
        f"/invitations/{invitation_id}"
    )
    pages = [firm.url + path for path in own.split(" ")]
    pages += [
        "/me",
        "/account",
        "/account/phone",
        "/account/proof",
        f"/i/{short_id(invitation_id)}",
    ]
    pages += ["/operator/companies", f"/operator/companies/{firm.id}", "/operator/installation"]
    pages += [browser.get("/operator/people").submit("Найти", phoneNumber=str(other)).url]
    pages += [browser.page.click("Удалить данные").url, Client(world, firm).url(prompt="login")]

    for path in pages:
        answer = browser.http.get(path, buffered=True)
        assert answer.status_code == 200, path
        assert "none-" not in answer.text, path
        assert 'href="tel:"' not in answer.text
    browser.get(f"{firm.url}/settings/close")
    link = browser.page.html.select_one("main a[href*=zip], main a[href*=export]")["href"]
    with zipfile.ZipFile(io.BytesIO(browser.http.get(link).data)) as export:
        assert other.encode() in export.read("members.jsonl")
        assert [name for name in export.namelist() if b"none-" in export.read(name)] == []


def test_the_api_and_apps_give_no_phone(world, provider, boris, firm):
    api, crm = world.owner_api(firm), Client(world, firm)
    assert api.get("/me").json["phoneNumber"] == ""
    assert [member["phoneNumber"] for member in api.get(MEMBERS).json["items"]] == [""]

    claims = crm.verified(crm.sign_in(provider.sign_in(boris.id).client)["id_token"])
    assert (claims["sub"], "phone_number" in claims) == (str(boris.id), False)


def test_they_cannot_ask_to_join(world, agency, provider, boris):
    link = join_link(world, agency)["path"]
    page = provider.sign_in(boris.id, at=link)
    assert "нужен мобильный номер" in page.text

    page.client.post(f"{link}/ask", {"name": "Борис Орлов"})
    assert world.count("join_requests") == 0


@pytest.mark.slow
def test_they_add_a_number_after_a_fresh_sign_in(world, platform, provider, boris):
    phone, account = world.phone(), provider.sign_in(boris.id, at="/account", auth_time=1e9)
    browser = account.client
    browser.post("/account/phone", {"phoneNumber": phone})
    assert world.sms(phone) == []

    form = browser.get(provider.callback(account.click("Добавить номер").click(BUTTON), boris.id))
    page = form.submit("Получить код", phoneNumber=phone)
    page.submit("Продолжить", code=world.last_code(phone))
    assert platform.get(f"/platform/users/{boris.id}").json["phoneNumber"] == phone
