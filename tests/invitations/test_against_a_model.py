"""Roles, offices, members, invitations and staff records change as in a few dictionaries.

Time and suspension are in `test_state_machine.py`.
"""

from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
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
from portal.companies.offices import open_office
from portal.companies.roles.definitions import create_role
from portal.core.errors import Refusal
from portal.invitations.answering import accept
from portal.invitations.inviting.creating import invite
from portal.invitations.revoking import revoke
from portal.recovery.merging import merge_accounts
from portal.staff.answering import confirm, decline
from portal.staff.putting import put_staff, remove_records
from portal.team.member_edits import patch_member
from portal.team.members import remove_member, set_roles
from portal.team.offices import archive_office
from portal.team.pausing import pause_member, resume_member
from portal.team.roles import archive_role, edit_role
from tests.support.databases import empty_tables
from tests.support.integrations import ACCESS_CHANGED
from tests.support.system_roles import AGENT_ROLE_ID

MANAGE, PUBLISH = "identity.users.manage", "listings.publish"
PEOPLE = ["anna", "boris", "vera", "gleb"]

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
    is_paused: bool = False


@dataclass
class Invitation:
    id: UUID
    sender: str
    invitee: str
    role: UUID
    office: UUID | None
    limit: set[UUID] | None
    status: str = "Pending"


