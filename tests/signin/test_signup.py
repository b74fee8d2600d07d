"""An agency starts by itself."""

import pytest

from portal.sms.providers.file import written_sms
from tests.support.api import COMPANY

PHONE = "+79161230001"


@pytest.fixture
def browser(world):
    world.configure(signup=True)
    return world.browser()


def ask(world, phone):
    return world.browser().get("/start").submit("Получить код", phoneNumber=phone)


def names_page(world, browser):
    browser.get("/start").submit("Получить код", phoneNumber="8 (916) 123-00-01")
    return browser.page.submit("Продолжить", code=world.last_code(PHONE))


def test_phone_code_and_two_names_end_on_the_invite_form(world, browser):
    page = names_page(world, browser).submit("Создать агентство", ownerName="Вера", name="Свой дом")

    assert page.path.endswith("/invite")
    (company,) = world.rows("SELECT * FROM identity.companies")
    assert (company.name, company.is_verified) == ("Свой дом", False)
    assert world.api(world.user(PHONE), company).get(COMPANY).json["verified"] is False
    assert "Первые шаги" in page.click("Обзор").text


def test_twice_or_again_after_back_makes_one_company(world, browser):
    page, typed = names_page(world, browser), {"ownerName": "Вера", "name": "Свой дом"}
    first = page.double_tap("Создать агентство", at_the_same_time=True, **typed)
    again = page.submit("Создать агентство", ownerName="Вера", name="свой  дом")

    assert again.path == first.path
    assert world.count("companies") == 1


@pytest.mark.slow
def test_one_person_starts_three_and_closing_gives_none_back(world, browser):
    names_page(world, browser)
    for name in "АБВ":
        page = browser.get("/start").submit("Создать агентство", ownerName="Вера", name=name)
    browser.get(page.path.replace("invite", "settings/close"))
    browser.page.submit("Закрыть компанию навсегда", name="В")

    with world.unchanged():
        page = browser.get("/start").submit("Создать агентство", name="Г")
    assert (page.status_code, page.value("name")) == (409, "Г")


def test_a_failed_sign_in_just_before_does_not_hold_the_code_back(world, browser):
    page = browser.get("/").submit("Получить код", phoneNumber=PHONE)
    assert world.sms(PHONE) == []
    page.click("Подключить агентство").submit("Получить код", phoneNumber=PHONE)
    assert len(world.sms(PHONE)) == 1


def test_with_sign_up_off_the_pages_say_who_gets_a_code_and_whom_to_ask(world):
    world.configure(support_contact="help@example.com")
    browser = world.browser()
    for page in (browser.get("/"), browser.get("/start")):
        assert "обратитесь к оператору портала" in page.text
        assert page.html.select_one("a[href='mailto:help@example.com']")
    assert browser.post("/start/send-code", {"phoneNumber": PHONE}).status_code == 404
    assert world.sms(PHONE) == []


def test_refusals_are_the_same_whether_or_not_the_phone_has_an_account(world):
    world.configure(signup=True, signup_codes_per_day=1)
    abroad, known = world.user("+4915123456789"), world.user()
    assert [ask(world, p).status_code for p in (abroad.phone, "+4915123456780")] == [400, 400]
    assert ask(world, world.user().phone).status_code == 200  # and it is not counted
    assert ask(world, PHONE).status_code == 200
    assert [ask(world, p).status_code for p in (known.phone, world.phone())] == [429, 429]


@pytest.mark.slow
def test_sign_up_codes_never_use_the_reserve_for_signing_in(world):
    world.configure(signup=True, sms_per_day=4)  # of which one is the reserve
    for _ in range(6):
        ask(world, world.phone())
    world.work()
    assert len(written_sms(world.settings.data_dir)) == 3

    assert ask(world, world.phone()).status_code == 429
    assert world.sign_in(world.user()).page.path == "/me"
