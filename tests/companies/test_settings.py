"""The company's settings, and moving between companies."""

from zoneinfo import ZoneInfo

import pytest

from portal.companies.models import Permission
from portal.companies.profile.details import time_zones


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


def test_other_countries_zones_come_only_when_asked_for(world, form):
    assert form.all("option")[:2] == ["Калининград (UTC+02:00)", "Волгоград (UTC+03:00)"]
    assert len(form.all("option")) < 50
    with world.unchanged():
        page = form.submit("Показать все часовые пояса", name="Дом у моря")
    assert (len(page.all("option")), page.value("name")) == (len(time_zones()), "Дом у моря")

    page = page.submit("Сохранить", timeZone="Asia/Bangkok")

    assert page.all("option[selected]") == ["Бангкок (UTC+07:00)"]
    assert len(page.all("option")) < 50


@pytest.mark.slow
def test_a_refused_name_is_explained_until_another_is_asked_for(world, agency, olga, form):
    world.configure(signup=True)
    form.submit("Сохранить", name="Дом — банк")
    console = world.browser(world.operator())
    console.get(f"/operator/companies/{agency.id}").submit("Отказать", why="Это не банк")

    page = olga.get(form.url)
    (notice,) = page.all("form .notice")
    assert "не одобрил название «Дом — банк»" in notice
    assert notice.endswith("Причина: Это не банк")
    after = page.submit("Сохранить", name="Дом у моря")
    assert (after.status_code, after.value("name")) == (200, "Дом у моря")
    (notice,) = after.all("form .notice")
    assert ("ждёт" in notice, "не одобрил" in after.text) == (True, False)

    page = console.get(f"/operator/companies/{agency.id}")
    page.submit(page.all("[name=verified][value=false]")[0])
    assert "не одобрил название «Дом у моря»" in olga.get(form.url).text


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
    page = almighty.get(url)
    assert (page.status_code, page.path) == (200, url)
    assert page.all("main button") == []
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
