"""A form opened earlier undoes nobody's change, says what differs, and keeps what was typed."""

import pytest

from tests.support.integrations import ACCESS_CHANGED, INVITATION_CHANGED, webhook
from tests.support.lists import paste
from tests.support.races import at_once
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import HIRING, INTEGRATIONS, edit_role, roles_held, set_roles

SAVE = "Сохранить"


def refused(world, page, button=SAVE, **typed):
    with world.unchanged():
        page = page.submit(button, **typed)
    assert page.status_code == 409
    return page


def differences(page):
    return page.all(".notice.error li")


def test_a_role_that_was_taken_away_does_not_come_back(world, agency, olga):
    anna, mentor = world.member(agency, agency.manager_role_id), world.role(agency)
    form = olga.get(f"{agency.url}/team/{anna.id}")
    set_roles(world.owner_api(agency), anna, AGENT_ROLE_ID)

    ticked = [str(agency.manager_role_id), str(mentor)]
    again = refused(world, form, "Сохранить роли", roleIds=ticked)

    assert differences(again) == ["Роли: Менеджер → Агент"]
    again.submit("Сохранить роли")
    assert roles_held(world, agency, anna) == {AGENT_ROLE_ID, mentor}


def test_renaming_a_role_does_not_restore_a_permission(world, agency, olga):
    role_id = world.role(agency, HIRING, INTEGRATIONS)
    form = olga.get(f"{agency.url}/roles/{role_id}")
    edit_role(world.owner_api(agency), role_id, HIRING)

    refused(world, form, name="Куратор").submit(SAVE)

    sql = "SELECT name, permissions FROM identity.role_definitions WHERE id = :id"
    assert world.rows(sql, id=role_id) == [("Куратор", [HIRING])]


def test_unticking_reminders_does_not_revert_the_name(world, agency, olga):
    form = olga.get(f"{agency.url}/settings")
    olga.get(f"{agency.url}/settings").submit(SAVE, name="Дом у моря")

    again = refused(world, form, reminds=[])

    assert differences(again) == ["Название компании: Дом у реки → Дом у моря"]
    again.submit(SAVE)
    assert world.rows("SELECT name, reminds FROM identity.companies") == [("Дом у моря", False)]


def test_where_both_changed_one_field_the_typed_value_is_kept(world, agency, olga):
    form = olga.get("/account")
    olga.get("/account").submit(SAVE, name="Ольга Петрова")
    again = refused(world, form, name="Оля")
    assert differences(again) == ["Имя: Ольга Смирнова → Ольга Петрова"]
    assert again.html.select_one("input#name")["value"] == "Оля"


def test_a_typing_error_on_the_way_does_not_make_a_form_fresh(world, agency, olga):
    with_an_error = olga.get(f"{agency.url}/settings").submit(SAVE, name=" ")
    olga.get(f"{agency.url}/settings").submit(SAVE, timeZone="Asia/Omsk")
    refused(world, with_an_error, name="Дом у моря")


def test_saving_the_same_again_after_back_is_no_conflict(agency, olga):
    form = olga.get(f"{agency.url}/settings")
    for _ in range(2):
        assert form.submit(SAVE, name="Дом у моря").all("main .notice") == ["Сохранено"]


def test_a_webhooks_old_address_does_not_come_back(world, agency, olga):
    endpoint = webhook(world, agency, "https://old.example.test/")
    url = f"{agency.url}/integrations/webhooks/{endpoint.id}/settings"
    form = olga.get(url)
    olga.get(url).submit(SAVE, url="https://new.example.test/")

    refused(world, form, types=[INVITATION_CHANGED, ACCESS_CHANGED]).submit(SAVE)

    assert world.rows("SELECT url, event_types FROM integrations.webhook_endpoints") == [
        ("https://new.example.test/", [INVITATION_CHANGED, ACCESS_CHANGED])
    ]


def test_an_invitees_old_name_does_not_come_back(world, agency, olga):
    url = f"{agency.url}/invite?replaces={world.invite(agency, inviteeName='Ана')}"
    form = olga.get(url)
    olga.get(url).submit("Продолжить", inviteeName="Анна")
    assert refused(world, form, "Продолжить").value("inviteeName") == "Анна"


def test_a_lists_columns_chosen_in_another_tab_stay(world, agency, olga):
    form = paste(olga, agency, "Вера;Павлова;89160000201", "Глеб;Тихонов;89160000202")
    olga.get(form.path).submit("Взять эти столбцы", nameColumn1="1", nameColumn2="")
    assert refused(world, form, "Взять эти столбцы").all("td.who b") == ["Павлова", "Тихонов"]


def test_of_two_saves_at_once_one_is_stale(world, agency, olga, travel):
    travel(minutes=2)
    one, other = (b.get(f"{agency.url}/settings") for b in (olga, world.browser(agency.owner)))
    pages = at_once(lambda: one.submit(SAVE, name="А"), lambda: other.submit(SAVE, name="Б"))
    assert sorted(page.status_code for page in pages) == [200, 409]


@pytest.mark.parametrize("shown", ["", "[]", '{"name": 1}', "{" * 5000])
def test_a_damaged_version_counts_as_stale(world, agency, olga, shown):
    refused(world, olga.get(f"{agency.url}/settings"), name="Дом у моря", shown=shown)


def test_whoever_cannot_save_the_settings_gets_no_form(world, agency):
    manager = world.browser(world.member(agency, agency.manager_role_id))
    page = manager.get(f"{agency.url}/settings")
    assert not page.html.select("main form")
    assert page.all(".facts dd") == ["Дом у реки", "Москва (UTC+03:00)", "включены"]
