"""The company's settings, and moving between companies."""

from zoneinfo import ZoneInfo

import pytest

from portal.companies.models import Permission


@pytest.fixture
def form(agency, olga):
    return olga.get(agency.url).click("Настройки")


def test_a_new_name_reaches_the_next_sms(world, agency, form):
    form.submit("Сохранить", name="Дом у моря")
    world.invite(agency, "+79123456789")
    assert "Вас пригласили в Дом у моря" in world.sms("+79123456789")[0]


def test_times_follow_the_companys_zone(world, agency, olga, form):
    invitation = world.invitation(world.invite(agency))
    form.submit("Сохранить", timeZone="Asia/Vladivostok")
    deadline = olga.get(f"{agency.url}/invitations/{invitation.id}").all(".facts dd")[-1]
    local = invitation.expires_at.astimezone(ZoneInfo("Etc/GMT-10"))
    assert deadline.endswith(f"{local:%H:%M} (Владивосток, UTC+10)")


def test_saving_the_form_untouched_changes_nothing(world, form):
    with world.unchanged():
        assert "Сохранено" in form.submit("Сохранить").text


def test_errors_stand_at_their_fields(world, form):
    with world.unchanged():
        page = form.submit("Сохранить", name=" ", timeZone="Mars/Olympus")
    assert page.status_code == 400
    assert [field["name"] for field in page.html.select("[aria-invalid]")] == ["name", "timeZone"]


def test_only_an_owner_changes_the_settings(world, agency):
    almighty = world.browser(world.member(agency, world.role(agency, *Permission)))
    url = f"{agency.url}/settings"
    assert almighty.get(url).all("main button") == []
    with world.unchanged():
        assert almighty.post(url, {"name": "Моё", "timeZone": "Asia/Omsk"}).status_code == 403


def test_the_switcher_offers_the_other_companies_that_one_manages(world, agency, olga):
    second = world.company("Второй дом", owner=agency.owner)
    world.member(world.company("Чужой дом"), person=agency.owner)
    page = olga.get(agency.url)
    assert page.all(".switcher .popup a .clip") == ["Второй дом"]
    assert page.click("Второй дом").path == second.url


def test_two_tabs_do_not_cross(world, agency, olga):
    second = world.company(owner=agency.owner)
    check = olga.get(f"{agency.url}/invite").submit("Продолжить", phoneNumber=world.phone())
    olga.get(second.url)
    check.submit("Отправить приглашение")
    assert world.events()[-1].company_id == agency.id
