import re
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest

from portal.companies.profile.details import time_zones
from portal.core import clock
from portal.invitations.answering import accept
from portal.reports.funnel import LATEST
from portal.sms.progress import Progress, note_progress
from tests.support.offices import ask_to_join, join_link


@contextmanager
def at(time):
    with clock.set_back(clock.now() - datetime.fromisoformat(time)):
        yield


@pytest.fixture
def answer(world, agency):
    def answer(how, *, after=timedelta(), name=None):
        """An answer now, to an invitation sent that long ago."""
        person = world.user()
        with clock.set_back(after):
            invitation_id = world.invite(agency, person.phone, inviteeName=name)
        assert getattr(world.api(person), how)(invitation_id).status_code == 200

    return answer


def test_a_new_company_is_offered_the_first_step(agency, olga):
    assert "Приглашений пока нет" in olga.get(agency.url).text


def test_with_no_answers_there_is_no_median_and_nothing_to_do(world, agency, olga):
    world.invite(agency)
    page = olga.get(agency.url)
    assert page.all(".stats > div") == ["В команде 1", "Ждут ответа 1", "Приняли 0 из 1"]
    assert ("Половина" in page.text, "Срочных дел нет" in page.text) == (False, True)


def test_what_needs_doing_leads_and_opens_those_people(world, agency, olga):
    ask_to_join(world, join_link(world, agency), "Анна")
    undecided, _ = world.invite(agency, inviteeName="Борис"), world.invite(agency)
    with world.transaction():
        note_progress(undecided, Progress.SIGNED_IN)
    page = olga.get(agency.url)
    asking, signed_in = page.all(".heading + .to-do a")
    assert "Анна" in page.click(asking).text
    assert signed_in == "1 человек вошёл, но не ответил"
    assert page.click(signed_in).all("td.who a") == ["Борис"]


def test_the_figures_count_this_companys_invitations(world, agency, olga, answer):
    for how, hours in [("accept", 3), ("accept", 4), ("accept", 40), ("decline", 10)]:
        answer(how, after=timedelta(hours=hours))
    for ending in ("Expired", "Overdue", "Overdue", "Revoked"):
        world.ended_invitation(agency, world.user(), ending)
    world.invite(agency), world.invite(agency), world.member(world.company())

    page = olga.get(agency.url)
    assert page.all(".stats .figure") == ["4", "2", "3 из 10"]
    assert "Половина ответов пришла за 7 ч" in page.text
    assert "%" not in page.text
    assert page.all(".funnel li") == [
        *("Приглашены 10", "Ждут ответа 2", "Приняли 3"),
        *("Отказались 1", "Истекли 3", "Отозваны 1"),
    ]
    widths = [bar["width"] for bar in page.html.select(".funnel .bar")]
    assert widths == ["100.0%", "20.0%", "30.0%", "10.0%", "30.0%", "10.0%"]


@pytest.mark.slow
def test_past_so_many_the_notes_go_by_the_latest_and_say_so(world, agency, olga, answer):
    for hours in (100, 2):
        answer("decline", after=timedelta(hours=hours))
    columns = "company_id, phone_number, target_role_id, status, expires_at, invited_by_user_id"
    columns += ", created_at, declined_at, updated_at, version"
    for order, copies in (("ASC", 2 * LATEST), ("DESC", LATEST - 1)):
        world.rows(
            f"INSERT INTO identity.company_invitations (id, {columns})"
            f" SELECT gen_random_uuid(), {columns} FROM generate_series(1, {copies}),"
            " (SELECT * FROM identity.company_invitations"
            f" ORDER BY created_at {order} LIMIT 1) one"
        )
    assert f"Из последних {LATEST} ответов половина пришла за 2 ч" in olga.get(agency.url).text


def test_weeks_begin_on_monday_in_the_companys_zone(world, agency):
    anna = world.user()
    for too_early_or_just_in in ("2025-01-19T23:59+03:00", "2025-01-20T00:01+03:00"):
        with at(too_early_or_just_in):
            world.invite(agency)
    with at("2025-03-09T23:59+03:00"):
        invitation_id = world.invite(agency, anna.phone)
    with at("2025-03-10T00:01+03:00"):  # still Sunday in UTC
        with world.transaction():
            accept(anna.id, invitation_id)
        for _ in range(2):
            world.invite(agency)
        weeks = world.browser(agency.owner).get(agency.url).all("table tr")[1:]
    assert (len(weeks), weeks[0], *weeks[-3:]) == (
        8,
        "20.01 1 0",
        "24.02 0 0",
        "03.03 1 0",
        "10.03 2 1",
    )


def test_the_overview_opens_in_every_zone_on_offer(world, agency, olga):
    world.invite(agency)
    known = {name for (name,) in world.rows("SELECT name FROM pg_timezone_names")}
    for zone in {"Asia/Kamchatka", "America/Coyhaique"} | (set(time_zones()) - known):
        olga.post(f"{agency.url}/settings", {"name": "Дом у реки", "timeZone": zone})
        assert olga.get(agency.url).status_code == 200, zone


def news(page):
    return page.all(".rows li a")


def test_answers_are_news_for_one_visit(agency, olga, answer, travel):
    answer("accept", name="Анна")
    answer("decline", name="Борис")
    for _ in range(2):  # a reload is the same visit
        assert news(olga.get(agency.url)) == ["Борис", "Анна"]
    travel(hours=1)
    answer("accept", name="Вера")
    assert news(olga.get(agency.url)) == ["Вера"]
    travel(hours=1)
    assert "никто не ответил" in olga.get(agency.url).text


def test_each_manager_has_news_of_their_own(world, agency, olga, answer, travel):
    deputy = world.member(agency, agency.manager_role_id, name="Денис")
    olga.get(agency.url)
    travel(hours=1)
    assert news(olga.get(agency.url)) == []
    assert news(world.browser(deputy).get(agency.url)) == ["Денис"]


def test_much_news_points_to_the_activity_log(agency, olga, answer):
    for _ in range(9):
        answer("decline")
    page = olga.get(agency.url)
    assert len(news(page)) == 8
    assert page.click("Все ответы (9) — в журнале").heading == "Журнал"


@pytest.mark.slow
def test_today_is_the_companys_day(world, agency, olga, travel):
    now = clock.now()
    before_midnight = now.replace(hour=20, minute=50) + timedelta(days=1)  # 23:50 in Moscow
    travel(seconds=(before_midnight - now).total_seconds())
    world.invite(agency)
    world.work()
    travel(minutes=20)
    world.invite(agency)
    world.work()

    today = olga.get(agency.url).all("main > p.small")[0]
    export = olga.get(f"{agency.url}/invitations.csv").headers["Content-Disposition"]

    assert re.search(r"— 1 из 10000, SMS — 1\. .* 00:00\.$", today)
    assert export.endswith(f"{before_midnight + timedelta(days=1):%Y-%m-%d}.csv")
