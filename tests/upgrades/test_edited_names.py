"""A name that a manager edited before the upgrade is found by the search of Invitations."""

import psycopg
import pytest

from portal.cli.context import application
from portal.core.db import schema
from portal.core.db.session import db, transaction
from portal.invitations.models import Invitation
from portal.invitations.reading.search import _matching
from tests.upgrades.conftest import database_as_released
from tests.upgrades.files import RELEASES

pytestmark = pytest.mark.slow

EDIT = """
    UPDATE identity.agent_memberships
    SET display_name = 'Ёжикова', invited_as_key = concat_ws(' ', invited_as_key, 'ежикова')
    WHERE id = (
        SELECT id FROM identity.agent_memberships
        WHERE status = 'Active' AND invitation_id IS NOT NULL ORDER BY id LIMIT 1
    ) RETURNING invitation_id, user_id
"""


def test_it_finds_their_invitation_and_nobody_elses(server_url):
    (release,) = (each for each in RELEASES if each.name == "2871712")
    with database_as_released(server_url, release) as settings:
        with psycopg.connect(settings.database_url) as link:
            invitation_id, user_id = link.execute(EDIT).fetchone()
        with application(settings):
            schema.migrate()
            with transaction():
                found = db.session.query(Invitation).where(_matching("ежикова")).all()
                assert invitation_id in {each.id for each in found}
                assert {each.accepted_by_user_id for each in found} == {user_id}
