"""Sets the scene with the portal's own actions, and looks at what was stored and sent."""

import itertools
import re
import secrets
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import text

from portal.accounts.operators import SHELL
from portal.accounts.sessions import Proof, change_phone, start_session
from portal.accounts.tokens import issue_token
from portal.accounts.users import find_or_create_user, get_user
from portal.companies.access import Actor
from portal.companies.lifecycle import CompanyRequest, create_company, set_company_status
from portal.companies.models import CompanyStatus, RoleKind
from portal.companies.roles.definitions import RoleRequest, define_role, roles_of_company
from portal.console.operators import add_operator
from portal.core import clock
from portal.core.db.session import db, transaction
from portal.invitations.answering import accept, decline
from portal.invitations.expiry import expire
from portal.invitations.inviting.creating import invite
from portal.invitations.models import Invitation
from portal.invitations.revoking import revoke
from portal.signin.signup import start_agency
from portal.sms.providers.file import written_sms
from portal.web.shared.visitor import cookie_name
from portal.worker.schedule import jobs_for
from tests.support.api import ApiClient
from tests.support.pages import PageClient
from tests.support.system_roles import AGENT_ROLE_ID


@dataclass(frozen=True)
class Person:
    id: UUID
    phone: str


@dataclass(frozen=True)
class Agency:
    id: UUID
    owner: Person
    manager_role_id: UUID

    @property
    def url(self):
        return f"/c/{self.id}"


