"""Members who shared an id before the upgrade keep it, and Team points them out."""

import json

import psycopg

from portal.app import create_app
from portal.core.db import schema
from portal.core.db.session import db
from tests.support.team import MEMBERS
from tests.support.world import Agency, Person, World
from tests.upgrades.conftest import database_as_released
from tests.upgrades.files import RELEASES

MAKE_TWINS = """
    UPDATE identity.agent_memberships SET external_id = 'twin-17' WHERE id IN (
        SELECT id FROM identity.agent_memberships
        WHERE status = 'Active' AND company_id = %s ORDER BY id LIMIT 2
    ) RETURNING user_id::text
"""


def test_both_are_pointed_out_until_one_gets_another_id(server_url, tmp_path):
    (release,) = (each for each in RELEASES if each.name == "2871712")
    stored = json.loads(release.manifest.read_text())["companies"]["agency"]
    agency = Agency(stored["id"], Person(stored["ownerId"], None), manager_role_id=None)
    with database_as_released(server_url, release) as settings:
        with psycopg.connect(settings.database_url) as link:
            twins = {id_ for (id_,) in link.execute(MAKE_TWINS, [agency.id])}
        world = World(create_app(settings.model_copy(update={"data_dir": tmp_path})))
        with world.app.app_context():
            schema.migrate()
            engine = db.engine
        api, browser = world.owner_api(agency), world.browser(agency.owner)

        def pointed_out():
            lines = browser.open(f"{agency.url}/team").html.select(".notice.warning li")
            assert all("Такой же код, twin-17" in line.text for line in lines)
            return {line.a["href"].rpartition("/")[2] for line in lines}

        holders = {each["userId"] for each in api.get(MEMBERS, externalId="twin-17").json["items"]}
        assert (len(twins), holders, pointed_out()) == (2, twins, twins)
        assert api.patch(f"{MEMBERS}/{min(twins)}", displayName="Близнец").status_code == 200
        assert api.patch(f"{MEMBERS}/{min(twins)}", externalId="twin-18").status_code == 200
        assert pointed_out() == set()
        engine.dispose()
