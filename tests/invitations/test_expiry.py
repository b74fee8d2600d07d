import threading

from portal.core.db.session import db
from portal.invitations import expiry
from portal.invitations.models import Invitation
from portal.worker.schedule import jobs_for


def test_the_job_expires_the_overdue_with_an_event_and_leaves_the_rest(world, agency, travel):
    overdue_id = world.invite(agency, expiresInDays=1)
    live_id = world.invite(agency, expiresInDays=2)
    travel(days=1)

    world.work()

    row = world.invitation(overdue_id)
    assert (row.status, row.version, row.updated_by_user_id) == ("Expired", 2, None)
    pending, expired = world.events(overdue_id)
    assert expired.payload == pending.payload | {"status": "Expired", "version": 2}
    assert world.invitation(live_id).status == "Pending"


def test_the_job_commits_a_batch_at_a_time_until_none_is_left(world, agency, travel, monkeypatch):
    monkeypatch.setattr(expiry, "BATCH_SIZE", 2)
    for _ in range(5):
        world.invite(agency)
    travel(days=14)

    totals = []
    with world.app.app_context(), jobs_for(world.settings, threading.Event()) as jobs:
        (job,) = [job for job in jobs if job.name == "expire-invitations"]
        while job.step():
            totals.append(sum(e.payload.get("status") == "Expired" for e in world.events()))

    assert totals == [2, 4, 5]


def test_an_invitation_that_the_session_has_loaded_shows_its_expiry(world, agency, travel):
    invitation_id = world.invite(agency)
    travel(days=14)

    with world.transaction():
        loaded = db.session.get_one(Invitation, invitation_id)
        expiry.expire(Invitation.id == invitation_id)
        assert (loaded.status, loaded.version) == ("Expired", 2)
        assert not db.session.dirty
