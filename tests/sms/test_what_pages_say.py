"""Pages say of a code or an SMS only what has happened to it."""

import re

import pytest

from portal.invitations.links import short_id
from tests.support.api import problem
from tests.support.sms import (
    BAD_NUMBER,
    DELIVERED,
    GARBAGE,
    PHONE,
    messages,
    resend,
)

GET_CODE, AGAIN = "Получить код на +7***6789", "Отправить код ещё раз"
NEW = "+79123456780"


def news(page):
    return page.all("#code-news")[0]


def welcome(world, agency):
    return world.browser().get(f"/i/{short_id(world.invite(agency, PHONE))}")


def poll(page):
    return page.client.get(page.html.select_one("[data-poll]")["hx-get"])


class TestACodePage:
    def test_says_sent_only_once_it_has_gone(self, world, agency):
        page = welcome(world, agency).submit(GET_CODE)
        assert news(page).startswith("Отправляем код")
        assert poll(page).status_code == 204
        world.work()
        assert news(poll(page)).startswith("Мы отправили код")

    def test_says_that_the_provider_refused_the_number(self, world, agency, smsc):
        smsc.on_send = BAD_NUMBER
        page = welcome(world, agency).submit(GET_CODE)
        world.work()
        assert news(poll(page)).startswith("Не удалось отправить SMS")

    def test_says_that_the_provider_did_not_confirm(self, world, agency, smsc):
        smsc.on_send = GARBAGE
        page = welcome(world, agency).submit(GET_CODE)
        world.work()
        assert "не подтвердил" in news(poll(page))

    def test_opened_directly_says_that_there_is_no_code(self, world, agency):
        page = welcome(world, agency)
        page = page.client.get(f"{page.path}/code")
        assert "нет действующего кода" in news(page)
        assert news(page.submit(AGAIN)).startswith("Отправляем код")

    def test_for_signing_in_reads_the_same_whatever_became_of_it(self, world, smsc):
        smsc.on_send = BAD_NUMBER
        world.user(PHONE)
        tabs = [
            world.browser().get("/").submit("Получить код", phoneNumber=p) for p in (PHONE, NEW)
        ]
        world.work()
        known, unknown = (re.sub(r"\d", "", tab.client.get(tab.url).text) for tab in tabs)
        assert known == unknown
        assert "отправили" not in known

    def test_rule_7_a_link_does_not_tell_whether_an_earlier_code_was_real(self, world, agency):
        world.user(PHONE)
        told = set()
        for phone in (PHONE, NEW):
            browser = world.browser()
            browser.get("/").submit("Получить код", phoneNumber=phone)
            link = f"/i/{short_id(world.invite(agency, phone))}"
            world.work()
            pages = browser.get(f"{link}/code"), browser.post(f"{link}/send-code")
            told |= {re.sub(r"\d", "", news(page)) for page in pages}
        assert len(told) == 1

    def test_says_why_the_right_code_fails_after_five_wrong_ones(self, world, agency):
        page = welcome(world, agency).submit(GET_CODE)
        for _ in range(5):
            page.submit("Продолжить", code="0")
        page = page.submit("Продолжить", code=world.last_code(PHONE))
        assert page.all(".fault")[0].startswith("После пяти неверных попыток")


class TestAPhoneChange:
    def start(self, browser):
        return browser.get("/account/phone").submit("Получить код", phoneNumber=NEW)

    def test_restarted_within_a_minute_claims_no_code(self, world):
        browser = world.browser(world.user(PHONE))
        self.start(browser).submit("Продолжить", code=world.last_code(PHONE))
        page = self.start(browser)
        assert "нет действующего кода" in news(page)
        assert "Повторите через" in page.text

    @pytest.mark.slow
    def test_can_resend_at_both_steps(self, world, travel):
        page = self.start(world.browser(world.user(PHONE)))
        for phone in (PHONE, NEW):
            before = len(world.sms(phone))
            travel(seconds=61)
            page = page.submit(AGAIN)
            assert len(world.sms(phone)) == before + 1
            page = page.submit("Продолжить", code=world.last_code(phone))
        assert page.all(".rows b")[0] == "+7 912 345-67-80"


class TestAnInvitationsSms:
    @pytest.mark.slow
    def test_leaves_the_queue_on_the_open_page(self, world, agency, manager):
        page = manager.get(f"{agency.url}/invitations/{world.invite(agency)}")
        assert poll(page).status_code == 204
        world.work()
        assert "SMS с приглашением: отправлено" in poll(page).all(".timeline b")

    @pytest.mark.slow
    def test_has_reached_someone_whose_resend_failed(self, world, agency, manager, smsc, travel):
        smsc.on_question = DELIVERED
        invitation_id = world.invite(agency)
        world.work()
        travel(minutes=2)
        world.work()
        smsc.on_send = BAD_NUMBER
        resend(world, agency, invitation_id)
        world.work()
        assert messages(world)[-2:] == ["Delivered", "Failed"]
        page = manager.get(agency.url)
        assert (page.status_code, page.path) == (200, agency.url)
        assert "не дошло" not in page.text
        assert manager.open(f"{agency.url}/invitations").all(".sms-state") == []

    @pytest.mark.slow
    def test_counts_a_person_with_two_invitations_once(self, world, agency, manager, smsc):
        smsc.on_send = BAD_NUMBER
        world.invite(agency, PHONE)
        world.invite(agency, PHONE, targetRoleId=agency.manager_role_id)
        world.work()
        assert "SMS не дошло до 1 человека" in manager.get(agency.url).text

    @pytest.mark.slow
    def test_keeps_its_time_when_the_report_is_late(self, world, agency, manager, smsc, travel):
        invitation_id = world.invite(agency)
        world.work()
        travel(minutes=30)
        world.owner_api(agency).revoke(invitation_id)
        travel(minutes=30)
        smsc.on_question = DELIVERED
        world.work()
        lines = manager.get(f"{agency.url}/invitations/{invitation_id}").all(".timeline li")
        times = [re.search(r"\d\d:\d\d", line)[0] for line in lines]
        assert "доставлено" in lines[1]
        assert times == sorted(times)


class TestOneCompanysRepeats:
    @pytest.mark.slow
    def test_stop_at_half_of_the_installations_day(self, world, agency, noon, travel):
        world.configure(sms_per_day=10)
        ids = [world.invite(agency) for _ in range(4)]
        world.work()
        travel(minutes=2)

        first, *others = [resend(world, agency, invitation_id) for invitation_id in ids]

        assert first.status_code == 202
        assert {problem(response) for response in others} == {(429, "RATE_LIMITED")}
        rival = world.company()
        for _ in range(4):
            world.invite(rival)
        world.work()
        assert messages(world) == ["Sent"] * 9

    @pytest.mark.slow
    def test_wait_for_tomorrow_if_they_are_reminders(self, world, agency, noon, travel):
        for _ in range(4):
            world.invite(agency)
        world.work()
        world.configure(sms_per_day=6)
        travel(days=12, minutes=1)
        world.work()
        assert sorted(messages(world, "status, reason")[4:], key=str) == [
            ("Queued", "AllowanceUsed"),
            *[("Sent", None)] * 3,
        ]
        travel(days=1)
        world.work()
        assert messages(world) == ["Sent"] * 8
