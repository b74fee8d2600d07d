from portal.core import clock
from portal.core.statements import Columns
from portal.invitations import expiry
from portal.invitations.events import changes_of
from portal.invitations.model import Invitation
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
    with world.app.app_context(), jobs_for(world.settings) as jobs:
        (job,) = [job for job in jobs if job.name == "expire-invitations"]
        while job.step():
            totals.append(sum(e.payload.get("status") == "Expired" for e in world.events()))

    assert totals == [2, 4, 5]


def test_the_job_stores_and_publishes_what_the_model_would(world, agency, monkeypatch):
    invitation_id = world.ended_invitation(agency, world.user(), "Overdue")
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now)
    (expected,) = [Columns(Invitation).copy_of(row) for row in _whole_rows(world)]
    expected.expire()

    world.work()

    assert [row._asdict() for row in _whole_rows(world)] == [
        expected.fields(Invitation.__table__.c.keys())
    ]
    assert (
        world.events(invitation_id)[-1].payload == changes_of([expected], None)[0].payload.as_json()
    )


def _whole_rows(world):
    return world.rows(f"SELECT {Columns(Invitation)} FROM identity.company_invitations")
