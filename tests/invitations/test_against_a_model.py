"""Roles, offices, members and invitations change together as they do in a few dictionaries.

Time and suspension are in `test_state_machine.py`.
"""

from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from uuid import UUID, uuid4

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
from portal.companies.models import AGENT_ROLE_ID
from portal.companies.offices import open_office
from portal.companies.roles import create_role
from portal.core.errors import Refusal
from portal.invitations.answering import accept
from portal.invitations.inviting import invite
from portal.invitations.revoking import revoke
from portal.workflows.member_edits import patch_member
from portal.workflows.offices import archive_office
from portal.workflows.roles import archive_role, edit_role
from portal.workflows.team import remove_member, set_roles
from tests.support.databases import empty_tables

MANAGE, PUBLISH = "identity.users.manage", "listings.publish"
PEOPLE = ["anna", "boris", "vera"]

people = st.sampled_from(PEOPLE)
staff = st.sampled_from(["owner", "anna", "anna", "boris"])
permissions = st.frozensets(st.sampled_from([MANAGE, PUBLISH]))
# Of all that there have been, ended ones too.
any_one = st.integers(0, 11)
any_office = st.none() | any_one


@dataclass
class Member:
    office: UUID | None
    roles: set[UUID] = field(default_factory=set)
    limit: set[UUID] | None = None


@dataclass
class Invitation:
    id: UUID
    sender: str
    invitee: str
    role: UUID
    office: UUID | None
    limit: set[UUID] | None
    status: str = "Pending"


def pick(things, number):
    return None if number is None else things[number % len(things)]


def as_set(ids):
    return None if ids is None else set(ids)