@dataclass
class Record:
    id: UUID
    person: str
    role: UUID
    role_given_by: str
    office: UUID | None
    status: str = "Waiting"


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
        self.records = []

    @initialize(is_limited=st.booleans())
    def start_with_something_to_lose(self, is_limited):
        """A manager, an agent, invitations to her and from her, and a staff record by her."""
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
        self.put_on_the_staff("anna", "gleb", role=1, office=0)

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
            ("FORBIDDEN", not self.manages(by)),
            ("ValidationError", office not in reach and (office or limit is not None)),
            *self.refusals_to_grant(by, role),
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
        who = invitation.invitee
        if self.attempt(
            lambda: accept(self.people[who].id, invitation.id),
            ("IDENTITY_INVITATION_INVALID_STATUS", invitation.status != "Pending"),
        ):
            invitation.status = "Accepted"
            self.admit(who, invitation.role, invitation.office, invitation.limit)

    @rule(by=staff, who=people, role=any_one, office=any_office)
    def put_on_the_staff(self, by, who, role, office):
        role, office = pick(self.every_role, role), pick(self.every_office, office)
        item = {"phoneNumber": self.people[who].phone, "name": who}
        item |= {"targetRoleId": role, "officeId": office}
        member, limit = self.members.get(who), self.limit_of(by)
        record = None if member else self.record_of(who, "Waiting", "Declined")
        known, reach = member or record, self.offices if limit is None else self.offices & limit
        if not known and office is None and limit is not None and len(reach) == 1:
            (office,) = reach
        moves = office not in (None, known.office) if known else office or limit is not None
        granted = [] if known else [role]
        if record and (moves or role != record.role):
            granted = [record.role, role]
        out_of_reach = ("ValidationError", moves and office not in reach)

        def put():
            (outcome,) = put_staff(self.actor(by), {"items": [item]})
            if isinstance(outcome, Refusal):
                raise outcome
            return outcome

        done = self.attempt(
            put,
            ("FORBIDDEN", not self.manages(by)),
            ("IDENTITY_STAFF_RECORD_DECLINED", record and record.status == "Declined"),
            ("FORBIDDEN", known and limit is not None and known.office not in limit),
            *([out_of_reach] if known else []),
            *(refusal for each in granted for refusal in self.refusals_to_grant(by, each)),
            out_of_reach,
        )
        if done and not known:
            self.records.append(Record(done.staff_record_id, who, role, by, office))
        elif done:
            known.office = office or known.office
            if record and role != record.role:
                record.role, record.role_given_by = role, by

    @rule(which=any_one, says_yes=st.sampled_from([True, True, False]))
    def answer_a_staff_record(self, which, says_yes):
        record = pick(self.records, which)
        done = self.attempt(
            lambda: (confirm if says_yes else decline)(self.people[record.person].id, record.id),
            ("IDENTITY_STAFF_RECORD_INVALID_STATUS", record.status != "Waiting"),
        )
        if done and says_yes:
            limit = {record.office} if record.office and MANAGE in self.roles[record.role] else None
            self.admit(record.person, record.role, record.office, limit)
        elif done:
            record.status = "Declined"

    @rule(by=staff, which=any_one)
    def remove_a_staff_record(self, by, which):
        record, limit = pick(self.records, which), self.limit_of(by)
        done = self.attempt(
            lambda: remove_records(self.actor(by), [record.id]), ("FORBIDDEN", not self.manages(by))
        )
        is_listed = record.status in {"Waiting", "Declined"}
        if done and is_listed and (limit is None or record.office in limit):
            record.status = "Removed"

    @rule(who=people, is_paused=st.sampled_from([True, True, False]))
    def pause_or_resume(self, who, is_paused):
        action = pause_member if is_paused else resume_member
        if self.attempt(
            lambda: action(self.owner, self.people[who].id, {}),
            ("IDENTITY_MEMBER_NOT_FOUND", who not in self.members),
        ):
            self.members[who].is_paused = is_paused

    @rule(keep=people, drop=people)
    def merge(self, keep, drop):
        """The dropped account's number then goes to a new one, which takes its name here."""
        if not self.attempt(
            lambda: merge_accounts(self.people[keep].id, self.people[drop].id),
            ("ValidationError", keep == drop),
        ):
            return
        if dropped := self.members.get(drop):
            kept = self.members.setdefault(keep, Member(None))
            limits = [self.limit_of(who) for who in (keep, drop) if MANAGE in self.held_by(who)]
            with self.no_way_back(is_still_trusted=True):
                if limits:
                    kept.limit = None if None in limits else set().union(*limits)
                kept.office, kept.roles = kept.office or dropped.office, kept.roles | dropped.roles
                kept.is_paused |= dropped.is_paused
            self.end_membership(drop)
        self.people[drop] = self.world.user(self.people[drop].phone)
        for invitation in self.invitations:
            invitation.sender = keep if invitation.sender == drop else invitation.sender
        for record in self.records:
            record.role_given_by = keep if record.role_given_by == drop else record.role_given_by

    @rule(by=staff, which=any_one)
    def revoke(self, by, which):
        invitation, limit = pick(self.invitations, which), self.limit_of(by)
        if self.attempt(
            lambda: revoke(self.actor(by), invitation.id),
            ("FORBIDDEN", not self.manages(by)),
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
            lambda: edit_role(self.owner, role, fields, within_their_office=False),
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
            self.make_agents(lambda record: record.role == role)

    @rule(who=people, roles=st.sets(any_one, max_size=2))
    def set_roles(self, who, roles):
        roles = {pick(self.every_role, role) for role in roles}
        if self.attempt(
            lambda: set_roles(
                self.owner, self.people[who].id, {"roleIds": list(roles)}, within_their_office=False
            ),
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
        in_use = {
            each.office for each in (*self.members.values(), *self.pending(), *self.waiting())
        }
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
            with self.no_way_back():
                self.members[who].roles = set()
            self.end_membership(who)
            self.revoke_where(lambda i: i.sender == who)

    @invariant()
    def staff_records_and_the_headcount_match(self):
        sql = "SELECT id, status, target_role_id, office_id FROM identity.staff_records"
        assert {id_: rest for id_, *rest in self.world.rows(sql)} == {
            record.id: [record.status, record.role, record.office] for record in self.records
        }
        counted = self.world.count("team_spells WHERE ended_at IS NULL")
        assert counted == 1 + len(self.members) + len(self.waiting())

    @invariant()
    def published_access_matches(self):
        sql = """
            SELECT DISTINCT ON (subject_id) subject_id, payload -> 'roleIds' FROM identity.events
            WHERE type = :type AND subject_id <> :owner ORDER BY subject_id, id DESC
        """
        latest = self.world.rows(sql, type=ACCESS_CHANGED, owner=self.owner.user_id)
        assert {id_: {*map(UUID, roles)} for id_, roles in latest if roles} == {
            self.people[who].id: member.roles
            for who, member in self.members.items()
            if member.roles and not member.is_paused
        }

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
            ), manages_office_ids, paused_at IS NOT NULL
            FROM identity.agent_memberships m WHERE status = 'Active' AND user_id <> :owner
        """
        assert {
            user_id: Member(office, set(roles), as_set(limit), is_paused)
            for user_id, office, roles, limit, is_paused in self.world.rows(
                sql, owner=self.owner.user_id
            )
        } == {self.people[who].id: member for who, member in self.members.items()}

    def admit(self, who, role, office, limit):
        """Either way in takes over the staff record that waits."""
        if record := self.record_of(who, "Waiting"):
            record.status, office = "Confirmed", office or record.office
        member, was_a_manager = (
            self.members.setdefault(who, Member(None)),
            MANAGE in self.held_by(who),
        )
        member.office = member.office or office
        member.roles.add(role)
        if not was_a_manager and MANAGE in self.held_by(who):
            member.limit = limit
        elif was_a_manager and limit is not None and member.limit is not None:
            member.limit = member.limit | limit

    def end_membership(self, who):
        del self.members[who]
        self.revoke_where(lambda i: i.invitee == who)
        if record := self.record_of(who, "Waiting"):
            record.status = "Removed"

    @contextmanager
    def no_way_back(self, *, is_still_trusted=False):
        """Rule 5: a loss revokes the invitations, to the loser or from them, that would undo it.

        A staff record that would do so stays, with the role of an agent.
        """
        before = {who: (deepcopy(m), self.held_by(who)) for who, m in self.members.items()}
        yield
        for who, (was, held) in before.items():
            now, lost = self.members[who], held - self.held_by(who)
            if now.limit is not None and (was.limit is None or was.limit - now.limit):
                lost.add(MANAGE)
            for i in self.pending():
                gives_a_role_back = i.invitee == who and i.role in was.roles - now.roles
                gives_a_right_back = lost & self.roles.get(i.role, set())
                is_theirs = who == i.invitee or (who == i.sender and not is_still_trusted)
                if gives_a_role_back or (gives_a_right_back and is_theirs):
                    i.status = "Revoked"
            for record in [] if is_still_trusted else self.waiting():
                is_theirs = who in (record.role_given_by, record.person)
                if is_theirs and lost & self.roles.get(record.role, set()):
                    record.role = AGENT_ROLE_ID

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

    def manages(self, who):
        return MANAGE in self.held_by(who) and (who == "owner" or not self.members[who].is_paused)

    def refusals_to_grant(self, by, role):
        return [
            ("IDENTITY_ROLE_NOT_FOUND", role not in self.roles),
            ("FORBIDDEN", not self.held_by(by) >= self.roles.get(role, set())),
        ]

    def held_by(self, who):
        """Paused or not."""
        if who == "owner":
            return {MANAGE, PUBLISH}
        roles = self.members[who].roles if who in self.members else ()
        return {permission for role in roles for permission in self.roles[role]}

    def limit_of(self, who):
        return self.members[who].limit if who in self.members else None

    def pending(self):
        return [invitation for invitation in self.invitations if invitation.status == "Pending"]

    def waiting(self):
        return [record for record in self.records if record.status == "Waiting"]

    def record_of(self, who, *statuses):
        return next((r for r in self.records if r.person == who and r.status in statuses), None)

    def make_agents(self, condition):
        for record in filter(condition, self.waiting()):
            record.role = AGENT_ROLE_ID

    def revoke_where(self, condition):
        for invitation in filter(condition, self.pending()):
            invitation.status = "Revoked"


@pytest.mark.slow
def test_the_portal_agrees_with_the_model_of_a_company(world):
    run_state_machine_as_test(
        lambda: Company(world), settings=settings(max_examples=40, stateful_step_count=25)
    )
