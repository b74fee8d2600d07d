"""A list costs the same number of queries however long it is."""

from sqlalchemy import event

from portal.core.database import db
from tests.support.api import INVITATIONS
from tests.support.lists import paste
from tests.support.team import HIRING, MEMBERS, ROLES, remove, set_roles

PAGES = "activity invitations invitations?q=916 invitations.csv team team?status=Ended roles"


def queries_made(world, send, url):
    with world.app.app_context():
        engine = db.engine
    statements = []

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    event.listen(engine, "before_cursor_execute", note)
    try:
        response = send(url)
        assert response.data
    finally:
        event.remove(engine, "before_cursor_execute", note)
    assert response.status_code == 200
    assert statements
    return len(statements)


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
            "preview": queries_made(world, browser.http.get, paste(browser, agency, *phones).path),
            **{url: queries_made(world, browser.http.get, url) for url in pages},
            **{url: queries_made(world, api.get, url) for url in routes},
        }

    grow()
    short = measure()
    for _ in range(5):
        grow()
    assert measure() == short
