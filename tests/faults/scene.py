"""Makes companies and people, and prints them. A script, so that the release's code can run it."""

import json
import sys

from portal.accounts.users import find_or_create_user
from portal.app import create_app
from portal.settings import Settings
from tests.support.world import World


def set_the_scene(database_url, company_count, people_count):
    world = World(create_app(Settings(database_url=database_url)))
    companies = [world.company() for _ in range(int(company_count))]
    with world.transaction():
        people = [find_or_create_user(world.phone(), None) for _ in range(int(people_count))]
    return {
        "companies": [(c.id, c.owner.id, c.manager_role_id) for c in companies],
        "people": [(person.id, person.phone_number) for person in people],
    }


if __name__ == "__main__":
    json.dump(set_the_scene(*sys.argv[1:]), sys.stdout, default=str)
