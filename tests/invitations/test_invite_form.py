import pytest

from portal.companies.models import Permission

PHONE = "+79123456789"


@pytest.fixture
def form(world, agency):
    return world.browser(agency.owner).get(f"{agency.url}/invite")


def test_the_number_is_shown_normalised_before_anything_is_sent(world, form):
    with world.unchanged():
        page = form.submit("Продолжить", phoneNumber="8(912)3456789")
    assert page.all(".figure") == ["+7 912 345-67-89"]
    assert "Вас пригласили в Дом у реки" in page.text


def test_sending_keeps_the_name_the_role_and_the_lifetime(world, agency, form):
    page = form.submit(
        "Продолжить",
        phoneNumber=PHONE,
        inviteeName="Анна",
        targetRoleId=str(agency.manager_role_id),
        expiresInDays="3",
    ).submit("Отправить приглашение")

    (row,) = page.all("tbody tr")
    for part in ("Анна +7 912 345-67-89", "Приглашён осталось 3 дня", "Менеджер"):
        assert part in row


def test_a_double_submit_makes_one_invitation(world, form):
    check = form.submit("Продолжить", phoneNumber=PHONE)
    for _ in range(2):
        assert "Приглашение отправлено" in check.submit("Отправить приглашение").text
    assert world.count("company_invitations") == 1


def test_errors_stand_at_their_fields_and_keep_what_was_typed(world, form):
    with world.unchanged():
        page = form.submit("Продолжить", phoneNumber="123", inviteeName="Анна", expiresInDays="31")
    assert page.status_code == 400
    assert [field["name"] for field in page.html.select("[aria-invalid]")] == [
        "phoneNumber",
        "expiresInDays",
    ]
    assert [page.value(name) for name in ("phoneNumber", "inviteeName")] == ["123", "Анна"]


def test_going_back_to_change_keeps_what_was_typed(form):
    page = form.submit("Продолжить", phoneNumber=PHONE, inviteeName="Анна").submit("Изменить")
    assert (page.heading, page.value("inviteeName")) == ("Пригласить агента", "Анна")


def test_a_duplicate_points_to_the_existing_invitation(world, agency, form):
    world.invite(agency, PHONE, inviteeName="Анна")
    page = form.submit("Продолжить", phoneNumber=PHONE)
    assert "Приглашение уже отправлено" in page.text
    assert "Анна" in page.click("Показать его").text


def test_a_foreign_number_names_its_country(form):
    assert "Казахстан" in form.submit("Продолжить", phoneNumber="8 701 123 45 67").text


def test_a_current_member_can_be_invited_after_a_warning(world, agency, form):
    page = form.submit("Продолжить", phoneNumber=world.member(agency).phone)
    assert "уже в команде" in page.text
    assert "Приглашение отправлено" in page.submit("Отправить приглашение").text


def test_an_account_elsewhere_looks_like_no_account(world, form):
    known = world.member(world.company(), name="Анна").phone
    texts = [
        form.submit("Продолжить", phoneNumber=phone).all(".notice, dt") for phone in (known, PHONE)
    ]
    assert texts[0] == texts[1]


def test_only_roles_that_the_manager_may_grant_are_offered(world, agency):
    world.role(agency, Permission.MANAGE_ROLES, name="Администратор")
    deputy = world.member(agency, agency.manager_role_id)
    page = world.browser(deputy).get(f"{agency.url}/invite")
    assert page.all("[name=targetRoleId] option") == ["Агент", "Менеджер"]
