"""Open sign-up is no way to send spam at the operator's cost."""

import re

import pytest

from portal.invitations.links import short_id
from tests.support.api import COMPANY, INVITATIONS, PLATFORM, problem
from tests.support.races import at_once


@pytest.fixture
def newcomer(world):
    return world.unverified("Госуслуги")


@pytest.fixture
def console(world):
    return world.browser(world.operator())


def report_page(world, invitation_id):
    return world.browser().get(f"/i/{short_id(invitation_id)}").click("Пожаловаться")


def report(world, invitation_id):
    return report_page(world, invitation_id).submit("Отправить жалобу")


@pytest.mark.slow
def test_an_unverified_company_has_the_small_quota_and_none_of_its_words_in_an_sms(world, newcomer):
    world.configure(unverified_invites_per_day=1)
    api, phone = world.owner_api(newcomer), world.phone()
    form = world.browser(newcomer.owner).get(f"{newcomer.url}/invite")
    shown = form.submit("Продолжить", phoneNumber=phone).all(".bubble")[0]

    link = api.get(f"{INVITATIONS}/{api.invite(phone).json['invitationId']}").json["link"]

    assert world.sms(phone) == [f"Вас пригласили в агентство. Ответить: {link}"]
    assert shown.startswith("Вас пригласили в агентство.")
    assert "не проверена" in world.browser().get(link).text
    assert problem(api.invite(world.phone())) == (429, "RATE_LIMITED")

    world.api(world.operator()).patch(f"{PLATFORM}/{newcomer.id}", verified=True)
    phone = world.phone()
    assert api.invite(phone).status_code == 201
    assert "Госуслуги" in world.sms(phone)[0]
    assert "не проверена" not in world.browser().open(link).text


def test_resends_do_not_get_round_the_small_quota(world, newcomer, travel):
    world.configure(unverified_invites_per_day=1)
    resend = f"{INVITATIONS}/{world.invite(newcomer)}/resend"
    statuses = []
    for _ in range(2):
        world.work()
        travel(minutes=2)
        statuses.append(world.owner_api(newcomer).post(resend).status_code)
    assert statuses == [202, 429]


@pytest.mark.slow
def test_a_company_asks_sees_a_refusal_asks_again_and_is_verified(world, newcomer, console):
    owner, profile = world.browser(newcomer.owner), f"{newcomer.url}/settings/profile"
    assert "Сначала сохраните ИНН" in owner.get(profile).text
    owner.page.submit("Сохранить", website="example.com").submit("Запросить проверку")
    assert "ещё не принял решение" in owner.page.text

    page = console.get("/operator").click("Госуслуги")
    assert page.submit("Отказать", why=" ").all(".fault") == ["Заполните это поле"]
    page.submit("Отказать", why="Чужое название")
    assert "Чужое название" in owner.get(profile).text
    assert "Госуслуги" not in console.open("/operator").text

    owner.page.submit("Запросить проверку")
    console.get("/operator").click("Госуслуги").submit("Подтвердить компанию")
    assert "Оператор портала проверил" in owner.get(profile).text
    assert owner.page.click("Журнал").all(".what b")[:3] == [
        "Компания проверена",
        "Запрошена проверка",
        "В проверке отказано",
    ]


@pytest.mark.parametrize("button", ["Подтвердить компанию", "Одобрить название"])
def test_a_name_swapped_while_the_operator_looks_is_not_approved(world, newcomer, console, button):
    api = world.owner_api(newcomer)
    if button == "Одобрить название":
        console.get(f"/operator/companies/{newcomer.id}").submit("Подтвердить компанию")
    api.patch(COMPANY, name="Честный дом")
    page = console.get(f"/operator/companies/{newcomer.id}")
    api.patch(COMPANY, name="Сбербанк")

    with world.unchanged():
        page = page.submit(button)
    assert page.status_code == 409
    assert "«Сбербанк»" in page.text


