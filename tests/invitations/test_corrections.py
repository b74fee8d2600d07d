"""A number that is known to be wrong is not texted again."""

import pytest

from tests.support.api import INVITATIONS
from tests.support.lists import invited, paste
from tests.support.pages import activity_lines
from tests.support.team import INTEGRATIONS, remove, statuses

A, B, C = "+79123456701", "+79123456702", "+79123456703"
SEND = "Отправить приглашение"


@pytest.fixture
def wrong_id(world, agency):
    return world.invite(agency, A, inviteeName="Анна")


@pytest.fixture
def form(agency, olga, wrong_id):
    return olga.get(f"{agency.url}/invitations/{wrong_id}").click("Исправить номер")


@pytest.fixture
def fixed(form):
    form.submit("Продолжить", phoneNumber=B).submit(SEND)


def waiting(world):
    sql = "SELECT phone_number FROM identity.company_invitations WHERE status = 'Pending'"
    return sorted(phone for (phone,) in world.rows(sql))


def test_a_corrected_invitation_points_to_its_replacement(agency, olga, wrong_id, fixed):
    page = olga.get(f"{agency.url}/invitations/{wrong_id}")
    assert page.all("main button") == ["Удалить данные…", "Добавить заметку"]
    assert page.click("Анна, +7 912 345-67-02").all("dd .badge") == ["Приглашён"]


def test_invite_again_passes_over_every_invitation_to_it(world, agency, olga):
    earlier_id = world.ended_invitation(agency, world.user(A), "Declined")
    wrong_id = world.invite(agency, A)
    form = olga.get(f"{agency.url}/invite?replaces={wrong_id}")
    form.submit("Продолжить", phoneNumber=B).submit(SEND)
    with world.unchanged():
        ticked = [("selected", wrong_id), ("selected", earlier_id)]
        page = olga.post(f"{agency.url}/invitations/invite-again", ticked)
    assert "Пропущено: 2. Это приглашение уже исправлено" in page.text


@pytest.mark.slow
def test_going_back_to_fix_it_again_corrects_the_replacement(world, form, fixed):
    with world.unchanged():
        again = form.submit("Продолжить", phoneNumber=C)
    assert "уже исправлено" in again.text
    assert "345-67-02" in again.text
    again.submit("Продолжить").submit(SEND)
    assert waiting(world) == [C]


@pytest.mark.slow
def test_two_tabs_cannot_both_replace_it(world, form):
    to_b, to_c = (form.submit("Продолжить", phoneNumber=phone) for phone in (B, C))
    to_b.submit(SEND)
    with world.unchanged():
        assert to_c.submit(SEND).status_code == 409
    assert waiting(world) == [B]


def test_an_expired_invitation_can_be_corrected_too(world, agency, olga, form, wrong_id, travel):
    travel(days=15)
    form.submit("Продолжить", phoneNumber=B).submit(SEND)
    assert "Вместо него" in olga.get(f"{agency.url}/invitations/{wrong_id}").text


@pytest.mark.slow
def test_a_name_alone_is_fixed_with_no_new_invitation_or_sms(world, agency, form, wrong_id):
    page = form.submit("Продолжить", inviteeName="Анна Ким")
    assert (page.heading, invited(world)) == ("Анна Ким", [(A, "Анна Ким")])
    assert "Имя исправлено" in page.all(".timeline b")
    assert len(world.sms(A)) == 1
    found = world.owner_api(agency).get(INVITATIONS, q="ким").json["items"]
    assert [(item["invitationId"], item["version"]) for item in found] == [(str(wrong_id), 1)]
    assert activity_lines(page.click("Журнал"))[0].startswith("Имя исправлено: Анна Ким")


@pytest.mark.slow
def test_other_terms_replace_it_without_calling_the_number_wrong(world, agency, olga, form):
    check = form.submit("Продолжить", expiresInDays="30")
    page = check.submit(SEND).submit("Отозвать: Анна, +7 912 345-67-01")
    assert "заменено новым" in page.click("Журнал").text
    assert paste(olga, agency, A).all("td.verdict") == ["Получит приглашение"]


@pytest.mark.slow
def test_typing_it_again_warns_and_a_list_leaves_it_out(world, agency, olga, wrong_id, fixed):
    check = olga.get(f"{agency.url}/invite").submit("Продолжить", phoneNumber=A)
    assert check.all("main .notice") == ["Этот номер исправляли как ошибочный."]

    preview = paste(olga, agency, A, C)
    assert preview.all("td.verdict") == [
        "Этот номер исправляли как ошибочный",
        "Получит приглашение",
    ]
    assert preview.all("[name=confirm]") == ["Отправить 1 приглашение"]
    olga.post(preview.path, {"confirm": "all", "revision": preview.value("revision")})
    assert (waiting(world), statuses(world, wrong_id)) == ([B, C], ["Revoked"])


def test_an_old_check_page_is_shown_again_once_the_number_is_known_to_be_wrong(world, agency, olga):
    old = olga.get(f"{agency.url}/invite").submit("Продолжить", phoneNumber=A)
    form = olga.get(f"{agency.url}/invite?replaces={world.invite(agency, A)}")
    form.submit("Продолжить", phoneNumber=B).submit(SEND)
    with world.unchanged():
        assert "исправляли как ошибочный" in old.submit(SEND).text


def test_the_form_names_other_invitations_to_the_number(world, agency, olga, wrong_id):
    world.invite(agency, A, targetRoleId=agency.manager_role_id)
    form = olga.get(f"{agency.url}/invite?replaces={wrong_id}")
    assert form.all("main .notice")[0].endswith(": 1. Показать все")


@pytest.mark.slow
def test_a_members_number_given_to_another_by_mistake_stays_right(world, agency, olga):
    boris = world.user(A)
    own_id = world.ended_invitation(agency, boris, "Accepted")
    form = olga.get(f"{agency.url}/invite?replaces={world.invite(agency, A)}")
    form.submit("Продолжить", phoneNumber=B).submit(SEND)
    remove(world.owner_api(agency), boris)
    assert "исправлено" not in olga.open(f"{agency.url}/invitations/{own_id}").text
    page = paste(olga, agency, A).submit("Сохранить ответы", **{f"holder-{A}": "same"})
    assert page.all("td.verdict") == ["Исключён из команды"]


def test_a_name_is_fixed_in_place_by_a_manager_who_could_not_grant_the_role(world, agency):
    invitation_id = world.invite(agency, A, targetRoleId=world.role(agency, INTEGRATIONS))
    manager = world.browser(world.member(agency, agency.manager_role_id))
    form = manager.get(f"{agency.url}/invite?replaces={invitation_id}")
    assert form.submit("Продолжить", inviteeName="Анна").heading == "Анна"
