"""Managers' private notes on an invitation."""

import pytest

from portal.invitations import notes
from portal.invitations.links import short_id
from portal.retention.erasure import erase_person
from tests.support.offices import manager_of, office
from tests.support.sms import PHONE

NOTE = "Не берёт трубку"


@pytest.fixture
def invitation_id(world, agency):
    return world.invite(agency, PHONE)


@pytest.fixture
def url(agency, invitation_id):
    return f"{agency.url}/invitations/{invitation_id}"


def write(browser, url, text=NOTE):
    return browser.get(url).submit("Добавить заметку", text=text)


def written(page):
    return page.all("#notes li .welcome")


@pytest.mark.slow
def test_an_offices_manager_reads_a_note_but_only_its_author_deletes_it(world, agency, olga):
    north = office(world, agency, "Север")
    denis = world.browser(manager_of(world, agency, north))
    url = f"{agency.url}/invitations/{world.invite(agency, officeId=north)}"
    own = write(olga, url, "<b>Позвонить</b>")
    deleting = own.html.select_one("#notes li form")["action"]

    assert written(denis.post(deleting)) == ["<b>Позвонить</b>"]
    assert "Ольга Смирнова" in denis.page.all("#notes li")[0]
    assert written(own.submit("Удалить")) == written(olga.post(deleting)) == []


@pytest.mark.slow
def test_a_note_never_reaches_the_invitee(world, olga, url, invitation_id):
    assert written(write(olga, url)) == [NOTE]
    person = world.user(PHONE)
    browser, link = world.browser(person), f"/i/{short_id(invitation_id)}"
    seen = [
        world.browser().get(link).response.text,
        browser.get(link).response.text,
        browser.get("/").response.text,
        world.api(person).get("/me/agent-invitations").json,
        browser.get(link).submit("Принять приглашение", name="Анна").response.text,
        browser.get(url).response.text,
        world.sms(PHONE),
        world.events(),
    ]
    assert NOTE not in str(seen)


@pytest.mark.slow
def test_the_same_words_from_an_old_tab_add_nothing(olga, url):
    old = olga.get(url)
    write(olga, url)
    write(olga, url, "Написать")
    assert written(old.submit("Добавить заметку", text=NOTE)) == [NOTE, "Написать"]


def test_the_same_words_the_next_day_are_a_new_note(olga, url, travel):
    write(olga, url)
    travel(days=1)
    assert written(write(olga, url)) == [NOTE, NOTE]


@pytest.mark.parametrize("text", [" \n", "я" * 5000])
def test_an_empty_or_endless_note_is_refused(world, olga, url, text):
    assert write(olga, url, text).status_code == 400
    assert world.count("invitation_notes") == 0


@pytest.mark.slow
def test_an_invitation_takes_only_so_many(olga, url, monkeypatch):
    monkeypatch.setattr(notes, "MAX_NOTES", 1)
    write(olga, url)
    refused = write(olga, url, "Ещё одна")
    assert (refused.status_code, written(refused)) == (400, [NOTE])


def test_another_company_cannot_write_one(world, invitation_id):
    other = world.company()
    path = f"{other.url}/invitations/{invitation_id}/notes"
    assert world.browser(other.owner).post(path, {"text": NOTE}).status_code == 404
    assert world.count("invitation_notes") == 0


def test_rule_11_erasure_takes_the_notes_and_an_old_tab_adds_none(world, agency, olga, url):
    write(olga, f"{agency.url}/invitations/{world.invite(agency)}", "О другом")
    old = write(olga, url)
    with world.transaction():
        erase_person(PHONE)
    assert old.submit("Добавить заметку", text="Анна просила стереть").status_code == 400
    assert world.rows("SELECT text FROM identity.invitation_notes") == [("О другом",)]
