"""What a company's pages may tell it about an account."""

import pytest

from tests.support.api import INVITATIONS
from tests.support.team import remove

SECRET_NAME, SECRET_PHONE = "Тайна", "+79035557788"


@pytest.fixture
def pages_showing(world, agency, olga):
    def pages_showing(*texts):
        ids = [
            item["invitationId"] for item in world.owner_api(agency).get(INVITATIONS).json["items"]
        ]
        paths = ["", "/activity", "/team", "/team?status=Ended", "/invitations", "/invitations.csv"]
        paths += [f"/invitations/{invitation_id}" for invitation_id in ids]
        pages = {path: olga.http.get(agency.url + path, buffered=True) for path in paths}
        assert {page.status_code for page in pages.values()} == {200}
        return [path for path, page in pages.items() if any(text in page.text for text in texts)]

    return pages_showing


@pytest.fixture
def found(agency, olga):
    def found(query):
        """How many each list shows, and counts in its tabs."""
        paths = [f"/invitations?q={query}", f"/team?status=Ended&q={query}"]
        pages = [olga.get(agency.url + path) for path in paths]
        return [(len(p.all("td.who")), int(p.all("[aria-current] .count")[0])) for p in pages]

    return found


def rename(browser, name):
    assert "Сохранено" in browser.get("/account").submit("Сохранить", name=name).text


def test_rule_7_declining_shows_nothing_of_the_account(world, agency, pages_showing, found):
    person = world.user(name=SECRET_NAME)
    assert world.api(person).decline(world.invite(agency, person.phone)).status_code == 200
    assert pages_showing(SECRET_NAME, str(person.id)) == []
    assert found(SECRET_NAME) == [(0, 0), (0, 0)]


@pytest.fixture
def former(world, agency):
    """Денис invited someone, was removed, and then changed his name and phone."""
    person = world.member(agency, agency.manager_role_id, name="Денис")
    world.invite(agency, by=person)
    remove(world.owner_api(agency), person, keepSentInvitations="true")
    rename(world.browser(person), SECRET_NAME)
    world.change_phone(person, SECRET_PHONE)
    return person


def test_rule_7_a_former_member_stays_as_the_company_knew_them(former, pages_showing, found):
    assert pages_showing(SECRET_NAME, SECRET_PHONE, "555-77-88") == []
    assert {"/activity", "/invitations", "/invitations.csv"} <= set(pages_showing("Денис"))
    assert found(SECRET_NAME) == found("555-77-88") == [(0, 0), (0, 0)]
    assert found("Денис") == found(former.phone[2:]) == [(1, 1), (1, 1)]


def test_rule_7_a_former_member_who_declines_is_not_tied_to_their_new_phone(
    world, agency, olga, former
):
    invitation_id = world.invite(agency, SECRET_PHONE)
    assert world.api(former).decline(invitation_id).status_code == 200
    own_page = olga.get(f"{agency.url}/invitations/{invitation_id}").text
    latest = olga.get(f"{agency.url}/activity").all(".log tbody tr")[0]
    for text in (own_page, latest):
        assert "555-77-88" in text
        assert "Денис" not in text


def test_a_current_members_new_name_is_shown_and_found(world, agency, pages_showing, found):
    rename(world.browser(world.member(agency, name="Анна")), "Вера")
    assert pages_showing("Анна") == []
    assert found("Вера")[0] == (1, 1)
