"""A link's budget of codes, and what it must not tell about accounts."""

import pytest

from tests.joining.scenes import AGREE, REQUESTS, code_page, unchanged
from tests.support.offices import ask_to_join, join_link
from tests.support.sms import PHONE, ask_for_code

NO_MORE = "По этой ссылке пока нельзя получить код"


def leave_codes(world, count):
    world.rows("UPDATE identity.join_links SET codes_left = :count", count=count)


@pytest.mark.slow
def test_a_link_sends_two_codes_a_request_and_ten_more(world, agency, olga):
    link = join_link(world, agency, maxRequests=1)
    assert {code_page(world, link, world.phone()).heading for _ in range(12)} == {"Введите код"}
    with unchanged(world):
        refused = code_page(world, link, PHONE)
    assert (refused.status_code, NO_MORE in refused.text, world.sms(PHONE)) == (429, True, [])
    assert "закончились коды" in olga.get(f"{agency.url}/join-links/{link['joinLinkId']}").text
    assert code_page(world, join_link(world, agency), PHONE).heading == "Введите код"


def test_the_last_code_can_still_be_entered_after_asking_for_another(world, link, travel):
    leave_codes(world, 1)
    browser = code_page(world, link, PHONE).client
    code = world.last_code(PHONE)
    travel(minutes=2)
    page = browser.post(f"{link['path']}/send-code", {"phoneNumber": PHONE, "again": "1"})
    assert NO_MORE in page.response.text
    assert "Отправить заявку" in page.submit("Продолжить", code=code).all("button")


def test_a_second_link_buys_no_more_sms_to_one_phone(world, agency, link):
    second = join_link(world, agency)
    code_page(world, link, PHONE)
    with unchanged(world):
        code_page(world, second, PHONE)
    assert len(world.sms(PHONE)) == 1


def test_a_links_codes_do_not_use_up_a_persons_own(world, link):
    code_page(world, link, world.user(PHONE).phone)
    ask_for_code(world, PHONE)
    assert len(world.sms(PHONE)) == 2


def test_an_unverified_company_gets_few_codes_however_many_links_it_makes(world):
    world.configure(unverified_invites_per_day=1)
    company = world.unverified()
    pages = [code_page(world, join_link(world, company), world.phone()) for _ in range(4)]
    assert [page.status_code for page in pages] == [200, 200, 200, 429]


def test_no_code_goes_abroad(world, link):
    with unchanged(world):
        page = code_page(world, link, "+442079460958")
    assert page.status_code == 400
    assert world.sms("+442079460958") == []


@pytest.mark.parametrize("codes_left", [0, 5])
def test_rule_7_a_code_costs_and_answers_the_same_with_or_without_an_account(
    world, link, codes_left
):
    def seen(phone):
        leave_codes(world, codes_left)
        page = code_page(world, link, phone)
        text = page.text.translate(str.maketrans("", "", "0123456789"))
        left = world.rows("SELECT codes_left FROM identity.join_links")
        return page.status_code, text, len(world.sms(phone)), left

    assert seen(world.user(name="Тайное Имя").phone) == seen(world.phone())


def test_rule_7_a_request_shows_the_name_that_was_typed_and_leaves_the_account(
    world, agency, api, olga, link
):
    known = world.member(world.company(), name="Тайное Имя")
    ask_to_join(world, link, "Глеб", known.phone)
    ask_to_join(world, link, "Глеб")

    new, old = api.get(REQUESTS).json["items"]
    differing = {field for field in new if new[field] != old[field]}
    assert differing == {"joinRequestId", "phoneNumber", "createdAt"}
    olga.get(f"{agency.url}/join-requests").submit("Одобрить все 2…").submit(AGREE)
    for path in ("join-requests?status=Approved", "invitations", "activity"):
        html = olga.get(f"{agency.url}/{path}").response.text
        assert ("Глеб" in html, "Тайное" in html, str(known.id) in html) == (True, False, False)
    assert world.api(known).get("/me").json["name"] == "Тайное Имя"


def test_rule_7_a_links_page_does_not_show_that_a_request_cost_no_code(world, agency, olga):
    by_code, signed_in = join_link(world, agency), join_link(world, agency)
    ask_to_join(world, by_code, "Глеб")
    world.browser(world.user()).get(signed_in["path"]).submit("Отправить заявку", name="Глеб")
    world.rows("UPDATE identity.join_links SET expires_at = now() + interval '1 day'")

    first, second = (
        olga.get(f"{agency.url}/join-links/{link['joinLinkId']}").text
        for link in (by_code, signed_in)
    )
    assert first == second