class Company(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        empty_tables(world.app)
        self.world, self.company = world, world.company()
        self.people = {"owner": self.company.owner} | {name: world.user() for name in PEOPLE}
        self.owner = self.actor("owner")
        self.every_role, self.every_office = [AGENT_ROLE_ID, self.company.manager_role_id], []
        # The model. The owner is not among its members.
        self.roles = {AGENT_ROLE_ID: frozenset(), self.company.manager_role_id: {MANAGE}}
        self.offices = set()
        self.members = {}
        self.invitations = []

    @initialize(is_limited=st.booleans())
    def start_with_something_to_lose(self, is_limited):
        """A manager, an agent, and invitations to her and from her."""
        self.open_an_office()
        self.open_an_office()
        self.create_a_role(frozenset({PUBLISH}))
        self.invite("owner", "anna", role=1, office=0)
        self.accept(0)
        if is_limited:
            self.limit("anna", {0})
        self.invite("anna", "boris", role=0, office=0)
        self.accept(1)
        self.invite("anna", "boris", role=1, office=0)
        self.invite("owner", "anna", role=2, office=None)
        self.invite("owner", "vera", role=2, office=1)

    @rule(by=staff, who=people, role=any_one, office=any_office)
    def invite(self, by, who, role, office):
        role, office = pick(self.every_role, role), pick(self.every_office, office)
        fields = {"phoneNumber": self.people[who].phone, "targetRoleId": role, "officeId": office}
        limit = self.limit_of(by)
        reach = self.offices if limit is None else self.offices & limit
        if office is None and limit is not None and len(reach) == 1:
            (office,) = reach
        if invited := self.attempt(
            lambda: invite(self.actor(by), fields, str(uuid4())),
            ("FORBIDDEN", MANAGE not in self.held_by(by)),
            ("ValidationError", office not in reach and (office or limit is not None)),
            ("IDENTITY_ROLE_NOT_FOUND", role not in self.roles),
            ("FORBIDDEN", not self.held_by(by) >= self.roles.get(role, set())),
            (
                "IDENTITY_INVITATION_DUPLICATE",
                any((i.invitee, i.role) == (who, role) for i in self.pending()),
            ),
        ):
            passed_on = limit if MANAGE in self.roles[role] else None
            self.invitations.append(
                Invitation(invited.invitation_id, by, who, role, office, passed_on)
            )

    @rule(which=any_one)
    def accept(self, which):
        invitation = pick(self.invitations, which)
        who, given = invitation.invitee, invitation.limit
        if self.attempt(
            lambda: accept(self.people[who].id, invitation.id),
            ("IDENTITY_INVITATION_INVALID_STATUS", invitation.status != "Pending"),
        ):
            invitation.status = "Accepted"
            member = self.members.setdefault(who, Member(invitation.office))
            member.office = member.office or invitation.office
            if given is not None and MANAGE not in self.held_by(who):
                member.limit = given
            elif given is not None and member.limit is not None:
                member.limit = member.limit | given
            member.roles.add(invitation.role)

    @rule(by=staff, which=any_one)
    def revoke(self, by, which):
        invitation, limit = pick(self.invitations, which), self.limit_of(by)
        if self.attempt(
            lambda: revoke(self.actor(by), invitation.id),
            ("FORBIDDEN", MANAGE not in self.held_by(by)),
            ("FORBIDDEN", limit is not None and invitation.office not in limit),
            ("IDENTITY_INVITATION_INVALID_STATUS", invitation.status != "Pending"),
        ):
            invitation.status = "Revoked"

    @rule(granted=permissions)
    def create_a_role(self, granted):
        fields = {"name": f"Роль {len(self.every_role)}", "permissions": list(granted)}
        role = self.attempt(lambda: create_role(self.owner, fields).id)
        self.every_role.append(role)
        self.roles[role] = granted

    @rule(role=any_one, granted=permissions)
    def edit_a_role(self, role, granted):
        role = pick(self.every_role[1:], role)
        fields = {"name": f"Роль {self.every_role.index(role)}", "permissions": list(granted)}
        if self.attempt(
            lambda: edit_role(self.owner, role, fields),
            ("IDENTITY_ROLE_NOT_FOUND", role not in self.roles),
        ):
            with self.no_way_back():
                self.roles[role] = granted

    @rule(role=any_one)
    def archive_a_role(self, role):
        role = pick(self.every_role, role)
        if self.attempt(
            lambda: archive_role(self.owner, role),
            ("FORBIDDEN", role == AGENT_ROLE_ID),
            ("IDENTITY_ROLE_NOT_FOUND", role not in self.roles),
        ):
            with self.no_way_back():
                del self.roles[role]
                for member in self.members.values():
                    member.roles.discard(role)
            self.revoke_where(lambda i: i.role == role)

    @rule(who=people, roles=st.sets(any_one, max_size=2))
    def set_roles(self, who, roles):
        roles = {pick(self.every_role, role) for role in roles}
        if self.attempt(
            lambda: set_roles(self.owner, self.people[who].id, {"roleIds": list(roles)}),
            ("IDENTITY_MEMBER_NOT_FOUND", who not in self.members),
            ("IDENTITY_ROLE_NOT_FOUND", not roles <= self.roles.keys()),
        ):
            with self.no_way_back():
                self.members[who].roles = roles

    @rule()
    def open_an_office(self):
        fields = {"name": f"Офис {len(self.every_office)}"}
        office = self.attempt(lambda: open_office(self.owner, fields).id)
        self.every_office.append(office)
        self.offices.add(office)

    @rule(office=any_one)
    def archive_an_office(self, office):
        office = pick(self.every_office, office)
        in_use = {each.office for each in (*self.members.values(), *self.pending())}
        if self.attempt(
            lambda: archive_office(self.owner, office),
            ("IDENTITY_OFFICE_NOT_FOUND", office not in self.offices),
            ("IDENTITY_OFFICE_NOT_EMPTY", office in in_use),
        ):
            self.offices.remove(office)

    @rule(who=people, office=any_office)
    def move(self, who, office):
        office = pick(self.every_office, office)
        if self.attempt(
            lambda: patch_member(self.owner, self.people[who].id, {"officeId": office}),
            ("IDENTITY_MEMBER_NOT_FOUND", who not in self.members),
            ("ValidationError", office not in {None, *self.offices}),
        ):
            self.members[who].office = office

    @rule(who=people, offices=st.none() | st.sets(any_one, max_size=2))
    def limit(self, who, offices):
        offices = offices and {pick(self.every_office, office) for office in offices}
        fields = {"managesOfficeIds": None if offices is None else sorted(offices)}
        allowed = self.offices | (self.limit_of(who) or set())
        if self.attempt(
            lambda: patch_member(self.owner, self.people[who].id, fields),
            ("IDENTITY_MEMBER_NOT_FOUND", who not in self.members),
            ("ValidationError", offices and not offices <= allowed),
        ):
            with self.no_way_back():
                self.members[who].limit = offices

    @rule(who=people)
    def remove(self, who):
        if self.attempt(
            lambda: remove_member(self.owner, self.people[who].id, {}),
            ("IDENTITY_MEMBER_NOT_FOUND", who not in self.members),
        ):
            del self.members[who]
            self.revoke_where(lambda i: who in (i.invitee, i.sender))

    @invariant()
    def invitations_match(self):
        sql = "SELECT id, status, office_id, manages_office_ids FROM identity.company_invitations"
        assert {r[0]: (*r[1:3], as_set(r[3])) for r in self.world.rows(sql)} == {
            i.id: (i.status, i.office, i.limit) for i in self.invitations
        }

    @invariant()
    def roles_and_offices_match(self):
        roles = """
            SELECT id, permissions FROM identity.role_definitions
            WHERE status = 'Active' AND (company_id IS NOT NULL OR id = :agent)
        """
        offices = "SELECT id FROM identity.offices WHERE archived_at IS NULL"
        stored = self.world.rows(roles, agent=AGENT_ROLE_ID)
        assert {id_: {*granted} & {MANAGE, PUBLISH} for id_, granted in stored} == self.roles
        assert {id_ for (id_,) in self.world.rows(offices)} == self.offices

    @invariant()
    def members_match(self):
        sql = """
            SELECT user_id, office_id, array(
                SELECT role_id FROM identity.role_assignments a
                WHERE a.user_id = m.user_id AND a.ended_at IS NULL
            ), manages_office_ids
            FROM identity.agent_memberships m WHERE status = 'Active' AND user_id <> :owner
        """
        assert {
            user_id: Member(office, set(roles), as_set(limit))
            for user_id, office, roles, limit in self.world.rows(sql, owner=self.owner.user_id)
        } == {self.people[who].id: member for who, member in self.members.items()}

    @contextmanager
    def no_way_back(self):
        """Rule 5: a loss revokes the invitations, to the loser or from them, that would undo it."""
        before = {who: (deepcopy(m), self.held_by(who)) for who, m in self.members.items()}
        yield
        for who, (was, held) in before.items():
            now, lost = self.members[who], held - self.held_by(who)
            if now.limit is not None and (was.limit is None or was.limit - now.limit):
                lost.add(MANAGE)
            for i in self.pending():
                gives_a_role_back = i.invitee == who and i.role in was.roles - now.roles
                gives_a_right_back = lost & self.roles.get(i.role, set())
                if gives_a_role_back or (gives_a_right_back and who in (i.invitee, i.sender)):
                    i.status = "Revoked"

    def attempt(self, action, *refusals):
        """It must be refused with the first code whose condition holds, or else succeed."""
        result = code = None
        try:
            with self.world.transaction():
                result = action() or True
        except Refusal as refusal:
            code = refusal.code
        assert code == next((code for code, applies in refusals if applies), None)
        return result

    def actor(self, who):
        return Actor(self.people[who].id, self.company.id)

    def held_by(self, who):
        if who == "owner":
            return {MANAGE, PUBLISH}
        roles = self.members[who].roles if who in self.members else ()
        return {permission for role in roles for permission in self.roles[role]}

    def limit_of(self, who):
        return self.members[who].limit if who in self.members else None

    def pending(self):
        return [invitation for invitation in self.invitations if invitation.status == "Pending"]

    def revoke_where(self, condition):
        for invitation in filter(condition, self.pending()):
            invitation.status = "Revoked"


def test_the_portal_agrees_with_the_model_of_a_company(world):
    run_state_machine_as_test(
        lambda: Company(world), settings=settings(max_examples=40, stateful_step_count=25)
    )
