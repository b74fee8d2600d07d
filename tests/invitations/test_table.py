"""The table keeps its rules even against SQL that bypasses the portal."""

import pytest
from sqlalchemy.exc import IntegrityError

from portal.core.db.session import db
from portal.core.errors import ConcurrencyConflict
from portal.invitations.answering import decline
from portal.invitations.models import Invitation

TABLE = "identity.company_invitations"


def test_the_indexes_have_their_agreed_names_and_leading_columns(world):
    sql = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'company_invitations'"
    indexes = dict(world.rows(sql))

    active = indexes["ux_company_invitations_active"]
    assert active.startswith("CREATE UNIQUE INDEX")
    assert "(company_id, phone_number, target_role_id) WHERE" in active
    assert "= 'Pending'" in active
    assert "btree (company_id" in indexes["ix_company_invitations_company_id"]
    assert "btree (phone_number" in indexes["ix_company_invitations_phone"]
    assert "btree (status" in indexes["ix_company_invitations_status"]
    assert "btree (created_at" in indexes["ix_company_invitations_created_at"]


def test_every_foreign_key_restricts_deletes(world):
    keys = world.rows(
        "SELECT conname, confrelid::regclass::text, confdeltype = 'r' FROM pg_constraint "
        f"WHERE conrelid = '{TABLE}'::regclass AND contype = 'f'"
    )
    assert set(keys) == {
        ("fk_company_invitations_company_id", "identity.companies", True),
        ("fk_company_invitations_office_id", "identity.offices", True),
        ("fk_company_invitations_role", "identity.role_definitions", True),
        *(
            (f"fk_company_invitations_{verb}_by_user_id", "identity.users", True)
            for verb in ("invited", "accepted", "created", "updated")
        ),
    }


@pytest.mark.parametrize(
    ("change", "constraint"),
    [
        ("expires_at = created_at", "ck_company_invitations_lifetime"),
        ("version = 0", "ck_company_invitations_version"),
        ("status = 'Lost'", "ck_company_invitations_status"),
        ("phone_number = '+79123456789'", "ux_company_invitations_active"),
    ],
)
def test_a_row_that_breaks_a_rule_is_refused(world, agency, change, constraint):
    world.invite(agency)
    world.invite(agency)
    with world.unchanged(), pytest.raises(IntegrityError, match=constraint):
        world.rows(f"UPDATE {TABLE} SET {change}")


def test_a_write_over_a_stale_version_is_a_concurrency_conflict(world, agency):
    anna = world.user()
    invitation_id = world.invite(agency, anna.phone)

    def revoke_without_the_lock():
        with world.transaction():
            stale = db.session.get(Invitation, invitation_id)
            with world.transaction():
                decline(anna.id, invitation_id)
            stale.revoke(agency.owner.id)

    with pytest.raises(ConcurrencyConflict):
        revoke_without_the_lock()
    assert world.invitation(invitation_id).status == "Declined"
