"""The team's past, as the migration rebuilds it from the released backup's log."""

import json
from datetime import timedelta

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from portal.cli.context import application
from portal.core.db import schema
from tests.upgrades.conftest import database_as_released

pytestmark = pytest.mark.slow

CHANGED = "pin.identity.agent-membership-changed.v1"
A_MOMENT = timedelta(seconds=1)  # between a row and its event


@pytest.fixture
def stored(server_url):
    """`stored(sql)` gives rows, and `stored()` migrates."""
    with (
        database_as_released(server_url) as settings,
        psycopg.connect(settings.database_url, autocommit=True, row_factory=namedtuple_row) as link,
    ):

        def run(sql=None, *values):
            if sql:
                return link.execute(sql, values or None).fetchall()
            with application(settings):
                return schema.migrate()

        yield run


def test_each_stored_membership_gets_one_spell_and_an_ended_one_its_cause(stored):
    stored()
    members = stored("SELECT * FROM identity.agent_memberships")
    spells = stored("SELECT * FROM identity.team_spells")
    by_member = {spell.membership_id: spell for spell in spells}
    senders = dict(stored("SELECT id, invited_by_user_id FROM identity.company_invitations"))

    assert len(spells) == len(members) == 15
    for member in members:
        spell = by_member[member.id]
        assert (spell.company_id, spell.source) == (member.company_id, "Unknown")
        assert abs(spell.began_at - member.joined_at) < A_MOMENT
        assert spell.is_leaving == bool(spell.ended_at) == (member.status == "Ended")
        assert not member.ended_at or abs(spell.ended_at - member.ended_at) < A_MOMENT
        if member.version == 1:
            assert spell.recruiter_id == senders.get(member.invitation_id)
    assert sum(spell.recruiter_id is None for spell in spells) == 3  # owners, with no invitation
    assert {(m.status, m.end_cause) for m in members} == {
        ("Active", None),
        ("Ended", "removed"),
        ("Ended", "erased"),
    }


def test_someone_who_came_back_and_left_again_gets_two_spells_and_the_last_cause(stored):
    (removal,) = stored(
        "SELECT * FROM identity.events WHERE type = %s AND cause = 'removed'", CHANGED
    )
    later = [("Active", "joined"), ("Active", "joined"), ("Ended", "left")]  # with a second role
    for days, (status, cause) in enumerate(later, start=1):
        stored(
            """
            INSERT INTO identity.events
                (event_id, type, subject_id, company_id, payload, cause, created_at)
            VALUES (gen_random_uuid(), %s, %s, %s, %s, %s, %s) RETURNING id
            """,
            *(CHANGED, removal.subject_id, removal.company_id),
            *(json.dumps(removal.payload | {"status": status}), cause),
            removal.created_at + timedelta(days=days),
        )
    stored()

    theirs = "SELECT * FROM identity.team_spells WHERE membership_id = %s ORDER BY began_at"
    first, second = stored(theirs, removal.subject_id)
    assert first.ended_at == removal.created_at
    assert [(at - first.ended_at).days for at in (second.began_at, second.ended_at)] == [1, 3]
    cause = "SELECT end_cause FROM identity.agent_memberships WHERE id = %s"
    assert stored(cause, removal.subject_id) == [("left",)]
