"""Resending, revoking and inviting again all that a filter matches."""

from collections import Counter

import pytest

from portal.chasing import select_all as chasing
from tests.chasing.scenes import invite_many
from tests.support.offices import office
from tests.support.races import at_once
from tests.support.sms import worker_steps
from tests.support.team import remove

RESEND, REVOKE, AGAIN = "Повторить SMS всем…", "Отозвать все…", "Пригласить всех снова…"


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chasing, "CHUNK_SIZE", 2)


def select_all(browser, agency, action, query=""):
    return browser.get(f"{agency.url}/invitations?{query}").submit(action)


def statuses(world):
    return Counter(row.status for row in world.rows("SELECT * FROM identity.company_invitations"))


def finish(world, page):
    with worker_steps(world) as steps:
        while steps["chase-invitations"]():
            pass
    return page.client.get(page.url)


def results(page):
    return page.all("main .rows li > span")


@pytest.mark.slow
def test_revoking_244_takes_three_chunks_and_only_those_that_were_counted(world, agency, olga):
    north = office(world, agency, "Север")
    ids = invite_many(world, agency, 244, officeId=north)
    elsewhere = world.invite(agency)
    assert "Выбрать все 244" in olga.get(f"{agency.url}/invitations?officeId={north}").text
    with world.unchanged():
        confirmation = select_all(olga, agency, REVOKE, f"officeId={north}")
    assert "244" in confirmation.heading
    assert "Частей SMS" not in confirmation.text
    later = world.invite(agency, officeId=north)
    world.owner_api(agency).revoke(ids[7])

    page = confirmation.submit("Отозвать")
    assert (page.heading, page.html.progress["value"]) == ("Выполняется", "100")
    with worker_steps(world) as steps:
        assert [steps["chase-invitations"]() for _ in range(3)] == [True, True, False]

    page = olga.get(page.url)
    assert statuses(world) == {"Revoked": 244, "Pending": 2}
    assert {world.invitation(id_).status for id_ in (elsewhere, later)} == {"Pending"}
    assert "243. Пропущено: 1." in page.text
    assert ids[7] in page.html.select_one("main .rows a")["href"]
    assert Counter(results(page) + results(page.click("Показать ещё")))[page.heading] == 243
    with world.unchanged():
        assert confirmation.submit("Отозвать").heading == page.heading


@pytest.mark.slow
def test_resending_244_costs_the_parts_that_were_confirmed(world, agency, olga, travel):
    invite_many(world, agency, 200)
    invite_many(world, agency, 44, locale="en")
    world.ended_invitation(agency, world.user(), "Declined")
    world.work()
    travel(minutes=2)

    confirmation = select_all(olga, agency, RESEND)
    assert "244" in confirmation.heading
    assert "отказ от SMS): 1." in confirmation.text
    assert "244" in finish(world, confirmation.submit("Повторить SMS")).all("main [role=status]")[0]
    world.work()
    travel(minutes=2)
    confirmation.submit("Повторить SMS")
    world.work()

    sql = "SELECT count(*), sum(parts) FROM notifications.sms_messages WHERE kind = 'Resend'"
    ((sent, parts),) = world.rows(sql)
    assert sent == 244
    assert f"не больше {parts}." in confirmation.text


@pytest.mark.slow
def test_inviting_244_again_leaves_out_members_and_those_who_wait(world, agency, olga, travel):
    ids = invite_many(world, agency, 246, expiresInDays=1)
    member, waiting = (world.invitation(id_).phone_number for id_ in ids[:2])
    travel(days=2)
    world.member(agency, person=world.user(member))
    world.invite(agency, waiting)

    first, second = (select_all(olga, agency, AGAIN, "status=Expired") for _ in range(2))
    assert "244" in first.heading
    assert "отказ от SMS): 2." in first.text
    assert "Частей SMS" in first.text
    after = finish(world, first.submit("Пригласить снова"))
    assert ("244" in after.text, "Пропущено" in after.text) == (True, False)
    assert statuses(world)["Pending"] == 244 + 1
    with world.unchanged():
        assert "Пропущено: 244." in finish(world, second.submit("Пригласить снова")).text


def test_a_person_with_several_lapsed_invitations_is_invited_once(world, agency, olga):
    person = world.user()
    for status in ("Revoked", "Expired"):
        world.ended_invitation(agency, person, status)
    confirmation = select_all(olga, agency, AGAIN)
    assert " 1 " in confirmation.heading
    confirmation.submit("Пригласить снова")
    assert statuses(world)["Pending"] == 1


def test_inviting_all_again_brings_back_nobody_who_was_removed(world, agency, olga):
    removed, declining = world.user(), world.user()
    world.ended_invitation(agency, removed, "Expired")
    world.member(agency, person=removed)
    remove(world.owner_api(agency), removed)
    world.ended_invitation(agency, declining, "Declined")

    confirmation = select_all(olga, agency, AGAIN)
    assert "Из них отклонили приглашение: 1." in confirmation.text
    confirmation.submit("Пригласить снова")

    waiting = "SELECT phone_number FROM identity.company_invitations WHERE status = 'Pending'"
    assert world.rows(waiting) == [(declining.phone,)]


def test_a_row_that_cannot_be_repeated_says_why(world, agency, olga, small_chunks):
    north = office(world, agency, "Север")
    terms = {"targetRoleId": agency.manager_role_id, "managesOfficeIds": [north]}
    for id_ in invite_many(world, agency, 3, **terms):
        world.owner_api(agency).revoke(id_)
    assert (
        world.owner_api(agency).call("DELETE", f"/companies/my/offices/{north}").status_code < 300
    )
    page = finish(world, select_all(olga, agency, AGAIN).submit("Пригласить снова"))
    assert results(page) == ["Офис не найден"] * 3


def test_more_than_the_days_quota_is_refused_whole(world, agency, olga, small_chunks):
    for _ in range(3):
        world.ended_invitation(agency, world.user(), "Expired")
    world.configure(invites_per_day=2)
    with world.unchanged():
        assert select_all(olga, agency, AGAIN).submit("Пригласить снова").status_code == 429
    assert world.rows("SELECT is_running FROM identity.invitation_chases") == [(False,)]


def test_the_work_stops_when_its_manager_is_removed(world, agency, small_chunks):
    denis = world.member(agency, agency.manager_role_id)
    invite_many(world, agency, 5)
    page = select_all(world.browser(denis), agency, REVOKE).submit("Отозвать")
    remove(world.owner_api(agency), denis)
    finish(world, page)
    assert statuses(world) == {"Accepted": 1, "Revoked": 2, "Pending": 3}


def test_two_workers_do_each_row_once(world, agency, olga, small_chunks):
    invite_many(world, agency, 9)
    page = select_all(olga, agency, REVOKE).double_tap("Отозвать", at_the_same_time=True)

    def work():
        while True:
            with world.transaction():
                if not chasing.do_next_chunk():
                    return

    at_once(work, work)
    page = olga.get(page.url)
    assert results(page) == [page.heading] * 9


def test_a_selection_is_only_its_makers(world, agency, olga):
    invite_many(world, agency, 2)
    path = select_all(olga, agency, REVOKE).path
    denis = world.browser(world.member(agency, agency.manager_role_id))
    with world.unchanged():
        assert denis.post(path).status_code == denis.get(path).status_code == 404


def test_too_many_are_sent_back_to_the_filters(world, agency, olga, monkeypatch):
    invite_many(world, agency, 3)
    monkeypatch.setattr(chasing, "MOST_AT_ONCE", 2)
    assert "Сузьте список" in select_all(olga, agency, REVOKE).response.text
    assert world.count("invitation_chases") == 0
