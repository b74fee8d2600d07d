from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.api import INVITATIONS
from tests.support.lists import invited
from tests.support.team import remove, statuses

WRONG, RIGHT = "+79123456789", "+79123456780"


@pytest.fixture
def open_page(agency, olga):
    return lambda invitation_id: olga.get(f"{agency.url}/invitations/{invitation_id}")


def shared(page, label):
    address = urlsplit(page.html.find("a", string=label)["href"])
    return address.netloc + address.path, parse_qs(address.query)


def test_a_waiting_invitation_offers_its_link_in_every_form(world, agency, open_page):
    page = open_page(world.invite(agency, WRONG))
    link = page.html.select_one("#link")["value"]
    (sms,) = world.sms(WRONG)
    assert sms.endswith(link)
    assert shared(page, "WhatsApp") == ("wa.me/79123456789", {"text": [sms]})
    assert shared(page, "Telegram") == ("t.me/share/url", {"url": [link], "text": ["Дом у реки"]})
    assert page.html.select(".qr svg path")


@pytest.mark.parametrize(
    ("ending", "last_entry", "buttons"),
    [
        ("Accepted", "Приглашение принято", []),
        ("Declined", "Приглашение отклонено", ["Пригласить снова", "Удалить данные…"]),
        ("Revoked", "Приглашение отозвано", ["Пригласить снова", "Удалить данные…"]),
        ("Expired", "Срок приглашения истёк", ["Пригласить снова", "Удалить данные…"]),
    ],
)
def test_an_ended_invitation_shows_its_history_and_no_link(
    world, agency, open_page, ending, last_entry, buttons
):
    page = open_page(world.ended_invitation(agency, world.user(), ending))
    assert page.all(".timeline b") == ["Приглашение отправлено", last_entry]
    assert (page.all("main button"), page.all("#link")) == ([*buttons, "Добавить заметку"], [])


def test_the_history_says_who_revoked_and_why(world, agency, open_page):
    deputy = world.member(agency, agency.manager_role_id, name="Денис")
    invitation_id = world.invite(agency, by=deputy)
    remove(world.owner_api(agency), deputy)
    sent, revoked = open_page(invitation_id).all(".timeline li")
    assert sent.endswith("· Денис")
    assert revoked.endswith("· Ольга Смирнова · отправителя или получателя исключили из команды")


def test_revoking_twice_revokes_once(world, agency, open_page):
    page = open_page(world.invite(agency))
    assert page.submit("Отозвать").all("dd .badge") == ["Отозвано"]
    with world.unchanged():
        assert "больше не ждёт ответа" in page.submit("Отозвать").text


@pytest.fixture
def wrong_id(world, agency):
    terms = {"targetRoleId": agency.manager_role_id, "expiresInDays": 3}
    return world.invite(agency, WRONG, inviteeName="Анна", externalId="crm-7", **terms)


@pytest.fixture
def fix(open_page, wrong_id):
    return open_page(wrong_id).click("Исправить номер").submit("Продолжить", phoneNumber=RIGHT)


def test_fixing_a_number_revokes_and_invites_on_the_same_terms(
    world, agency, open_page, wrong_id, fix
):
    new, old = fix.submit("Отправить приглашение").all("tbody tr")
    assert "Анна +7 912 345-67-80 Приглашён осталось 3 дня Менеджер" in new
    assert "Анна +7 912 345-67-89 Отозвано" in old
    assert "номер исправлен" in open_page(wrong_id).text


def test_a_fixed_invitation_keeps_the_id_from_the_companys_system(world, agency, fix):
    fix.submit("Отправить приглашение")
    found = world.owner_api(agency).get(INVITATIONS, externalId="crm-7", status="Pending")
    assert [item["phoneNumber"] for item in found.json["items"]] == [RIGHT]


def test_fixing_twice_invites_once(world, fix):
    for _ in range(2):
        assert "Приглашение отправлено" in fix.submit("Отправить приглашение").text
    assert invited(world) == [(RIGHT, "Анна"), (WRONG, "Анна")]


@pytest.mark.slow
def test_going_back_to_change_is_still_a_fix(world, wrong_id, fix):
    fix.submit("Изменить").submit("Продолжить").submit("Отправить приглашение")
    assert statuses(world, wrong_id) == ["Revoked"]


def test_a_refused_fix_revokes_nothing(world, agency, fix):
    world.invite(agency, RIGHT, targetRoleId=agency.manager_role_id)
    with world.unchanged():
        assert "Приглашение уже отправлено" in fix.submit("Отправить приглашение").text


def test_a_number_cannot_be_fixed_once_its_holder_has_accepted(world, wrong_id, fix):
    world.api(world.user(WRONG)).accept(wrong_id)
    with world.unchanged():
        assert "больше не ждёт ответа" in fix.submit("Отправить приглашение").text


def test_another_companys_invitation_cannot_be_fixed(world, agency, olga, fix):
    theirs = world.invite(world.company())
    with world.unchanged():
        assert olga.get(f"{agency.url}/invite?replaces={theirs}").status_code == 404
        assert fix.submit("Отправить приглашение", replaces=str(theirs)).status_code == 404
