"""Reminders, and lists that are confirmed at night."""

import pytest

from tests.support.races import at_once
from tests.support.sms import (
    NO_MONEY,
    PHONE,
    TAKEN,
    history,
    invite_several,
    messages,
    resend,
    sms_status,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("noon")]


def reminders(world):
    return [text for text in world.sms(PHONE) if text.startswith("Напоминаем")]


def save_settings(manager, agency, **fields):
    page = manager.get(f"{agency.url}/settings").submit("Сохранить", **fields)
    assert "Сохранено" in page.text


def preview_list(manager, agency):
    return manager.get(f"{agency.url}/import").submit("Продолжить", text=f"Анна {PHONE}")


def test_one_reminder_goes_two_days_before_expiry_with_the_same_link(world, agency, travel):
    world.invite(agency, PHONE)
    world.work()
    travel(days=11, hours=23)
    assert reminders(world) == []

    travel(hours=1)
    at_once(*[world.work] * 3)
    travel(days=1)

    invitation, reminder = world.sms(PHONE)
    assert reminder == f"Напоминаем: вас ждут в Дом у реки. Ответить: {invitation.split()[-1]}"


@pytest.mark.parametrize(("days", "expected"), [(2, 0), (4, 0), (5, 1)])
def test_only_an_invitation_longer_than_four_days_is_reminded(
    world, agency, travel, days, expected
):
    world.invite(agency, PHONE, expiresInDays=days)
    world.work()
    travel(days=days - 1)

    assert len(reminders(world)) == expected


@pytest.mark.parametrize("zone", ["Europe/Moscow", "Asia/Vladivostok"])
@pytest.mark.parametrize("hour", [21, 3])
def test_a_reminder_waits_for_the_companys_morning(
    world, agency, manager, travel, travel_to, zone, hour
):
    save_settings(manager, agency, timeZone=zone)
    travel_to(hour, zone=zone)
    invitation_id = world.invite(agency, PHONE)
    world.work()
    travel(days=12)
    assert reminders(world) == []
    assert sms_status(world, agency, invitation_id) == "Sent"

    travel_to(8, 59, zone)
    assert reminders(world) == []
    travel_to(9, zone=zone)
    assert len(reminders(world)) == 1


def test_a_reminder_still_goes_just_before_nine_in_the_evening(world, agency, travel, travel_to):
    travel_to(20, 58)
    world.invite(agency, PHONE)
    world.work()
    travel(days=12)

    assert len(reminders(world)) == 1


def test_a_reminder_counts_among_the_three_a_day(world, agency, travel):
    invitation_id = world.invite(agency, PHONE)
    world.work()
    travel(days=11, hours=20)
    for _ in range(3):
        travel(hours=1)
        resend(world, agency, invitation_id)
        world.work()
    travel(hours=1)
    assert reminders(world) == []

    travel(hours=21)
    assert len(reminders(world)) == 1


@pytest.mark.parametrize("is_queued", [False, True], ids=["beforehand", "overnight"])
@pytest.mark.parametrize("change", ["turn off", "suspend", "revoke", "accept"])
def test_no_reminder_goes_once_it_is_unwanted(
    world, agency, manager, travel, travel_to, change, is_queued
):
    travel_to(23)
    invitation_id = world.invite(agency, PHONE)
    world.work()
    travel(days=12)
    if is_queued:
        world.work()
        assert ("Reminder", "Queued") in messages(world, "kind, status")

    {
        "turn off": lambda: save_settings(manager, agency, reminds=[]),
        "suspend": lambda: world.suspend(agency),
        "revoke": lambda: world.owner_api(agency).revoke(invitation_id),
        "accept": lambda: world.api(world.user(PHONE)).accept(invitation_id),
    }[change]()
    travel_to(9)

    assert reminders(world) == []
    assert sms_status(world, agency, invitation_id) == "Sent"


def test_by_day_a_list_is_not_offered_the_morning(world, agency, manager):
    page = preview_list(manager, agency)
    assert "Отправить SMS утром" not in page.text

    page.submit("Отправить 1 приглашение")
    assert len(world.sms(PHONE)) == 1


def test_a_list_confirmed_at_night_goes_in_the_morning(world, agency, manager, travel_to):
    travel_to(23)

    assert "SMS уйдут" in preview_list(manager, agency).submit("Отправить 1 приглашение").text

    assert world.sms(PHONE) == []
    assert "Ждёт утра" in history(manager, agency, messages(world, "invitation_id")[-1])
    travel_to(9)
    assert len(world.sms(PHONE)) == 1


def test_the_manager_may_send_a_list_at_night_all_the_same(world, agency, manager, travel_to):
    travel_to(23)

    preview_list(manager, agency).submit("Отправить 1 приглашение", inTheMorning=[])

    assert len(world.sms(PHONE)) == 1


def test_a_resend_does_not_wait_for_the_morning(world, agency, manager, travel_to):
    travel_to(23)
    preview_list(manager, agency).submit("Отправить 1 приглашение")
    travel_to(23, 5)

    resend(world, agency, messages(world, "invitation_id")[-1])

    assert len(world.sms(PHONE)) == 1
    travel_to(9)
    assert len(world.sms(PHONE)) == 1


def test_a_morning_list_that_the_daily_limit_delays_still_keeps_to_daytime(
    world, agency, manager, travel_to
):
    world.configure(sms_per_day=3)
    travel_to(4)
    invite_several(world, agency, 2)
    world.work()
    preview_list(manager, agency).submit("Отправить 1 приглашение")
    travel_to(9)
    assert world.sms(PHONE) == []

    travel_to(0, zone="UTC")
    assert world.sms(PHONE) == []
    travel_to(9)
    assert len(world.sms(PHONE)) == 1


def test_a_morning_list_that_the_provider_delays_still_keeps_to_daytime(
    world, agency, manager, smsc, travel_to
):
    travel_to(23)
    preview_list(manager, agency).submit("Отправить 1 приглашение")
    travel_to(9, 1)
    smsc.on_send = NO_MONEY
    world.work()
    smsc.on_send = TAKEN

    travel_to(3)
    world.work()
    assert smsc.phones.count(PHONE) == 1, "only the attempt that was refused"
    travel_to(9)
    world.work()
    assert smsc.phones.count(PHONE) == 2
