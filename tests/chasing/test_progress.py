"""How far the person has got with an invitation."""

import pytest

from portal.invitations.links import short_id
from tests.chasing.scenes import listed, table
from tests.support.sms import PHONE, ask_for_code

STEPS = ("None", "Delivered", "AskedForCode", "SignedIn")


def step_of(olga, agency, invitation_id):
    """The filters that find it."""
    pages = {step: olga.get(f"{agency.url}/invitations?progress={step}") for step in STEPS}
    return [step for step, page in pages.items() if str(invitation_id) in listed(page)]


def open_link(world, invitation_id, person=None):
    return world.browser(person).get(f"/i/{short_id(invitation_id)}")


def press_get_a_code(world, invitation_id):
    last_digits = world.invitation(invitation_id).phone_number[-4:]
    return open_link(world, invitation_id).submit(f"Получить код на +7***{last_digits}")


@pytest.mark.slow
def test_an_invitation_shows_the_furthest_step_until_it_is_answered(world, agency, olga):
    id_ = world.invite(agency, PHONE)
    own_page = f"{agency.url}/invitations/{id_}"
    assert step_of(olga, agency, id_) == ["None"]

    world.work()
    world.rows("UPDATE notifications.sms_messages SET status = 'Delivered'")
    assert step_of(olga, agency, id_) == ["Delivered"]

    page = press_get_a_code(world, id_)
    assert step_of(olga, agency, id_) == ["AskedForCode"]
    assert "Запрошен код" in olga.get(f"{agency.url}/invitations").text

    page = page.submit("Продолжить", code=world.last_code(PHONE))
    assert step_of(olga, agency, id_) == ["SignedIn"]
    assert "Вход есть, ответа нет" in olga.get(own_page).text

    page.submit("Принять приглашение", name="Анна")
    assert step_of(olga, agency, id_) == []
    assert "Вход есть" not in olga.open(own_page).text


def test_opening_a_link_changes_nothing_even_for_someone_signed_in(world, agency):
    person = world.user()
    id_, browsers = world.invite(agency, person.phone), [world.browser(), world.browser(person)]
    with world.unchanged():
        for browser in browsers:
            for path in ("", "/code"):
                assert browser.get(f"/i/{short_id(id_)}{path}").status_code == 200


def test_a_wrong_code_is_not_signing_in(world, agency, olga):
    id_ = world.invite(agency, PHONE)
    page = press_get_a_code(world, id_)
    page.submit("Продолжить", code=f"{(int(world.last_code(PHONE)) + 1) % 10**6:06}")
    assert step_of(olga, agency, id_) == ["AskedForCode"]


def test_a_step_is_no_new_version_and_no_event(world, agency):
    id_ = world.invite(agency)
    before = world.invitation(id_).version, world.events()
    press_get_a_code(world, id_)
    assert world.invitation(id_).code_asked_at
    assert (world.invitation(id_).version, world.events()) == before


def test_rule_7_what_a_person_does_elsewhere_is_no_progress(world, agency):
    ours, theirs = world.invite(agency, PHONE), world.invite(world.company(), PHONE)
    before = world.invitation(ours)
    page = press_get_a_code(world, theirs).submit("Продолжить", code=world.last_code(PHONE))
    assert "Принять приглашение" in page.client.get(f"/i/{short_id(ours)}").all("button")
    assert world.invitation(theirs).signed_in_at
    assert world.invitation(ours) == before


def test_rule_7_asking_counts_even_when_an_accounts_limit_sends_no_code(world, agency, olga):
    ask_for_code(world, world.user(PHONE).phone)
    for id_ in (world.invite(agency, PHONE), world.invite(agency)):
        press_get_a_code(world, id_)
        assert step_of(olga, agency, id_) == ["AskedForCode"]


@pytest.mark.slow
def test_the_export_and_select_all_keep_the_step(world, agency, olga):
    ids = [world.invite(agency, inviteeName=name) for name in ("Анна", "Борис", "Вера")]
    for id_ in ids[:2]:
        press_get_a_code(world, id_)
    rows = table(olga, f"{agency.url}/invitations.csv?progress=AskedForCode")
    assert [row["Имя"] for row in rows] == ["Борис", "Анна"]
    page = olga.get(f"{agency.url}/invitations?progress=AskedForCode")
    page.submit("Отозвать все…").submit("Отозвать")
    assert [world.invitation(id_).status for id_ in ids] == ["Revoked", "Revoked", "Pending"]
