import pytest

from portal.companies.access import Actor
from portal.companies.access_checks import authorize
from portal.companies.models import Permission
from portal.invitations.reading import counts
from portal.invitations.reading.counts import index_next_batch
from portal.reports.tally import tally
from tests.support.offices import manager_of, member_of, office


@pytest.mark.slow
def test_storing_the_counts_changes_none_for_any_reader(world, agency, travel, monkeypatch):
    centre, north = office(world, agency, "Центр"), office(world, agency, "Север")
    limited = manager_of(world, agency, centre)
    for office_id in (centre, centre, north):
        member_of(world, agency, office_id)
    for ending in ("Accepted", "Declined", "Revoked", "Revoked", "Expired", "Overdue"):
        world.ended_invitation(agency, world.user(), ending)
    world.invite(agency, officeId=centre), world.member(world.company())

    def seen_by(person):
        with world.transaction():
            access = authorize(Actor(person.id, agency.id), Permission.READ_USERS)
            by_status = tally(access).by_status
            return {status.value: count for status, count in by_status.items() if count}

    expected = {"Pending": 1, "Accepted": 5, "Declined": 1, "Expired": 2, "Revoked": 2}
    theirs, has_more = seen_by(limited), True
    assert (theirs["Pending"], theirs["Accepted"] < 5, len(theirs)) == (1, True, 2)
    monkeypatch.setattr(counts, "BATCH_SIZE", 2)
    travel(hours=2)
    while has_more:
        with world.transaction():
            has_more = index_next_batch()
        assert (seen_by(agency.owner), seen_by(limited)) == (expected, theirs)
    assert world.rows("SELECT sum(count) FROM identity.ended_invitation_counts") == [(10,)]