@pytest.mark.slow
def test_three_reports_in_a_day_pause_the_sms_until_an_operator_looks(world, newcomer, console):
    pages = [report_page(world, world.invite(newcomer)) for _ in range(3)]
    at_once(*(lambda page=page: page.submit("Отправить жалобу") for page in pages))
    world.invite(newcomer, phone := world.phone())

    assert world.sms(phone) == []
    assert "ждут проверки" in world.browser(newcomer.owner).get(newcomer.url).text
    page = console.get("/operator").click("Госуслуги")
    report(world, world.invite(newcomer))
    page = page.submit("Рассмотрено, возобновить SMS")
    assert (page.status_code, world.sms(phone)) == (409, [])

    page.submit("Рассмотрено, возобновить SMS")
    assert len(world.sms(phone)) == 1
    report(world, world.invite(newcomer))
    assert world.count("companies WHERE sms_are_paused") == 0


@pytest.mark.slow
def test_repeats_old_reports_and_verified_companies_pause_nothing(world, agency, newcomer, travel):
    report(world, world.invite(newcomer))
    travel(hours=25)
    once = world.invite(newcomer)
    for invitation_id in (once, once, once, world.invite(newcomer)):
        report(world, invitation_id)
    for _ in range(3):
        report(world, world.invite(agency))
    assert world.count("companies WHERE sms_are_paused") == 0


def test_revoking_at_once_does_not_shield_the_sender(world, newcomer):
    for _ in range(3):
        world.owner_api(newcomer).revoke(invitation_id := world.invite(newcomer))
        report(world, invitation_id)
    assert world.count("companies WHERE sms_are_paused") == 1
    assert len(world.rows("SELECT * FROM notifications.opt_outs")) == 3


def test_an_operator_sees_new_reports_and_what_was_reported_before_verifying(
    world, newcomer, console
):
    page = console.get(f"/operator/companies/{newcomer.id}")
    report(world, world.invite(newcomer))
    with world.unchanged():
        assert page.submit("Подтвердить компанию").status_code == 409

    world.owner_api(newcomer).patch(COMPANY, name="Ромашка")
    assert console.get(page.url).all(".bubble") == ["Госуслуги"]


@pytest.mark.slow
def test_its_invitees_share_a_few_codes_and_get_none_once_it_is_suspended(world, newcomer, travel):
    world.configure(unverified_invites_per_day=1)
    world.invite(newcomer, phone := world.phone())

    def codes_after_asking():
        travel(minutes=2)
        assert world.api().post("/auth/codes", {"phoneNumber": phone}).status_code == 202
        return sum("#" in text for text in world.sms(phone))

    assert [codes_after_asking() for _ in range(4)] == [1, 2, 3, 3]
    travel(days=1)
    world.suspend(newcomer)
    assert codes_after_asking() == 3
    page = world.browser(newcomer.owner).get("/start")
    assert page.submit("Создать агентство", name="Другое").status_code == 409


def test_another_time_zone_is_not_another_day(world, newcomer):
    world.configure(unverified_invites_per_day=1)
    api, statuses = world.owner_api(newcomer), []
    for zone in ("Pacific/Pago_Pago", "Pacific/Kiritimati"):
        api.patch(COMPANY, timeZone=zone)
        statuses.append(api.invite(world.phone()).status_code)
    assert statuses == [201, 429]


@pytest.mark.slow
@pytest.mark.parametrize("is_revoked", [False, True])
def test_a_report_stops_the_sms_and_looks_to_the_company_like_this_is_not_me(
    world, newcomer, is_revoked
):
    phones = world.phone(), world.phone()
    reported, disowned = (world.invite(newcomer, phone) for phone in phones)
    for invitation_id in (reported, disowned) if is_revoked else ():
        world.owner_api(newcomer).revoke(invitation_id)
    report(world, reported)
    world.browser().get(f"/i/{short_id(disowned)}/not-me").submit("Да, не присылать SMS")
    assert [world.sms(phone) for phone in phones] == [[], []]
    owner = world.browser(newcomer.owner)

    def seen_of(id_):
        urls = [
            f"{newcomer.url}/invitations/{id_}",
            *(f"/i/{short_id(id_)}{t}" for t in ("", "/report")),
        ]
        return [re.sub(r"\d", "", owner.get(url).text) for url in urls]

    assert seen_of(reported) == seen_of(disowned)
    assert len(world.events(reported)) == len(world.events(disowned))
