"""Any sequence of actions does to PostgreSQL what it does to a few dictionaries."""

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from portal.companies.access import Actor
from portal.companies.lifecycle import set_company_status
from portal.companies.models import CompanyStatus
from portal.core import clock
from portal.core.errors import Refusal
from portal.invitations.answering import accept, decline
from portal.invitations.expiry import expire_next_batch
from portal.invitations.inviting.creating import invite
from portal.invitations.revoking import revoke
from portal.team.members import remove_member
from tests.support.databases import empty_tables
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID

PEOPLE = ["anna", "boris"]
people = st.sampled_from(PEOPLE)
# Weighted towards steps that succeed, which are the ones that lead somewhere new.
staff = st.sampled_from(["owner", "owner", "owner", *PEOPLE])
rarely = st.sampled_from([False, False, False, True])
recent = st.integers(0, 2)


@dataclass
class Modelled:
    id: UUID
    sender: str
    invitee: str
    role: str
    expires_on: int
    status: str = "Pending"


class Hiring(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        empty_tables(world.app)
        self.world, self.company, self.trips = world, world.company(), ExitStack()
        self.people = {"owner": self.company.owner} | {name: world.user() for name in PEOPLE}
        self.role_ids = {
            "owner": OWNER_ROLE_ID,
            "manager": self.company.manager_role_id,
            "agent": AGENT_ROLE_ID,
        }
        # The model.
        self.today = 0
        self.is_suspended = False
        self.invitations = []
        self.roles = {"owner": {"owner"}}  # of each member

    def teardown(self):
        self.trips.close()

    @initialize(suspended=rarely, overdue=rarely)
    def start_with_something_to_lose(self, suspended, overdue):
        """A manager, with invitations to her and from her. Chance would rarely get this far."""
        self.invite("owner", "anna", "manager", days=1)
        self.accept(back=0, by_another=False)
        self.invite("owner", "anna", "agent", days=2)
        self.invite("anna", "boris", "agent", days=3)
        self.invite("owner", "boris", "manager", days=1)
        if suspended:
            self.suspend_or_activate()
        if overdue:
            self.a_day_passes(job_runs=False)

    @rule(by=staff, who=people, role=st.sampled_from(["manager", "agent"]), days=st.integers(1, 3))
    def invite(self, by, who, role, days):
        rivals = [i for i in self.pending() if (i.invitee, i.role) == (who, role)]
        fields = {
            "phoneNumber": self.people[who].phone,
            "targetRoleId": self.role_ids[role],
            "expiresInDays": days,
        }
        if invited := self.attempt(
            lambda: invite(self.actor(by), fields, str(uuid4())),
            FORBIDDEN=not self.manages(by),
            IDENTITY_COMPANY_SUSPENDED=self.is_suspended,
            IDENTITY_INVITATION_DUPLICATE=any(map(self.is_live, rivals)),
        ):
            for overdue in rivals:
                overdue.status = "Expired"
            new = Modelled(invited.invitation_id, by, who, role, self.today + days)
            self.invitations.append(new)

    @rule(back=recent, by_another=rarely)
    def accept(self, back, by_another):
        invitation = self.pick(back)
        if self.answer(
            accept, invitation, by_another, IDENTITY_COMPANY_SUSPENDED=self.is_suspended
        ):
            invitation.status = "Accepted"
            self.roles.setdefault(invitation.invitee, set()).add(invitation.role)

    @rule(back=recent, by_another=rarely)
    def decline(self, back, by_another):
        invitation = self.pick(back)
        if self.answer(decline, invitation, by_another):
            invitation.status = "Declined"

    @rule(back=recent, by=staff)
    def revoke(self, back, by):
        invitation = self.pick(back)
        if self.attempt(
            lambda: revoke(self.actor(by), invitation.id),
            FORBIDDEN=not self.manages(by),
            IDENTITY_INVITATION_INVALID_STATUS=not self.is_live(invitation),
        ):
            invitation.status = "Revoked"

    @rule(job_runs=st.booleans())
    def a_day_passes(self, job_runs):
        self.trips.enter_context(clock.set_back(timedelta(days=-1)))
        self.today += 1
        if job_runs:
            with self.world.transaction():
                expire_next_batch()
            for invitation in self.pending():
                if not self.is_live(invitation):
                    invitation.status = "Expired"

    @rule(who=st.sampled_from([*PEOPLE, "owner"]))
    def remove(self, who):
        if self.attempt(
            lambda: remove_member(self.actor("owner"), self.people[who].id, {}) or True,
            IDENTITY_MEMBER_NOT_FOUND=who not in self.roles,
            IDENTITY_LAST_OWNER=who == "owner",
        ):
            del self.roles[who]
            for invitation in filter(self.is_live, self.invitations):
                if who in (invitation.invitee, invitation.sender):
                    invitation.status = "Revoked"

    @rule()
    def suspend_or_activate(self):
        self.is_suspended = not self.is_suspended
        status = CompanyStatus.SUSPENDED if self.is_suspended else CompanyStatus.ACTIVE
        with self.world.transaction():
            set_company_status(self.company.id, status, None)

    @invariant()
    def invitations_and_their_events_match(self):
        sql = """
            SELECT id, status, version, array(
                SELECT payload ->> 'status' FROM identity.events e
                WHERE subject_id = i.id ORDER BY e.id
            ) FROM identity.company_invitations i
        """
        assert {id_: rest for id_, *rest in self.world.rows(sql)} == {
            i.id: [i.status, len(statuses), statuses]
            for i in self.invitations
            for statuses in [list(dict.fromkeys(["Pending", i.status]))]
        }

    @invariant()
    def members_and_their_roles_match(self):
        members = "SELECT user_id FROM identity.agent_memberships WHERE status = 'Active'"
        held = "SELECT user_id, role_id FROM identity.role_assignments WHERE ended_at IS NULL"
        assert set(self.world.rows(members)) == {(self.people[who].id,) for who in self.roles}
        assert set(self.world.rows(held)) == {
            (self.people[who].id, self.role_ids[role])
            for who, roles in self.roles.items()
            for role in roles
        }

    def attempt(self, action, **refusals):
        """It must be refused with the first code whose condition holds, or else succeed."""
        result = code = None
        try:
            with self.world.transaction():
                result = action()
        except Refusal as refusal:
            code = refusal.code
        assert code == next((code for code, applies in refusals.items() if applies), None)
        return result

    def answer(self, action, invitation, by_another, **later_refusals):
        person = self.people["owner" if by_another else invitation.invitee]
        return self.attempt(
            lambda: action(person.id, invitation.id),
            IDENTITY_INVITATION_PHONE_MISMATCH=by_another,
            IDENTITY_INVITATION_INVALID_STATUS=invitation.status not in {"Pending", "Expired"},
            IDENTITY_INVITATION_EXPIRED=not self.is_live(invitation),
            **later_refusals,
        )

    def actor(self, name):
        return Actor(self.people[name].id, self.company.id)

    def manages(self, name):
        return bool(self.roles.get(name, set()) & {"owner", "manager"})

    def pick(self, back):
        return self.invitations[-1 - back % len(self.invitations)]

    def pending(self):
        return [invitation for invitation in self.invitations if invitation.status == "Pending"]

    def is_live(self, invitation):
        return invitation.status == "Pending" and self.today < invitation.expires_on


@pytest.mark.slow
def test_the_portal_agrees_with_the_model(world):
    run_state_machine_as_test(
        lambda: Hiring(world), settings=settings(max_examples=80, stateful_step_count=12)
    )
