"""The aggregate's methods return its domain events."""

from datetime import timedelta
from uuid import uuid4

import pytest

from portal.accounts.users import User
from portal.companies.access import Actor
from portal.invitations.errors import NotPending
from portal.invitations.models import Invitation, InvitationCreated, InvitationResolved, Status

INVITER = Actor(user_id=uuid4(), company_id=uuid4())
ANNA = User(id=uuid4(), phone_number="+79123456789")
ROLE_ID = uuid4()


@pytest.fixture
def invitation():
    invitation = Invitation()
    invitation.issue(INVITER, ANNA.phone_number, ROLE_ID, timedelta(days=1))
    return invitation


def test_issuing_returns_created_with_a_random_id():
    invitation = Invitation()
    event = invitation.issue(INVITER, ANNA.phone_number, ROLE_ID, timedelta(days=1))

    assert event == InvitationCreated(invitation.id, INVITER.company_id, ANNA.phone_number, ROLE_ID)
    assert invitation.id.version == 4


def test_accepting_returns_resolved_with_who_accepted(invitation):
    assert invitation.accept(ANNA) == InvitationResolved(invitation.id, Status.ACCEPTED, ANNA.id)


def test_declining_returns_resolved(invitation):
    assert invitation.decline(ANNA) == InvitationResolved(invitation.id, Status.DECLINED, None)


def test_revoking_returns_resolved(invitation):
    event = invitation.revoke(INVITER.user_id)
    assert event == InvitationResolved(invitation.id, Status.REVOKED, None)


def test_expiring_returns_resolved_but_not_before_its_time_nor_twice(invitation, travel):
    with pytest.raises(NotPending):
        invitation.expire()

    travel(days=1)
    assert invitation.expire() == InvitationResolved(invitation.id, Status.EXPIRED, None)

    with pytest.raises(NotPending):
        invitation.expire()
    assert invitation.version == 2
