"""From a checked preview to invitations."""

import pytest

from portal.companies.lifecycle import set_company_status
from portal.companies.models import CompanyStatus
from portal.lists import sending
from portal.sms.texts import parts_of
from tests.support.lists import invited, paste
from tests.support.logs import captured_logs
from tests.support.team import EDITING_ROLES, archive_role, set_roles

PHONES = [f"+7912345678{digit}" for digit in range(5)]
SEND = "Отправить 5 приглашений"


@pytest.fixture
def preview(agency, olga):
    return paste(olga, agency, *PHONES)


@pytest.fixture
def two_at_a_time(monkeypatch):
    monkeypatch.setattr(sending, "CHUNK_SIZE", 2)


def phones_invited(world):
    return [phone for phone, _ in invited(world) if phone in PHONES]


@pytest.mark.slow
@pytest.mark.usefixtures("midday")
def test_everyone_is_invited_on_the_chosen_terms_with_one_sms(world, agency, preview):
    page = preview.submit(SEND, targetRoleId=str(agency.manager_role_id), expiresInDays="3")
    assert "Приглашено: 5" in page.text
    rows = page.click("Следить за ответами").all("tbody tr")
    assert ["осталось 3 дня" in row and "Менеджер" in row for row in rows] == [True] * 5
    assert [len(world.sms(phone)) for phone in PHONES] == [1] * 5


@pytest.mark.slow
@pytest.mark.usefixtures("midday")
@pytest.mark.parametrize(("tick", "at_night"), [(["1"], 0), ([], 1)])
def test_at_night_the_sms_can_wait_for_the_morning(world, agency, olga, travel, tick, at_night):
    travel(hours=12)
    paste(olga, agency, *PHONES).submit(SEND, inTheMorning=tick)
    assert len(world.sms(PHONES[0])) == at_night
    travel(hours=10)
    assert len(world.sms(PHONES[0])) == 1


@pytest.mark.slow
@pytest.mark.usefixtures("midday")
@pytest.mark.parametrize("button", ["Проверить исправления", "Взять эти столбцы"])
def test_a_fix_or_a_change_of_columns_keeps_all_that_was_set(world, agency, olga, travel, button):
    travel(hours=12)
    terms = {"targetRoleId": str(agency.manager_role_id), "expiresInDays": "3"}
    page = paste(olga, agency, f"Анна;{PHONES[0]}", "Борис;8 912 345").submit(
        button, nameColumn1="", inTheMorning=[], **terms, **{"written_phone-2": PHONES[1]}
    )
    olga.get(page.path).submit("Отправить 2 приглашения")

    assert invited(world) == [(PHONES[0], None), (PHONES[1], None)]
    sql = "SELECT target_role_id, expires_at - created_at FROM identity.company_invitations"
    assert {(role, life.days) for role, life in world.rows(sql)} == {(agency.manager_role_id, 3)}
    assert len(world.sms(PHONES[1])) == 1


def test_the_sms_parts_are_counted_for_those_who_will_go(agency, olga):
    page = paste(olga, agency, *PHONES, PHONES[0], "8 912 345")
    (sms,) = page.all(".bubble")
    assert parts_of(sms) > 1
    assert f"Частей SMS к оплате: не больше {5 * parts_of(sms)}." in page.text


def test_a_list_over_the_daily_limit_says_so_and_sends_what_fits(world, agency, olga, travel):
    world.configure(invites_per_day=3)
    page = paste(olga, agency, *PHONES)
    assert "на сегодня осталось 3" in page.all(".notice.warning")[0]

    page = page.submit("Отправить 3 приглашения")
    assert (phones_invited(world), page.all("[name=confirm]")) == (PHONES[:3], [])

    travel(days=1)
    assert "Приглашено: 5" in olga.get(page.path).submit("Отправить 2 приглашения").text


def test_what_fitted_is_not_sent_once_it_fits_no_more(world, agency, olga):
    world.configure(invites_per_day=3)
    page = paste(olga, agency, *PHONES)
    world.invite(agency)
    with world.unchanged():
        page = page.submit("Отправить 3 приглашения")
    assert page.all("[name=confirm]") == ["Отправить 2 приглашения"]


@pytest.mark.slow
def test_confirming_twice_invites_nobody_twice(world, agency, preview):
    preview.submit(SEND)
    world.owner_api(agency).revoke(world.events()[-1].subject_id)
    with world.unchanged():
        assert "Приглашено: 5" in preview.submit(SEND).text


@pytest.mark.slow
def test_uploading_twice_invites_nobody_twice_in_any_role(world, agency, olga, preview):
    twin = paste(olga, agency, *PHONES)
    preview.submit(SEND)
    with world.unchanged():
        page = twin.submit(SEND, targetRoleId=str(agency.manager_role_id))
        assert "Новых людей в списке нет" in page.text
        assert paste(olga, agency, *PHONES).all("[name=confirm]") == []


def test_a_page_that_is_out_of_date_sends_nothing(world, agency, olga):
    stale = paste(olga, agency, f"Анна;{PHONES[0]}")
    stale.submit("Взять эти столбцы", nameColumn1="")
    with world.unchanged():
        page = stale.submit("Отправить 1 приглашение")
    assert "Список изменился" in page.text
    assert page.all("[name=confirm]") == ["Отправить 1 приглашение"]


