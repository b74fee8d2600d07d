"""What the pages say of one member: their name, history and notes."""

import pytest

from tests.support.offices import manager_of, member_of, office
from tests.support.team import MEMBERS, remove

OWN, GIVEN = "Аня 🏠 Риелтор", "Попова Анна Сергеевна"
PAGES = "team team.csv invitations invitations.csv activity report/people?who=joined"


@pytest.fixture
def anna(world, agency):
    return member_of(world, agency, None, name=OWN, inviteeName=GIVEN)


@pytest.mark.slow
def test_every_page_and_file_gives_the_agencys_name(agency, olga, owner, anna):
    def names():
        urls = [agency.url, *(f"{agency.url}/{page}" for page in PAGES.split())]
        texts = [olga.get(url, buffered=True).text for url in urls]
        return {tuple(n for n in (OWN, GIVEN, "Орлова Анна") if n in text) for text in texts}

    assert names() == {(GIVEN,)}
    owner.patch(f"{MEMBERS}/{anna.id}", displayName="Орлова Анна")
    assert names() == {("Орлова Анна",)}
    for query in ("орлова", "попова", "риелтор"):
        assert olga.get(f"{agency.url}/invitations?q={query}").all("td.who a") == ["Орлова Анна"]


def test_the_api_and_the_events_still_give_the_persons_own_name(world, owner, anna):
    assert owner.get(f"{MEMBERS}/{anna.id}").json["name"] == OWN
    assert [e for e in world.events() if "member-changed" in e.type][-1].payload["name"] == OWN


@pytest.mark.slow
def test_a_members_page_has_their_history_invitations_and_notes(world, agency, olga, owner):
    anna = world.user(name=OWN)
    first = world.ended_invitation(agency, anna, "Expired")
    olga.post(f"{agency.url}/invitations/{first}/notes", {"text": "Перезвонить в мае"})
    world.api(anna).accept(world.invite(agency, anna.phone, inviteeName=GIVEN))
    owner.patch(f"{MEMBERS}/{anna.id}", officeId=office(world, agency, "Север"))
    world.member(agency)

    page = olga.get(f"{agency.url}/team/{anna.id}")
    assert (page.heading, page.all(".facts dd")[0]) == (GIVEN, OWN)
    assert page.all("#invitations .badge") == ["Принято", "Истекло"]
    assert len(page.all(".timeline li")) == 5
    assert " — Север" in page.all(".timeline li")[0]

    refused = page.submit("Добавить заметку", text=" ")
    assert (refused.status_code, len(refused.all("[name=roleIds][checked]"))) == (400, 1)
    page = refused.submit("Добавить заметку", text="Наставник — Денис")
    assert page.all("#notes .welcome") == ["Перезвонить в мае", "Наставник — Денис"]
    assert page.submit("Удалить").all("#notes .welcome") == ["Наставник — Денис"]


def test_another_offices_invitation_and_notes_stay_off_the_page(world, agency, olga, owner):
    centre, north = office(world, agency, "Центр"), office(world, agency, "Север")
    anna = member_of(world, agency, north)
    olga.get(f"{agency.url}/team/{anna.id}").submit("Добавить заметку", text="Только для Севера")
    owner.patch(f"{MEMBERS}/{anna.id}", officeId=centre)
    page = world.browser(manager_of(world, agency, centre)).get(f"{agency.url}/team/{anna.id}")
    assert (page.status_code, page.all("#notes, #invitations")) == (200, [])
    assert "Север" not in page.text


def test_former_members_are_in_order_of_leaving_but_not_in_the_api(world, agency, olga, owner):
    anna, boris, vera = (world.member(agency, name=name) for name in ("Анна", "Борис", "Вера"))
    for person in (boris, vera, anna):
        remove(owner, person)
    assert olga.get(f"{agency.url}/team?status=Ended").all("td.who b") == ["Анна", "Вера", "Борис"]
    file = olga.get(f"{agency.url}/team.csv?status=Ended", buffered=True).text
    assert file.index("Анна") < file.index("Вера") < file.index("Борис")
    listed = owner.get(MEMBERS, status="Ended").json["items"]
    assert [member["name"] for member in listed] == ["Вера", "Борис", "Анна"]