class World:
    _numbers = itertools.count(400_001)  # clear of the numbers that tests spell out

    def __init__(self, app):
        self.app = app

    @property
    def settings(self):
        return self.app.config["SETTINGS"]

    def configure(self, **changes):
        self.app.config["SETTINGS"] = self.settings.model_copy(update=changes)

    @contextmanager
    def transaction(self):
        with self.app.app_context(), transaction():
            yield

    # Setting the scene

    def phone(self):
        return f"+7916{next(self._numbers):07}"

    def user(self, phone=None, name=None):
        with self.transaction():
            user = find_or_create_user(phone or self.phone(), name)
        return Person(user.id, user.phone_number)

    def company(self, name="Другое агентство", *, type="Agency", owner=None, owner_name=None):
        phone = owner.phone if owner else self.phone()
        fields = {"name": name, "ownerPhone": phone, "ownerName": owner_name, "type": type}
        with self.transaction():
            company, user = create_company(CompanyRequest.read(fields))
            (manager,) = [r for r in roles_of_company(company.id) if r.kind is RoleKind.INTERNAL]
        return Agency(company.id, Person(user.id, phone), manager.id)

    def operator(self, phone=None):
        with self.transaction():
            user = add_operator(SHELL, {"phoneNumber": phone or self.phone(), "name": "Павел"})
        return Person(user.id, user.phone_number)

    def unverified(self, name="Новичок"):
        """An agency that started itself. Sign-up stays on."""
        self.configure(signup=True)
        owner = self.user()
        with self.transaction():
            company = start_agency(get_user(owner.id), {"ownerName": "Марина", "name": name})
        return Agency(company.id, owner, manager_role_id=None)

    def suspend(self, company):
        with self.transaction():
            set_company_status(company.id, CompanyStatus.SUSPENDED, None)

    def role(self, company, *permissions, name="Наставник"):
        """With no company, a platform role."""
        with self.transaction():
            request = RoleRequest.read({"name": name, "permissions": permissions})
            return define_role(company and company.id, request).id

    def invite(self, company, phone=None, *, by=None, **fields):
        actor = Actor((by or company.owner).id, company.id)
        with self.transaction():
            fields = {"phoneNumber": phone or self.phone(), **fields}
            return invite(actor, fields, str(uuid4())).invitation_id

    def member(self, company, role_id=AGENT_ROLE_ID, *, name=None, person=None):
        person = person or self.user(name=name)
        invitation_id = self.invite(company, person.phone, targetRoleId=role_id)
        with self.transaction():
            accept(person.id, invitation_id)
        return person

    def ended_invitation(self, company, person, status):
        """A month-old invitation to the person. "Overdue" is one that the job has not reached."""
        with clock.set_back(timedelta(days=31)):
            invitation_id = self.invite(company, person.phone)
            with self.transaction():
                if status == "Accepted":
                    accept(person.id, invitation_id)
                elif status == "Declined":
                    decline(person.id, invitation_id)
                elif status == "Revoked":
                    revoke(Actor(company.owner.id, company.id), invitation_id)
        if status == "Expired":
            with self.transaction():
                expire(Invitation.id == invitation_id)
        return invitation_id

    def change_phone(self, person, phone):
        with self.transaction():
            change_phone(person.id, phone)

    def archive_role_only(self, role_id):
        """Without revoking its invitations, as the real action would."""
        sql = "UPDATE identity.role_definitions SET status = 'Archived' WHERE id = :id"
        self.rows(sql, id=role_id)

    # Acting

    def token(self, person, company=None):
        with self.transaction():
            return issue_token(get_user(person.id), company and company.id)

    def api(self, person=None, company=None):
        return ApiClient(self.app, person and self.token(person, company))

    def owner_api(self, company):
        return self.api(company.owner, company)

    def browser(self, person=None):
        """A client for the pages. A person is given a session, with no code and no page shown."""
        client = PageClient(self.app)
        if person:
            browser = secrets.token_urlsafe(24)
            with self.transaction():
                token = start_session(person.id, browser, "", Proof.SMS)
            for name, value in (("session", token), ("browser", browser)):
                client.http.set_cookie(cookie_name(name, self.settings), value)
        return client

    def sign_in(self, person):
        """A client that has signed in through the pages, by the code in the SMS file."""
        client = PageClient(self.app)
        client.get("/").submit("Получить код", phoneNumber=person.phone)
        client.page.submit("Продолжить", code=self.last_code(person.phone))
        return client

    def work(self):
        """Run the worker's jobs until none has anything left to do."""
        # The clean-up costs as much as several other jobs, so it has no part in their rounds.
        self.run_jobs(lambda name: name == "clean-up", lambda name: name != "clean-up")

    def run_jobs(self, *rounds):
        with self.app.app_context(), jobs_for(self.settings, threading.Event()) as jobs:
            for is_in_it in rounds:
                while [job for job in jobs if is_in_it(job.name) and job.step()]:
                    pass

    # Looking

    def rows(self, sql, **values):
        with self.transaction():
            result = db.session.execute(text(sql), values)
            return result.all() if result.returns_rows else None

    def count(self, table):
        return self.rows(f"SELECT count(*) FROM identity.{table}")[0][0]

    def invitation(self, invitation_id):
        sql = "SELECT * FROM identity.company_invitations WHERE id = :id"
        return self.rows(sql, id=UUID(str(invitation_id)))[0]

    def events(self, subject_id=None):
        events = self.rows("SELECT * FROM identity.events ORDER BY id")
        return [e for e in events if subject_id is None or str(e.subject_id) == str(subject_id)]

    def sms(self, phone):
        """The texts that reached the phone, once the worker has caught up."""
        self.work()
        return self.sms_so_far(phone)

    def sms_so_far(self, phone):
        sent = written_sms(self.settings.data_dir)
        return [message["text"] for message in sent if message["to"] == phone]

    def last_code(self, phone):
        self.run_jobs(lambda name: name == "send-codes")
        return re.findall(r"#(\d{6})$", "\n".join(self.sms_so_far(phone)), re.MULTILINE)[-1]

    @contextmanager
    def unchanged(self):
        """For refusals: no row of the model changes, and no event appears."""
        tables = (
            "companies users role_definitions role_assignments agent_memberships "
            "company_invitations idempotency_records events staff_records recovery_requests"
        )

        def snapshot():  # taking a company's lock, or being about, is no change
            row = "to_jsonb(t) - 'access_version' - 'last_used_at'"
            sql = f"SELECT {row} FROM identity.{{}} t ORDER BY 1"
            return {table: self.rows(sql.format(table)) for table in tables.split()}

        before = snapshot()
        yield
        assert snapshot() == before
