"""Ceilings on the round trips of the hot paths, and that a longer list costs none more."""

import re
from functools import partial

import psycopg
import pytest

from portal.companies.access import Actor
from portal.invitations.links import short_id
from portal.team.bulk import remove_members
from tests.support.api import COMPANY, INVITATIONS
from tests.support.integrations import app_of, company_key_api, key_api
from tests.support.lists import paste
from tests.support.offices import ask_to_join, join_link, manager_of, office
from tests.support.paperwork import INN, ask, publish
from tests.support.round_trips import round_trips
from tests.support.staff import confirm, staff_record
from tests.support.team import (
    HIRING,
    INTEGRATIONS,
    MEMBERS,
    ROLES,
    archive_role,
    edit_role,
    remove,
    set_roles,
)

PAGES = """
    activity invitations invitations?q=916 invitations.csv team team?status=Ended team.csv roles
    offices join-links join-requests report report?by=recruiterId report/all.csv
    report/people?who=joined
"""


def trips_made(send, *arguments):
    with round_trips() as trips:
        response = send(*arguments)
        assert response.status_code < 300
        assert response.text is not None  # a stream reads as it goes
    assert trips
    return trips


def queries_made(send, *arguments):
    """Not counting the preparing of statements, which depends on what came before."""
    return sum(not re.search("ParseComplete|DEALLOCATE", t) for t in trips_made(send, *arguments))


def once_warm(send, make_argument):
    """The first call also prepares its statements."""
    return [len(trips_made(send, make_argument())) for _ in range(2)][-1]


def test_an_invite_is_one_read_and_one_write(world, agency):
    assert once_warm(world.owner_api(agency).invite, world.phone) <= 2


def test_an_api_key_or_a_role_of_the_companys_own_adds_one_read(world, agency):
    def as_manager(phone):
        return api.invite(phone, targetRoleId=str(agency.manager_role_id))

    api = world.owner_api(agency)
    assert once_warm(as_manager, world.phone) <= 3
    assert once_warm(key_api(world, agency).invite, world.phone) <= 3


def test_neither_a_companys_key_nor_any_field_of_an_invite_adds_more(world, agency):
    fields = {"message": "Ждём", "locale": "en", "metadata": {"desk": "12"}, "sendSms": False}
    fields["redirectUrl"] = "https://crm.example.test/welcome"
    app_of(world, agency)

    assert once_warm(partial(world.owner_api(agency).invite, **fields), world.phone) <= 2
    assert once_warm(partial(company_key_api(world, agency).invite, **fields), world.phone) <= 3


def test_neither_an_office_nor_a_limit_to_one_adds_any(world, agency):
    office_id = office(world, agency, "Центр")
    limited = world.api(manager_of(world, agency, office_id), agency)

    assert once_warm(partial(world.owner_api(agency).invite, officeId=office_id), world.phone) <= 2
    assert once_warm(limited.invite, world.phone) <= 2


@pytest.mark.parametrize(("has_an_id", "most"), [(False, 2), (True, 24)])
def test_accepting_is_a_read_and_a_write_unless_there_is_more_to_check(
    world, agency, has_an_id, most
):
    def an_invitee():
        person = world.user()
        id_ = person.phone if has_an_id else None
        return world.api(person), world.invite(agency, person.phone, externalId=id_)

    assert once_warm(lambda invitee: invitee[0].accept(invitee[1]), an_invitee) <= most


def test_the_apis_lists_take_one_read_more_than_the_callers_own_or_two(world, agency, owner):
    world.member(agency)
    assert once_warm(owner.get, lambda: INVITATIONS) <= 2
    assert once_warm(owner.get, lambda: MEMBERS) <= 3


