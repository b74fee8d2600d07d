"""The ticks and questions of each way of joining, on a phone, and the receipt on paper."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.page_checks import OVERFLOW
from tests.browser.steps import enter_code, follow, press, see_heading, sign_in
from tests.support.api import COMPANY
from tests.support.offices import join_link
from tests.support.paperwork import A_TAX_NUMBER, INN, ask, join, publish, receipts_of
from tests.support.staff import STAFF, staff_record
from tests.support.team import MEMBERS

ANNA, NAME = "+79123456789", "Анна Соколова"
ACCEPT, TICK = "Принять приглашение", "Даю согласие"
DISTRICT = {"key": "district", "label": "Район", "type": "Choice", "options": ["Центр", "Север"]}


class Way:
    """One way of joining. `arrive` takes Anna as far as the step before her yes."""

    yes, no = ACCEPT, "Отклонить"
    joined, declined = "Приглашение принято", "Вы отклонили приглашение"

    def __init__(self, site, agency, tab):
        self.site, self.agency, self.tab = site, agency, tab
        self.owner = site.owner_api(agency)

    def give_the_phone(self):
        self.tab.get_by_label("Мобильный телефон").fill(ANNA)
        self.prove_the_phone()

    def prove_the_phone(self):
        press(self.tab, "Получить код")
        enter_code(self.tab, self.site, ANNA)


class ByInvitation(Way):
    def arrive(self):
        self.site.invite(self.agency, ANNA)
        self.tab.goto(re.findall(r"http\S+", self.site.sms(ANNA)[-1])[-1])
        self.prove_the_phone()
        self.tab.get_by_label("Ваши имя и фамилия").fill(NAME)


class ByJoinLink(Way):
    def arrive(self):
        self.tab.goto(join_link(self.site, self.agency)["path"])
        self.give_the_phone()
        self.tab.get_by_label("Ваши имя и фамилия").fill(NAME)
        press(self.tab, "Отправить заявку")
        self.tab.get_by_role("link", name="Обновить").wait_for()
        (asked,) = self.owner.get(f"{COMPANY}/join-requests").json["items"]
        self.owner.post(f"{COMPANY}/join-requests/{asked['joinRequestId']}/approve", {})
        self.tab.reload()


class ByStaffRecord(Way):
    yes, no = "Да, я здесь работаю", "Нет, не работаю"
    joined, declined = "Вы в команде компании «Дом у реки»", re.compile("не работаете здесь")

    def arrive(self):
        staff_record(self.site, self.agency, ANNA, NAME)
        self.tab.goto(urlsplit(self.owner.get(STAFF).json["items"][0]["link"]).path)
        self.prove_the_phone()


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture(params=[True, False], ids=["with scripts", "without scripts"])
def tab(request, site, open_tab):
    return open_tab(site, width=360, has_touch=True, java_script_enabled=request.param)


@pytest.fixture(params=[ByInvitation, ByJoinLink, ByStaffRecord])
def way(request, site, agency, tab):
    return request.param(site, agency, tab)


def test_joining_takes_a_tick_and_an_answer_and_a_refusal_loses_neither(site, way, tab):
    first, _ = publish(way.owner), ask(way.owner, INN, DISTRICT)
    way.arrive()
    tick, inn, district = map(tab.get_by_label, (TICK, "ИНН", "Район"))
    expect(tick).not_to_be_checked()
    inn.fill("500100732258")
    district.select_option("Север")
    tab.locator("summary", has_text="Согласие").click()
    expect(tab.get_by_text("<b>Пункт 2</b>")).to_be_visible()
    assert tab.evaluate(OVERFLOW) == 0

    press(tab, way.yes)
    expect(tick, "the browser itself points at the empty box").to_be_focused()
    tick.check()
    press(tab, way.yes)
    expect(inn, "its check digit is wrong").to_have_attribute("aria-invalid", "true")
    expect(inn).to_have_value("500100732258")
    expect(district).to_have_value("Север")
    expect(tick).to_be_checked()

    second = publish(way.owner, first, text="Другой текст")
    inn.fill(A_TAX_NUMBER)
    press(tab, way.yes)
    expect(tab.get_by_text("Прочитайте и поставьте отметку")).to_be_visible()
    expect(tick, "she has not read this version").not_to_be_checked()
    assert site.count("receipts") == 0
    tick.check()
    press(tab, way.yes)

    see_heading(tab, way.joined)
    anna = site.user(ANNA)
    member, (receipt,) = way.owner.get(f"{MEMBERS}/{anna.id}").json, receipts_of(way.owner, anna)
    assert (member["name"], member["answers"]) == (NAME, {"inn": A_TAX_NUMBER, "district": "Север"})
    assert (receipt["versionId"], receipt["provenBy"]) == (second["versionId"], "Sms")


def test_declining_needs_no_tick_and_no_answer(site, way, tab):
    publish(way.owner), ask(way.owner, INN)
    way.arrive()
    expect(tab.get_by_label(TICK)).not_to_be_checked()

    tab.get_by_role("button", name=way.no, exact=True).click()

    see_heading(tab, way.declined)
    assert (site.count("receipts"), site.count("agent_memberships")) == (0, 1)


@pytest.mark.parametrize("consents", [0, 1])
@pytest.mark.parametrize("kind", [ByInvitation, ByJoinLink, ByStaffRecord])
def test_a_consent_costs_one_tap_and_none_costs_nothing(site, agency, open_tab, kind, consents):
    tab = open_tab(site, width=360, has_touch=True)
    way = kind(site, agency, tab)
    for _ in range(consents):
        publish(way.owner)
    way.arrive()
    tab.get_by_role("button", name=way.yes).wait_for()
    expect(tab.get_by_role("checkbox")).to_have_count(consents)

    if consents:
        tab.get_by_text(TICK).tap()
    tab.get_by_role("button", name=way.yes).tap()

    see_heading(tab, way.joined)
    assert site.count("receipts") == consents


def test_the_longest_receipt_prints_on_one_a4_sheet(site, open_tab):
    def longest(word):
        return f"{word} {'Широкощёков ' * 10}"[:120].strip()

    agency, anna = site.company(longest("Агентство")), site.user(ANNA, longest("Анна"))
    version = publish(site.owner_api(agency), title=longest("Согласие"), text="Пункт.\n" * 500)
    join(site, agency, anna, version)
    (receipt,) = receipts_of(site.owner_api(agency), anna)
    site.api(anna).post(f"/me/receipts/{receipt['receiptId']}/withdraw")
    tab = open_tab(site, width=360)
    sign_in(tab, site, ANNA)
    tab.goto("/account/documents")
    follow(tab, f"Подтверждение: {version['title']}")
    see_heading(tab, "Подтверждение согласия")
    tab.wait_for_load_state()

    tab.emulate_media(media="print")
    printed, pdf = tab.locator("body").inner_text(), tab.pdf(prefer_css_page_size=True)

    facts = (longest("Анна"), version["title"], version["sha256"], "127.0.0.1", "оператор")
    assert [fact for fact in (*facts, "Отозвано") if fact not in printed] == []
    assert "Распечатать" not in printed
    sheets = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", pdf)
    assert [[round(float(points) / 72 * 25.4) for points in s] for s in sheets] == [[210, 297]]
