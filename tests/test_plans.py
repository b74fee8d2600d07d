"""A prepared plan outlives its tables' growth. One made on a few rows must still go by the keys."""

from uuid import UUID

import pytest
from sqlalchemy import text

from portal.app import create_app
from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.members.queries import names_in_company
from portal.companies.models import Permission
from portal.companies.queries import phones_of_members
from portal.core.db import schema
from portal.core.db.session import db
from portal.invitations.answering import read_unlocked
from portal.invitations.corrections import invitations_to
from portal.invitations.reading import queries
from portal.invitations.reading.filters import InvitationFilter
from portal.invitations.reading.recruiters import all_recruiters
from portal.settings import Settings
from portal.sms.queries import deliveries
from portal.sms.stops import stops_by_phone
from tests.support.databases import scratch_database
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.world import World

GROWTH, KEYS = 3000, 50
IDS = [UUID(int=n) for n in range(1, KEYS + 1)]
PHONES = [f"+7902{n:07}" for n in range(1, KEYS + 1)]

# People who accepted, each with an SMS, a stop and a correction. A person's rows share one id.
GROW = f"""
CREATE TEMP TABLE people AS
SELECT lpad(to_hex(n), 32, '0')::uuid AS id, '+7902' || lpad(n::text, 7, '0') AS phone
FROM generate_series(1, {GROWTH}) n;
INSERT INTO identity.users
    (id, phone_number, search_key, type, token_epoch, access_version, created_at)
SELECT id, phone, '', 'Agent', 0, 1, now() FROM people;
INSERT INTO identity.company_invitations (id, company_id, phone_number, target_role_id, status,
    invited_by_user_id, accepted_by_user_id, created_at, updated_at, expires_at, version)
SELECT id, :company, phone, :role, 'Accepted', (SELECT max(id::text)::uuid FROM people), id,
    now(), now(), now() + '1 day', 2
FROM people;
INSERT INTO identity.agent_memberships (id, company_id, user_id, status, joined_at, version)
SELECT id, :company, id, 'Active', now(), 1 FROM people;
INSERT INTO identity.role_assignments (id, company_id, user_id, role_id, created_at)
SELECT id, :company, id, :role, now() FROM people;
INSERT INTO notifications.sms_messages (id, invitation_id, company_id, phone_number,
    kind, status, created_at, due_at, stale_at, attempts)
SELECT id, id, :company, phone, 'Invitation', 'Delivered', now(), now(), now(), 1 FROM people;
INSERT INTO notifications.opt_outs (company_id, phone_number, reason, created_at)
SELECT :company, phone, 'WrongPerson', now() FROM people;
INSERT INTO identity.invitation_corrections (invitation_id, replaced_by_id, created_at)
SELECT id, id, now() FROM people
"""
ROWS_READ = text(  # from our tables and indexes, in this transaction
    "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE oid > 16383"
)

READS = {
    "access": lambda access: authorize(access.actor, Permission.READ_USERS),
    "accept": lambda _: read_unlocked(IDS[0], IDS[0]),
    "page": lambda access: queries.page_of(access, InvitationFilter()).items,
    "views": lambda access: queries.visible_views(access, IDS),
    "any company's views": lambda _: queries.views_unchecked(IDS),
    "deliveries": lambda _: deliveries(IDS),
    "members' phones": lambda access: phones_of_members(access, PHONES),
    "members' names": lambda access: names_in_company(access, IDS),
    "earlier invitations": lambda access: invitations_to(access, PHONES),
    "stops": lambda access: stops_by_phone(access.company.id, PHONES),
    "recruiters": all_recruiters,
}


@pytest.fixture
def world(server_url, tmp_path):
    """On a database of its own, whose tables no other test has grown."""
    with scratch_database(server_url) as url:
        app = create_app(Settings(database_url=url, secret_key="a key" * 8, data_dir=tmp_path))
        with app.app_context():
            schema.migrate()
        yield World(app)
        with app.app_context():
            db.engine.dispose()


@pytest.mark.slow
@pytest.mark.parametrize("is_analyzed", [False, True])
@pytest.mark.parametrize("plans", ["auto", "force_generic_plan"])
def test_a_plan_made_on_a_few_rows_reads_no_whole_company(world, agency, is_analyzed, plans):
    for company in (agency, agency, world.company(), world.company()):
        world.member(company)
    rows_read = {}
    with world.transaction():
        if is_analyzed:
            db.session.execute(text("ANALYZE"))
        access = authorize(Actor(agency.owner.id, agency.id), Permission.READ_USERS)
        db.session.execute(text(f"SET LOCAL plan_cache_mode = {plans}"))
        for read in [*READS.values()] * 8:  # after five runs PostgreSQL may settle on one plan
            read(access)
        values = {"company": agency.id, "role": AGENT_ROLE_ID}
        for statement in GROW.split(";"):
            db.session.execute(text(statement), values)
        for name, read in READS.items():
            before = db.session.scalar(ROWS_READ)
            assert read(access), name
            rows_read[name] = int(db.session.scalar(ROWS_READ) - before)
    assert all(rows_read.values())
    assert {name: rows for name, rows in rows_read.items() if rows >= GROWTH} == {}
