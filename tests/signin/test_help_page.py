"""“The code did not come”."""

import re

import pytest

from tests.signin.stand_ins import BY_CALL, BY_SMS, BY_TELEGRAM, HELP, again, code_page


def digits(page):
    return re.sub(r"[\s()-]", "", page.response.text)


def test_it_offers_only_what_is_set_up(world, anna, request):
    page = code_page(world, anna.phone).click(HELP)
    assert page.all("main button") == [BY_SMS]

    request.getfixturevalue("telegram"), request.getfixturevalue("switchboard")
    world.configure(support_contact="help@example.com")

    assert again(page).all("main button") == [BY_CALL, BY_TELEGRAM, BY_SMS]
    assert "help@example.com" in again(page).text


def test_it_leads_back_to_the_code(world, anna):
    page = code_page(world, anna.phone)
    assert page.click(HELP).click("Введите код").url == page.url


@pytest.mark.slow
@pytest.mark.parametrize("way", [BY_SMS, BY_TELEGRAM, BY_CALL])
def test_a_known_and_an_unknown_phone_see_the_same(world, anna, telegram, switchboard, travel, way):
    def seen_by(phone):
        help_page = code_page(world, phone).click(HELP)
        pages = [help_page, help_page.submit(way)]
        travel(seconds=61)
        pages.append(again(help_page).submit(way))
        world.work()
        pages.append(again(pages[-1]))
        return [(page.status_code, re.sub(r"\d+", "0", page.text)) for page in pages]

    assert seen_by(anna.phone) == seen_by(world.phone())


@pytest.mark.slow
def test_an_invitations_link_never_gives_away_the_phone(world, agency, ask_for_call, call):
    phone = world.phone()
    page = world.browser().get(f"/i/{world.invite(agency, phone)}")
    page = page.submit(f"Получить код на +7***{phone[-4:]}")
    pages = [page, page.click(HELP), waiting := ask_for_call(page), call(waiting, phone)]
    assert [page.path for page in pages if phone[-7:] in digits(page) + page.url] == []


def test_its_address_means_nothing_in_another_browser(world, anna):
    page = code_page(world, anna.phone).click(HELP)
    assert anna.phone[-7:] in digits(page)
    for url in (page.url, "/no-code", "/no-code?for=я%00"):
        shown = world.browser().get(url)
        assert shown.path != "/no-code"
        assert anna.phone[-7:] not in digits(shown)
