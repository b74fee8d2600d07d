"""A filter picks the same rows in the page, its file and the API."""

from datetime import datetime
from urllib.parse import urlencode

import pytest

from tests.chasing.scenes import listed, set_zone, table, type_in
from tests.support.api import INVITATIONS, problem
from tests.support.integrations import company_key_api
from tests.support.offices import office
from tests.support.sms import PHONE
from tests.upgrades.reading import at


def on(moment):
    return at(datetime.fromisoformat(f"{moment}+10:00"))


@pytest.mark.slow
def test_every_filter_picks_the_same_rows_everywhere(world, agency, olga):
    set_zone(world, agency, "Asia/Vladivostok")
    north, role_id = office(world, agency, "Север"), world.role(agency)
    denis = world.user()
    own_api = world.api(denis)
    with on("2025-03-09T23:59"):
        ids = {"D": world.invite(agency, denis.phone, targetRoleId=agency.manager_role_id)}
    with on("2025-03-10T00:01"):
        own_api.accept(ids["D"])
        ids["A"] = world.invite(agency, officeId=north, inviteeName="Анна")
    with on("2025-03-10T23:59"):
        ids["B"] = world.invite(agency, by=denis, officeId=north, targetRoleId=role_id)
    with on("2025-03-11T00:01"):
        ids["C"] = world.invite(agency, by=denis)
    ids["K"] = company_key_api(world, agency).invite(world.phone()).json["invitationId"]
    key_id = world.invitation(ids["K"]).company_key_id
    type_in(olga, agency, PHONE)
    ids["F"] = listed(olga.get(f"{agency.url}/invitations"))[0]
    world.invite(world.company())
    day, api = {"from": "2025-03-10", "to": "2025-03-10"}, world.owner_api(agency)

    for query, letters in [
        ({"officeId": north}, "BA"),
        ({"officeId": "00000000-0000-0000-0000-000000000000"}, "FKCD"),
        ({"targetRoleId": role_id}, "B"),
        ({"recruiterId": denis.id}, "CB"),
        ({"recruiterId": agency.owner.id}, "FAD"),
        ({"recruiterId": key_id}, "K"),
        ({"source": "Form"}, "F"),
        (day, "BA"),
        ({"to": "9.3.2025"}, "D"),
        ({"from": "2025-03-10T14:00:00Z"}, "FKC"),
        (day | {"datedBy": "Acceptance"}, "D"),
        ({"officeId": north, "recruiterId": denis.id, "status": "Expired"} | day, "B"),
        ({"officeId": north, "q": "анн"}, "A"),
        ({"from": "2025-03-11", "to": "2025-03-10"}, ""),
    ]:
        wanted = [str(ids[letter]) for letter in letters]
        assert listed(olga.get(f"{agency.url}/invitations?{urlencode(query)}")) == wanted, query
        assert [i["invitationId"] for i in api.get(INVITATIONS, **query).json["items"]] == wanted
        rows = table(olga, f"{agency.url}/invitations.csv?{urlencode(query)}")
        phones = [world.invitation(id_).phone_number[-7:] for id_ in wanted]
        assert ["".join(filter(str.isdigit, row["Телефон"]))[-7:] for row in rows] == phones

    by_user = api.get(INVITATIONS, invitedByUserId=agency.owner.id).json["items"]
    assert [each["invitationId"] for each in by_user] == [str(ids[letter]) for letter in "FKAD"]


@pytest.mark.slow
def test_the_form_puts_filters_in_the_address_and_tabs_and_files_keep_them(world, agency, olga):
    north = office(world, agency, "Север")
    wanted, _ = world.invite(agency, officeId=north), world.invite(agency)
    page = olga.get(f"{agency.url}/invitations").submit("Применить", officeId=north)
    assert north in page.url
    assert listed(page.submit("Применить")) == [str(wanted)]
    links = page.html.select("#list a[href*='status='], a[href*='invitations.csv']")
    assert len(links) > 1
    assert all(north in link["href"] for link in links)


@pytest.mark.parametrize(
    "query", ["officeId=1", "from=31.02.2027", "to=9999-12-31", "from=2027-01-01T10:00", "source=x"]
)
def test_a_filter_that_cannot_be_read_is_refused_everywhere(world, agency, olga, query):
    for path in ("invitations", "invitations.csv"):
        assert olga.get(f"{agency.url}/{path}?{query}").status_code == 400
    refused = world.owner_api(agency).call("GET", f"{INVITATIONS}?{query}")
    assert problem(refused) == (400, "ValidationError")


def test_the_file_has_the_answers_date_the_sms_and_the_office(world, agency, olga):
    set_zone(world, agency, "Asia/Vladivostok")
    titles = olga.get(f"{agency.url}/invitations.csv", buffered=True).text
    assert ("Телефон" in titles, "Офис" in titles) == (True, False)
    north, people = office(world, agency, "Север"), [world.user(), world.user()]
    first, second = map(world.api, people)
    with on("2025-03-10T12:00"):
        ids = [world.invite(agency, each.phone, officeId=north, sendSms=False) for each in people]
    with on("2025-03-11T01:30"):
        first.accept(ids[0])
    with on("2025-03-12T02:45"):
        second.decline(ids[1])
    world.invite(agency)
    world.work()
    world.rows("UPDATE notifications.sms_messages SET status = 'Delivered'")

    rows = table(olga, f"{agency.url}/invitations.csv")

    assert [(row["Дата ответа"], row["SMS"], row["Офис"]) for row in rows] == [
        ("", "доставлено", ""),
        ("2025-03-12 02:45", "", "Север"),
        ("2025-03-11 01:30", "", "Север"),
    ]


@pytest.mark.slow
def test_activity_is_filtered_by_person_kind_and_day(world, agency, olga):
    set_zone(world, agency, "Asia/Vladivostok")
    denis = world.member(agency, agency.manager_role_id, name="Денис")
    with on("2025-03-10T00:01"):
        world.invite(agency, inviteeName="Анна")
    with on("2025-03-10T23:59"):
        world.invite(agency, by=denis, inviteeName="Борис")
    with on("2025-03-11T00:01"):
        world.invite(agency, by=denis, inviteeName="Вера")
    office(world, agency, "Север")

    def about(**filters):
        page = olga.get(f"{agency.url}/activity").submit("Применить", **filters)
        return [cell.partition(",")[0] for cell in page.all("td.about")]

    assert about(**{"from": "2025-03-10", "to": "2025-03-10"}) == ["Борис", "Анна"]
    assert about(actorId=str(denis.id), to="2025-12-31") == ["Вера", "Борис"]
    assert about(q="вера") == ["Вера"]
    assert about(kind="Company") == ["Север"]
    assert about(kind="Company", q="вера") == []
