"""March 2025 beside February, for a company two hours east of Moscow."""

import re
from datetime import datetime
from uuid import UUID

import pytest

from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.api_keys import revoke_every_key
from portal.companies.members.history import Source
from portal.companies.models import Permission
from portal.invitations.answering import accept, decline
from portal.invitations.inviting.creating import InviteRequest, invite_each
from portal.joining.deciding import approve
from tests.chasing.scenes import set_zone, table
from tests.joining.scenes import request_from
from tests.support.integrations import company_key_api
from tests.support.offices import join_link, office
from tests.support.pages import words
from tests.support.team import MEMBERS, leave, remove
from tests.upgrades.reading import at

pytestmark = pytest.mark.slow

MARCH = "from=2025-03-01&to=2025-03-31"
NOTHING, THE_FOUNDER = (0, 0, None, 0, 0, 0), (0, 0, None, 0, 0, 1)

# Invited, accepted, hours to accept, joined, left, headcount: in March, then in February.
TOTAL = (5, 4, 4.5, 3, 1, 5), (2, 2, 3, 2, 1, 3)
GROUPS = {
    "officeId": {
        "Север": ((2, 1, 3, 1, 1, 1), (1, 1, 4, 1, 1, 0)),
        "Центр": ((1, 2, 3.5, 2, 0, 3), (1, 1, 2, 1, 0, 2)),
        "Без офиса": ((2, 1, 10, 0, 0, 1), THE_FOUNDER),
    },
    "recruiterId": {
        "Денис": ((1, 1, 1, 1, 0, 1), (2, 1, 4, 1, 1, 0)),
        "ключ «CRM»": ((1, 1, 3, 1, 0, 1), NOTHING),
        "Ольга": ((3, 2, 8, 1, 1, 2), (0, 1, 2, 1, 0, 2)),
        "Без приглашения": (THE_FOUNDER, THE_FOUNDER),
    },
    "source": {
        "API": ((1, 1, 3, 1, 0, 1), NOTHING),
        "Список": ((2, 0, None, 0, 0, 0), (1, 1, 4, 1, 1, 0)),
        "Ссылка для заявок": ((1, 1, 6, 1, 0, 1), NOTHING),
        "Форма приглашения": ((1, 2, 5.5, 1, 1, 2), (1, 1, 2, 1, 0, 2)),
        "Не указан": (THE_FOUNDER, THE_FOUNDER),
    },
}


def on(moment):
    return at(datetime.fromisoformat(f"2025-{moment}+05:00"))


@pytest.fixture
def agency(world):
    with on("01-10 12:00"):
        agency = world.company(owner_name="Ольга")
    set_zone(world, agency, "Asia/Yekaterinburg")
    olga, api = agency.owner, world.owner_api(agency)
    centre, north = office(world, agency, "Центр"), office(world, agency, "Север")
    names = ("Денис", "Анна", "Борис", "Вера", "Глеб", "Егор", "Зоя", "Яна")
    denis, anna, boris, vera, gleb, egor, zoya, yana = (world.user(name=name) for name in names)

    def answer(when, person, invitation_id, how=accept):
        with on(when), world.transaction():
            how(person.id, UUID(str(invitation_id)))

    def invite(when, person, by, source, office_id, **fields):
        fields |= {"phoneNumber": person.phone, "officeId": office_id}
        with on(when), world.transaction():
            access = authorize(Actor(by.id, agency.id), Permission.MANAGE_USERS)
            return invite_each(access, [InviteRequest.read(fields)], source)[0].id

    form, a_list, manager = Source.FORM, Source.LIST, {"targetRoleId": agency.manager_role_id}
    answer("01-15 13:00", denis, invite("01-15 12:00", denis, olga, form, centre, **manager))
    answer("02-01 01:59", anna, invite("01-31 23:59", anna, olga, form, centre))
    answer("02-01 04:01", boris, invite("02-01 00:01", boris, denis, a_list, north))
    with on("02-28 23:59"):
        remove(api, boris)
    answer("03-01 00:01", vera, invite("02-28 23:01", vera, denis, form, centre))
    with on("03-01 00:01"):
        by_key = company_key_api(world, agency).invite(gleb.phone, officeId=north).json
    answer("03-01 03:01", gleb, by_key["invitationId"])
    answer("03-06 12:00", zoya, invite("03-05 12:00", zoya, olga, a_list, None), decline)
    with on("03-10 12:00"):  # a move is neither leaving nor joining
        api.patch(f"{MEMBERS}/{anna.id}", officeId=north)
    link = join_link(world, agency, officeId=centre)
    request_id = request_from(world, link, "Борис", boris)  # he comes back
    with on("03-15 10:00"), world.transaction():
        again = approve(Actor(olga.id, agency.id), [request_id])[request_id].invitation_id
    answer("03-15 16:00", boris, again)
    answer("03-20 20:00", vera, invite("03-20 10:00", vera, olga, form, None, **manager))
    annas_api = world.api(anna)
    with on("03-31 23:59"):
        leave(annas_api, agency)
    answer("04-01 00:01", egor, invite("03-31 23:59", egor, denis, a_list, north))
    invite("04-01 00:01", yana, olga, form, centre)
    with on("04-01 00:01"):
        remove(api, gleb)
    with world.transaction():
        revoke_every_key(agency.id, olga.id)
    return agency