def test_a_page_that_is_out_of_date_does_not_undo_a_fix(agency, olga):
    stale = paste(olga, agency, f"Анна;{PHONES[0]}", "Борис;8 912 345")
    stale.submit("Проверить исправления", **{"written_phone-2": PHONES[1]})
    page = stale.submit("Отправить 1 приглашение")
    assert page.all("[name=confirm]") == ["Отправить 2 приглашения"]


def test_rule_2_a_list_grants_no_more_than_its_sender_holds(world, agency):
    beyond = world.role(agency, EDITING_ROLES)
    page = paste(world.browser(world.member(agency, agency.manager_role_id)), agency, *PHONES)
    with world.unchanged():
        assert page.submit(SEND, targetRoleId=str(beyond)).status_code == 403


def test_a_suspended_company_sends_nothing(world, agency, preview):
    world.suspend(agency)
    with world.unchanged():
        page = preview.submit(SEND)
    assert (page.status_code, page.all("main .notice.error")) == (409, ["Компания заблокирована."])


@pytest.mark.slow
@pytest.mark.usefixtures("two_at_a_time")
def test_a_long_list_shows_progress_and_finishes_in_the_worker(world, olga, preview):
    page = preview.submit(SEND)
    poll = page.html.select_one("[data-poll]")["hx-get"]
    assert (page.all(".figure"), olga.get(poll).status_code) == (["2 из 5"], 204)
    with world.unchanged():
        assert preview.submit(SEND, expiresInDays="1").all(".figure") == ["2 из 5"]
    world.work()
    assert "Приглашено: 5" in olga.get(poll).text
    assert phones_invited(world) == PHONES
    lifetimes = "SELECT DISTINCT expires_at - created_at FROM identity.company_invitations"
    assert [lifetime.days for (lifetime,) in world.rows(lifetimes)] == [14]


@pytest.mark.slow
@pytest.mark.usefixtures("two_at_a_time")
def test_someone_invited_meanwhile_is_passed_over(world, agency, olga, preview):
    page = preview.submit(SEND)
    world.invite(agency, PHONES[4], targetRoleId=agency.manager_role_id)
    world.work()
    assert "Приглашено: 4" in olga.get(page.path).text
    assert phones_invited(world) == PHONES


@pytest.mark.slow
@pytest.mark.usefixtures("two_at_a_time")
def test_a_suspension_stops_a_long_list_until_the_manager_goes_on(world, agency, olga, preview):
    path = preview.submit(SEND).path
    world.suspend(agency)
    world.work()
    with world.transaction():
        set_company_status(agency.id, CompanyStatus.ACTIVE, None)
    world.work()
    assert phones_invited(world) == PHONES[:2]

    page = olga.get(path)
    assert "Отправка прервалась" in page.text
    page.submit("Отправить 3 приглашения")
    world.work()
    assert phones_invited(world) == PHONES
    assert "Отправка прервалась" not in olga.open(path).text


@pytest.mark.usefixtures("two_at_a_time")
@pytest.mark.parametrize("loss", ["the sender's right", "the role"])
def test_a_long_list_stops_when_it_is_no_longer_allowed(world, agency, loss):
    deputy, role_id = world.member(agency, agency.manager_role_id), world.role(agency)
    paste(world.browser(deputy), agency, *PHONES).submit(SEND, targetRoleId=str(role_id))
    if loss == "the role":
        archive_role(world.owner_api(agency), role_id)
    else:
        set_roles(world.owner_api(agency), deputy)
    world.work()
    assert phones_invited(world) == PHONES[:2]


@pytest.mark.usefixtures("two_at_a_time")
def test_a_chunk_that_the_daily_limit_refuses_is_not_logged_as_invited(world, agency, preview):
    world.configure(invites_per_day=len(PHONES))
    preview.submit(SEND)
    for _ in range(2):
        world.invite(agency)

    with captured_logs() as logs:
        world.work()

    assert world.count("company_invitations") == 4
    assert "sms.sent" in logs.getvalue()
    assert "invitation.changed" not in logs.getvalue()


@pytest.mark.slow
def test_a_row_can_be_fixed_after_the_lists_role_is_archived(world, agency, olga):
    page = paste(olga, agency, f"Анна;{PHONES[0]}", "Борис;8 912 345")
    page.submit("Отправить 1 приглашение", targetRoleId=str(agency.manager_role_id))
    archive_role(world.owner_api(agency), agency.manager_role_id)
    world.invite(agency, PHONES[0])
    page = olga.get(page.path).submit("Проверить исправления", **{"written_phone-2": PHONES[1]})
    assert page.all("[name=confirm]") == ["Отправить 1 приглашение"]


@pytest.mark.slow
@pytest.mark.usefixtures("two_at_a_time")
def test_a_list_is_forgotten_a_week_after_its_last_use(world, agency, olga, preview, travel):
    unfinished = paste(olga, agency, *PHONES).submit(SEND)
    travel(days=2)
    recent = paste(olga, agency, *PHONES)
    travel(days=6)
    world.work()
    with world.unchanged():
        assert preview.submit(SEND).status_code == 404
    assert [olga.get(page.path).status_code for page in (unfinished, recent)] == [200, 200]
