"""A candidate's way from the poster to the team."""

import pytest

from tests.joining.scenes import AGREE, LINKS, REQUESTS, code_page, request_from, stored, unchanged
from tests.support.api import INVITATIONS
from tests.support.offices import ask_to_join, join_link, office
from tests.support.sms import PHONE
from tests.support.team import HIRING, MEMBERS, archive_role, edit_role


def settle(world, api, how):
    assert api.post(f"{REQUESTS}/{stored(world, 'id')[-1]}/{how}").status_code == 200


@pytest.mark.slow
def test_the_waiting_page_becomes_the_invitation_and_needs_no_second_code(world, agency, api):
    north = office(world, agency, "Север")
    browser = ask_to_join(world, join_link(world, agency, officeId=north), "Глеб Орлов", PHONE)
    poll = browser.page.html.select_one("[hx-get*='unless=']")["hx-get"]
    assert browser.get(poll).status_code == 204

    settle(world, api, "approve")
    assert len(api.get(MEMBERS).json["items"]) == 1
    browser.get(poll).submit("Принять приглашение")

    joined = api.get(MEMBERS).json["items"][0]
    assert (joined["name"], joined["officeId"]) == ("Глеб Орлов", north)
    assert len([text for text in world.sms(PHONE) if "#" in text]) == 1


@pytest.mark.slow
def test_someone_who_closed_the_page_gets_the_invitation_by_sms(world, api, link):
    ask_to_join(world, link, "Глеб", PHONE)
    settle(world, api, "approve")
    assert "/i/" in world.sms(PHONE)[-1]


@pytest.mark.slow
def test_forty_people_on_one_network_ask_and_are_approved_at_once(world, agency, api, olga, link):
    phones = [world.phone() for _ in range(40)]
    pages = [code_page(world, link, phone) for phone in phones]
    world.work()
    for number, (phone, page) in enumerate(zip(phones, pages, strict=True)):
        code = world.sms_so_far(phone)[-1][-6:]
        page.submit("Продолжить", code=code).submit("Отправить заявку", name=f"Гость {number}")

    done = olga.get(f"{agency.url}/join-requests").submit("Одобрить все 40…").submit(AGREE)

    assert "Одобрено и приглашено: 40." in done.response.text
    invited = api.get(INVITATIONS, source="JoinLink", limit=50).json["items"]
    assert sorted(each["phoneNumber"] for each in invited) == phones


def test_opening_a_link_changes_nothing_and_hides_its_name(world, link):
    with unchanged(world):
        page = world.browser().get(link["path"])
    assert "Дом у реки" in page.heading
    assert "Ярмарка" not in page.response.text


def test_nobody_asks_without_proving_a_phone(world, link):
    page = code_page(world, link, PHONE)
    wrong = f"{(int(world.last_code(PHONE)) + 1) % 10**6:06}"
    with unchanged(world):
        assert page.submit("Продолжить", code=wrong).status_code == 400
        assert page.client.post(f"{link['path']}/ask", {"name": "Глеб"}).all("[name=phoneNumber]")


def test_a_request_needs_a_name(world, link):
    form = world.browser(world.user()).get(link["path"])
    with unchanged(world):
        assert form.submit("Отправить заявку", name=" ").status_code == 400


def test_asking_again_from_an_old_tab_only_corrects_the_name(world, api, link):
    browser = world.browser(world.user())
    first, second = browser.get(link["path"]), browser.get(link["path"])
    first.submit("Отправить заявку", name="Глеб")
    assert "Заявка отправлена" in second.submit("Отправить заявку", name="Глеб Орлов").heading
    assert [each["name"] for each in api.get(REQUESTS).json["items"]] == ["Глеб Орлов"]


def test_withdrawing_frees_the_place_and_one_may_ask_three_times(world, agency, api):
    link = join_link(world, agency, maxRequests=1)
    page = world.browser(world.user()).get(link["path"])
    for _ in range(3):
        page = page.submit("Отправить заявку", name="Глеб").submit("Отозвать заявку")
    with unchanged(world):
        page = page.client.post(f"{link['path']}/ask", {"name": "Глеб"})
    assert "ещё раз нельзя" in page.text
    assert stored(world) == ["Withdrawn"] * 3
    assert api.get(LINKS).json["items"][0]["requests"] == 0


def test_withdrawing_after_the_approval_shows_the_invitation(world, api, link):
    waiting = ask_to_join(world, link, "Глеб").page
    settle(world, api, "approve")
    with unchanged(world):
        assert "Принять приглашение" in waiting.submit("Отозвать заявку").all("button")


def test_a_rejected_person_is_told_and_cannot_ask_again(world, api, link):
    browser = ask_to_join(world, link, "Глеб")
    settle(world, api, "reject")
    with unchanged(world):
        assert browser.post(f"{link['path']}/ask", {"name": "Глеб"}).heading == "Заявка отклонена"


def test_a_member_has_nothing_to_ask(world, agency, link):
    browser = world.browser(world.member(agency))
    with unchanged(world):
        assert "Вы уже в команде" in browser.post(f"{link['path']}/ask", {"name": "Глеб"}).heading


@pytest.mark.slow
@pytest.mark.parametrize(
    ("why", "heading"),
    [
        ("expired", "Срок ссылки истёк"),
        ("full", "По этой ссылке уже подано предельное число заявок"),
        ("deleted", "Ссылка отключена"),
        ("role given power", "На роль из этой ссылки больше не набирают"),
        ("role archived", "На роль из этой ссылки больше не набирают"),
        ("suspended", "Компания не принимает заявки"),
    ],
)
def test_a_shut_link_explains_itself_even_to_an_old_tab(world, agency, api, travel, why, heading):
    role_id = world.role(agency)
    link = join_link(world, agency, targetRoleId=role_id, maxRequests=2, expiresInDays=1)
    early = ask_to_join(world, link, "Ранний")
    phone_form = world.browser().get(link["path"])
    name_form = world.browser(world.user()).get(link["path"])
    {
        "expired": lambda: travel(days=1),
        "full": lambda: request_from(world, link),
        "deleted": lambda: api.call("DELETE", f"{LINKS}/{link['joinLinkId']}"),
        "role given power": lambda: edit_role(api, role_id, HIRING),
        "role archived": lambda: archive_role(api, role_id),
        "suspended": lambda: world.suspend(agency),
    }[why]()

    with unchanged(world):
        pages = [
            world.browser().get(link["path"]),
            phone_form.submit("Получить код", phoneNumber=PHONE),
            name_form.submit("Отправить заявку", name="Поздний"),
        ]
    assert {(page.status_code, page.heading) for page in pages} == {(410, heading)}
    assert world.sms(PHONE) == []
    assert "Заявка отправлена" in early.get(link["path"]).heading


@pytest.mark.parametrize("path", ["/j", "/j/0123456789abcdef", "/j/ярмарка", "/j/a%00b"])
def test_a_mistyped_link_says_so(world, path):
    page = world.browser().get(path)
    assert (page.status_code, page.heading) == (404, "Такой ссылки нет")
