"""A list costs the same number of queries however long it is."""

from unittest import mock

import psycopg

from portal.core.pipeline import Pipeline
from tests.support.api import INVITATIONS
from tests.support.lists import paste
from tests.support.team import HIRING, MEMBERS, ROLES, remove, set_roles

PAGES = "activity invitations invitations?q=916 invitations.csv team team?status=Ended roles"


def spying_on(owner, method):
    return mock.patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))


def queries_made(send, url):
    with spying_on(psycopg.Cursor, "execute") as plain, spying_on(Pipeline, "add") as prepared:
        response = send(url)
        assert response.data
    assert response.status_code == 200
    assert plain.called
    return plain.call_count + prepared.call_count


def test_lists_make_a_fixed_number_of_queries(world, agency):
    browser, api = world.browser(agency.owner), world.owner_api(agency)
    deputy, phones = world.member(agency, agency.manager_role_id), []

    def grow():
        role_id = world.role(agency, HIRING)
        member = world.member(agency, role_id)
        set_roles(api, member, role_id, agency.manager_role_id)
        world.invite(agency, by=member, targetRoleId=role_id)
        world.invite(agency, by=deputy)
        remove(api, world.member(agency))
        world.company(owner=agency.owner)
        world.invite(world.company(), agency.owner.phone)
        phones.extend([member.phone, world.phone(), "8 495 123-45-67"])

    def measure():
        pages = [f"{agency.url}/{page}" for page in PAGES.split()]
        pages += [agency.url, f"{agency.url}/team/{deputy.id}/remove", "/me", "/account"]
        routes = [INVITATIONS, MEMBERS, ROLES, "/me/agent-invitations"]
        return {
            "preview": queries_made(browser.http.get, paste(browser, agency, *phones).path),
            **{url: queries_made(browser.http.get, url) for url in pages},
            **{url: queries_made(api.get, url) for url in routes},
        }

    grow()
    short = measure()
    for _ in range(5):
        grow()
    assert measure() == short
