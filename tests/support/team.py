"""The members and roles routes, and what their events say."""

from contextlib import contextmanager

from portal.companies.models import Permission
from tests.support.api import COMPANY

MEMBERS = f"{COMPANY}/members"
ROLES = f"{COMPANY}/roles"

HIRING = Permission.MANAGE_USERS
READING = Permission.READ_USERS
EDITING_ROLES = Permission.MANAGE_ROLES
INTEGRATIONS = Permission.MANAGE_INTEGRATIONS
# An owner reads by managing, so reading is not among those that are published.
AN_OWNERS = sorted([HIRING, EDITING_ROLES, INTEGRATIONS])


def set_roles(api, person, *role_ids):
    return api.call("PUT", f"{MEMBERS}/{person.id}/roles", {"roleIds": list(map(str, role_ids))})


def remove(api, person, **query):
    return api.call("DELETE", f"{MEMBERS}/{person.id}", query_string=query)


def leave(api, company):
    return api.call("DELETE", f"/me/memberships/{company.id}")


def edit_role(api, role_id, *permissions, name="Наставник"):
    return api.call("PUT", f"{ROLES}/{role_id}", {"name": name, "permissions": permissions})


def archive_role(api, role_id):
    return api.call("DELETE", f"{ROLES}/{role_id}")


def roles_held(world, company, person):
    sql = """
        SELECT role_id FROM identity.role_assignments
        WHERE company_id = :company AND user_id = :person AND ended_at IS NULL
    """
    return {row.role_id for row in world.rows(sql, company=company.id, person=person.id)}


def statuses(world, *invitation_ids):
    return [world.invitation(invitation_id).status for invitation_id in invitation_ids]


@contextmanager
def new_events(world):
    """Gives a list that, after the block, holds the events recorded in it."""
    events, earlier = [], len(world.events())
    yield events
    events.extend(world.events()[earlier:])


def kinds(events):
    """Such as "user-access"."""
    return [event.type.split("-changed")[0].rpartition(".")[2] for event in events]