@pytest.fixture
def olga(world, agency):
    return world.browser(agency.owner)


def counts(line):
    """Each figure beside the one before, but for the times, which pages round."""
    return [pair for index, pair in enumerate(zip(*line, strict=True)) if index != 2]


def shown(cells):
    """Each figure, and the one before as its change gives it."""
    texts = [words(cell).replace("−", "-") for index, cell in enumerate(cells) if index != 2]
    found = [[*map(int, re.findall(r"[+-]?\d+", text)), 0, 0] for text in texts]
    return [(now, now - change) for now, change, *_ in found]


def test_the_page_agrees_with_the_worked_case(agency, olga):
    for by, groups in GROUPS.items():
        page = olga.get(f"{agency.url}/report?{MARCH}&by={by}")
        assert shown(page.html.select(".totals .figure")) == counts(TOTAL)
        rows = [row.select("td") for row in page.html.select("main tbody tr")]
        assert [(words(name), shown(cells)) for name, *cells in rows] == [
            (name, counts(line)) for name, line in groups.items()
        ]
    assert page.all(".totals > div")[2].endswith("3 ч")


def test_the_file_agrees_with_the_worked_case(agency, olga):
    rows = table(olga, f"{agency.url}/report/all.csv?{MARCH}")
    assert list(rows[0])[2:4] == [
        "Приглашено, 01.03.2025–31.03.2025",
        "Приглашено, 01.02.2025–28.02.2025",
    ]
    found = {}
    for _, name, *cells in (row.values() for row in rows):
        figures = tuple(float(cell.replace(",", ".")) if cell else None for cell in cells)
        found[name] = figures[::2], figures[1::2]
    assert found == {"": TOTAL} | GROUPS["officeId"] | GROUPS["recruiterId"] | GROUPS["source"]
    assert olga.get(f"{agency.url}/report/all.xlsx?{MARCH}", buffered=True).data[:2] == b"PK"


def test_each_figure_opens_exactly_that_many_rows(agency, olga):
    links = {
        (link["href"], words(link))
        for by in GROUPS
        for link in olga.get(f"{agency.url}/report?{MARCH}&by={by}").html.select("dd a, td a")
    }
    figures = {href: int(text) for href, text in links if text.isdecimal()}
    lines = [TOTAL, *(line for groups in GROUPS.values() for line in groups.values())]
    earlier = sum(before not in (0, now) for now, before in counts(TOTAL))
    assert len({href.split("&next=")[0] for href in figures}) == earlier + sum(
        bool(now) for line in lines for now, _ in counts(line)
    )
    assert {href for href, _ in links} == figures.keys()  # a time opens the accepted
    assert {href: len(olga.get(href).all("main tbody tr")) for href in figures} == figures


def test_the_rows_behind_a_figure_are_the_right_people(agency, olga):
    def people(who):
        page = olga.get(f"{agency.url}/report/people?{MARCH}&who={who}")
        return {cell.split()[0] for cell in page.all("td.who")}

    assert people("joined") == {"Вера", "Глеб", "Борис"}
    assert people("left") == {"Анна"}
    assert people("headcount") == {"Ольга", "Денис", "Вера", "Глеб", "Борис"}


def test_the_chart_runs_from_the_headcount_before_to_the_new_one(agency, olga):
    page = olga.get(f"{agency.url}/report?{MARCH}")
    assert list(zip(page.all(".chart .week"), page.all(".chart .value"), strict=True)) == [
        *(("28.02", "3"), ("05.03", "5"), ("10.03", "5"), ("16.03", "6")),
        *(("21.03", "6"), ("26.03", "6"), ("31.03", "5")),
    ]
    assert page.all(".totals dt")[1] == "Приняли"
    assert "(" not in page.text


def test_the_way_back_from_any_figure_is_the_report_as_it_was(agency, olga):
    page = olga.get(f"{agency.url}/report?{MARCH}&by=source")
    for link in page.html.select(".totals a[href*=people]"):
        assert olga.get(link["href"]).html.select_one(".back")["href"] == (
            f"{agency.url}/report?by=source&{MARCH}"
        )