def test_a_company_that_asks_for_nothing_pays_nothing_for_those_that_do(world, agency, monkeypatch):
    """It reads no document, question or receipt, but for the portal's own policy on three pages."""
    other, person, listed = world.owner_api(world.company()), world.user(), world.user()
    publish(other), ask(other, INN)
    invitation_id = world.invite(agency, person.phone)
    record_id = staff_record(world, agency, listed.phone)
    api, owner, statements = world.api(person), world.owner_api(agency), []
    theirs, owners = world.browser(person).http, world.browser(agency.owner).http

    def note(cursor, statement, *values, execute=psycopg.Cursor.execute, **options):
        statements.append(statement)
        return execute(cursor, statement, *values, **options)

    def reads(send, argument):
        statements.clear()
        assert send(argument).status_code == 200
        assert statements
        return sum(
            bool(re.search(r"\.(document_versions|questions|receipts)", s)) for s in statements
        )

    monkeypatch.setattr(psycopg.Cursor, "execute", note)
    assert reads(theirs.get, f"/i/{short_id(invitation_id)}") == 1
    assert reads(api.get, "/me/agent-invitations") == reads(api.accept, invitation_id) == 0
    assert reads(partial(confirm, world.api(listed)), record_id) == 0
    assert reads(owner.get, MEMBERS) == reads(owner.get, f"{MEMBERS}/{person.id}") == 0
    assert reads(owners.get, f"{agency.url}/team") == 0
    assert reads(theirs.get, "/me") == reads(owners.get, agency.url) == 1


@pytest.mark.parametrize("change", ["rename", "grant", "archive"])
def test_changing_a_role_costs_no_more_for_more_holders(world, agency, change):
    api, names = world.owner_api(agency), iter("абвгдежз")

    def held_by(count):
        role_id = world.role(agency, HIRING, name=next(names))
        for _ in range(count):
            world.invite(agency, by=world.member(agency, role_id), targetRoleId=role_id)
        return role_id

    def send(role_id):
        if change == "archive":
            return archive_role(api, role_id)
        gained = [INTEGRATIONS] if change == "grant" else []
        return edit_role(api, role_id, HIRING, *gained, name=next(names))

    for_one = queries_made(send, held_by(1))
    assert queries_made(send, held_by(6)) <= for_one


def test_longer_lists_make_no_more_queries(world, agency):
    browser, api = world.browser(agency.owner), world.owner_api(agency)
    deputy, phones = world.member(agency, agency.manager_role_id), []

    def grow():
        role_id = world.role(agency, HIRING)
        member = world.member(agency, role_id)
        set_roles(api, member, role_id, agency.manager_role_id)
        world.invite(agency, by=member, targetRoleId=role_id)
        world.invite(agency, by=deputy)
        remove(api, world.member(agency))
        app_of(world, world.company(owner=agency.owner))
        company_key_api(world, agency).invite(world.phone())
        world.invite(world.company(), agency.owner.phone)
        office_id = office(world, agency, f"Офис {len(phones)}")
        manager_of(world, agency, office_id)
        link = join_link(world, agency, officeId=office_id, targetRoleId=world.role(agency))
        ask_to_join(world, link, "Анна")
        phones.extend([member.phone, world.phone(), "8 495 123-45-67"])

    def measure():
        sent = paste(browser, agency, *(world.phone() for _ in phones))
        sent = sent.submit(sent.all("[name=confirm]")[0]).path
        pages = [f"{agency.url}/{page}" for page in PAGES.split()]
        pages += [agency.url, f"{agency.url}/team/{deputy.id}/remove", "/me", "/account"]
        routes = [INVITATIONS, MEMBERS, ROLES, "/me/agent-invitations"]
        routes += [f"{COMPANY}/{name}" for name in ("offices", "join-links", "join-requests")]
        return {
            "rows that went": queries_made(browser.http.get, sent),
            "sent list": queries_made(browser.http.get, sent.replace("/import/", "/lists/")),
            "preview": queries_made(browser.http.get, paste(browser, agency, *phones).path),
            **{url: queries_made(browser.http.get, url) for url in pages},
            **{url: queries_made(api.get, url) for url in routes},
        }

    grow()
    short = measure()
    for _ in range(5):
        grow()
    assert {url: count for url, count in measure().items() if count > short[url]} == {}


def test_removing_more_members_at_once_makes_no_more_queries(world, agency):
    def removing(count):
        people = [world.member(agency).id for _ in range(count)]
        with round_trips() as trips, world.transaction():
            remove_members(Actor(agency.owner.id, agency.id), people, {"reason": "Сезон окончен"})
        return sum(not re.search("ParseComplete|DEALLOCATE", trip) for trip in trips)

    few, many = removing(2), removing(6)

    assert many <= few
    ended = "SELECT end_reason FROM identity.agent_memberships WHERE status = 'Ended'"
    assert world.rows(ended) == [("Сезон окончен",)] * 8
