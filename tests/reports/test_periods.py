"""Which days the report covers, and which it is set beside."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from portal.core.periods import Period
from portal.invitations.answering import accept
from portal.reports.hiring import Days
from tests.chasing.scenes import set_zone, until
from tests.support.api import COMPANY
from tests.support.offices import office
from tests.support.team import remove
from tests.upgrades.reading import at


def days(written):
    return Days(*map(date.fromisoformat, written.split()))


@pytest.mark.parametrize(
    ("period", "before"),
    [
        ("2024-03-01 2024-03-31", "2024-02-01 2024-02-29"),
        ("2025-01-01 2025-03-31", "2024-10-01 2024-12-31"),
        ("2025-01-01 2025-12-31", "2024-01-01 2024-12-31"),
        ("2025-03-01 2025-03-30", "2025-01-30 2025-02-28"),
        ("2025-03-10 2025-03-10", "2025-03-09 2025-03-09"),
    ],
)
def test_the_period_before_is_as_many_whole_months_or_else_as_many_days(period, before):
    assert days(period).before == days(before)


def test_a_day_on_which_the_clocks_change_is_whole():
    start, end = Period.between(*days("2025-03-30 2025-03-30"), ZoneInfo("Europe/Berlin"))
    assert end.astimezone(UTC) - start.astimezone(UTC) == timedelta(hours=23)


def test_midnight_belongs_to_the_day_that_it_begins(world, agency):
    with at(datetime(2025, 3, 1, tzinfo=UTC)):
        world.member(agency)
    midnight = "'2025-03-01 00:00+03'"
    world.rows(f"UPDATE identity.company_invitations SET created_at = {midnight}")
    world.rows(f"UPDATE identity.company_invitations SET accepted_at = {midnight}")
    world.rows(f"UPDATE identity.team_spells SET began_at = {midnight} WHERE source = 'Api'")
    page = world.browser(agency.owner).get(f"{agency.url}/report?from=2025-03-01&to=2025-03-01")
    now, before = page.all(".totals .figure"), page.all(".totals dd:last-child")
    assert [now[index] for index in (0, 1, 3, 5)] == ["1 +1"] * 4
    assert [before[index] for index in (0, 1, 3, 5)] == ["было: 0"] * 4


def test_by_default_it_is_the_thirty_days_to_the_companys_today(world, agency, travel):
    set_zone(world, agency, "Asia/Kamchatka")
    travel(**until(0, 5, "Asia/Kamchatka"))
    world.invite(agency)
    page = world.browser(agency.owner).get(f"{agency.url}/report")
    assert page.all(".totals .figure")[0] == "1 +1"
    assert date.fromisoformat(page.value("to")) - date.fromisoformat(page.value("from")) == (
        timedelta(days=29)
    )


@pytest.mark.parametrize("query", ["from=2025-03-02&to=2025-03-01", "from=вчера", "by=age"])
def test_a_period_that_cannot_be_read_is_explained(world, agency, query):
    page = world.browser(agency.owner).get(f"{agency.url}/report?{query}")
    assert (page.status_code, "Показаны последние 30 дней." in page.text) == (400, True)


def test_the_longest_period_opens(world, agency):
    olga, query = world.browser(agency.owner), "from=1970-01-01&to=2199-12-31"
    for path in ("report?", "report/all.csv?", "report/people?who=joined&"):
        assert olga.get(f"{agency.url}/{path}{query}", buffered=True).status_code == 200


def test_a_company_with_no_offices_sees_none_and_an_agent_sees_no_report(world, agency):
    assert "фис" not in world.browser(agency.owner).open(f"{agency.url}/report?by=officeId").text
    agent = world.browser(world.member(agency))
    for path in ("report", "report/all.csv", "report/people?who=joined"):
        assert agent.get(f"{agency.url}/{path}").status_code in {403, 404}


def test_an_archived_office_stays_in_the_months_when_it_was_open(world, agency):
    office_id, api, anna = office(world, agency, "Север"), world.owner_api(agency), world.user()
    with at(datetime(2025, 3, 10, tzinfo=UTC)):
        invitation_id = world.invite(agency, anna.phone, officeId=office_id)
        with world.transaction():
            accept(anna.id, invitation_id)
    with at(datetime(2025, 4, 10, tzinfo=UTC)):
        remove(api, anna)
        assert api.call("DELETE", f"{COMPANY}/offices/{office_id}").status_code == 204
    olga, march = world.browser(agency.owner), "from=2025-03-01&to=2025-03-31"
    assert olga.get(f"{agency.url}/report?{march}").all("td.who") == ["Север"]
    for path in (f"report/all.csv?{march}", "invitations.csv", "team?status=Ended"):
        assert "Север" in olga.get(f"{agency.url}/{path}", buffered=True).text
    assert "Офис" not in olga.open(f"{agency.url}/report").text


def test_a_period_that_has_not_begun_has_no_chart(world, agency):
    page = world.browser(agency.owner).get(f"{agency.url}/report?from=2199-01-01&to=2199-01-31")
    assert (page.status_code, page.all(".chart")) == (200, [])
