"""Fills an installation, backs it up, and notes what it answered.

`record` runs it on the release's code and test support, so it need not keep up with today's.
"""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID, uuid4

from portal.app import create_app
from portal.companies.models import AGENT_ROLE_ID
from portal.core import clock, schema
from portal.core.installation import open_installation, replace_generated_key
from portal.core.logs import configure_logs
from portal.invitations.links import link_to
from portal.settings import Settings
from tests.released.files import BACKUP, MANIFEST
from tests.released.reading import api_of, at, broken_pages, read_answers
from tests.support import team
from tests.support.api import INVITATIONS
from tests.support.integrations import api_key, receiving
from tests.support.lists import as_csv, paste, upload
from tests.support.team import EDITING_ROLES, HIRING, INTEGRATIONS
from tests.support.world import World

BASE_URL = "http://portal.test"


def succeeded(response):
    assert response.status_code < 300, response.text
    return response


class Story:
    """Each step leaves one kind of state, and names its people and things in the manifest."""

    def __init__(self, world):
        self.world = world
        self.companies, self.people, self.roles, self.invitations = {}, {}, {}, {}
        self.keys, self.pages, self.requests = {}, {}, {}
        with clock.set_back(timedelta(days=40)):
            self.agency = self.company("agency", "Дом у реки", "Ольга Смирнова")
        self.owner = api_of(world, self.agency.owner.id, self.agency.id)
        self.browser = world.browser(self.agency.owner)

    def command(self, *arguments):
        """In a process of its own, at the story's time."""
        script = (
            "import datetime, portal.cli.main, tests.released.reading as reading\n"
            f"with reading.at({clock.now()!r}): portal.cli.main.main()"
        )
        output = subprocess.check_output(
            [sys.executable, "-c", script, *map(str, arguments)],
            env={"PATH": os.defpath, "PORTAL_DATA_DIR": self.world.settings.data_dir},
        )
        return json.loads(output)

    def company(self, label, name, owner_name):
        company = self.world.company(name, owner_name=owner_name)
        self.companies[label] = {"id": company.id, "ownerId": company.owner.id}
        self.people[f"founder of the {label}"] = company.owner.id
        return company

    def role(self, label, name, *permissions):
        created = self.owner.post(team.ROLES, {"name": name, "permissions": permissions})
        self.roles[label] = succeeded(created).json["roleId"]
        return self.roles[label]

    def person(self, label, name):
        person = self.world.user(name=name)
        self.people[label] = person.id
        return person

    def member(self, label, name, role_id=AGENT_ROLE_ID):
        return self.world.member(self.agency, role_id, person=self.person(label, name))

    def invite(self, label, name, phone=None, **fields):
        invitation_id = self.world.invite(self.agency, phone, inviteeName=name, **fields)
        self.invitations[label] = invitation_id
        return invitation_id

    def accept(self, person, invitation_id):
        succeeded(api_of(self.world, person.id).accept(invitation_id))

    def link(self, invitation_id):
        with self.world.app.app_context():
            return link_to(invitation_id).removeprefix(BASE_URL)

    def twin_roles(self):
        first = self.role("first twin", "Наставник")
        second = self.role("second twin", "Наставник", HIRING)
        third = self.role("third twin", "Наставник")
        self.role("twin of the owner", "Владелец")
        self.role("twin of the owner in English", "Owner")
        self.role("twin of the manager", "Менеджер", HIRING)
        archived = self.role("archived twin", "Наставник")
        self.member("holder of the first twin", "Игорь Волков", first)
        self.member("holder of the second twin", "Вера Козлова", second)
        self.member("holder of the archived twin", "Пётр Зайцев", archived)
        self.invite("to the third twin", "Нина Белова", targetRoleId=third)
        succeeded(team.archive_role(self.owner, archived))

    def renamed_role(self):
        role_id = self.role("renamed after set_roles", "Стажёр")
        member = self.member("holder of the renamed role", "Денис Орлов")
        succeeded(team.set_roles(self.owner, member, AGENT_ROLE_ID, role_id))
        succeeded(team.edit_role(self.owner, role_id, name="Младший агент"))

    def stops(self):
        def flag(invitation_id):
            self.world.work()
            stranger, address = self.world.browser(), f"{self.link(invitation_id)}/not-me"
            stranger.get(address)
            succeeded(stranger.post(address))

        with clock.set_back(timedelta(days=20)):
            flag(self.invite("flagged and expired", "Глеб Соколов"))
        flag(self.invite("flagged and live", "Алла Морозова"))

        person = self.person("opted out", "Роман Лебедев")
        invitation_id = self.invite("declined with no more SMS", "Роман Лебедев", person.phone)
        address = f"{self.link(invitation_id)}/decline"
        succeeded(self.world.browser(person).post(address, {"forGood": "1"}))

    def fixed_number(self):
        wrong_id = self.invite("fixed from", "Анна Егорова", externalId="crm-7")
        self.world.work()
        page = self.browser.get(f"{self.agency.url}/invitations/{wrong_id}")
        check = page.click("Исправить номер").submit("Продолжить", phoneNumber=self.world.phone())
        succeeded(check.submit("Отправить приглашение"))
        (fixed,) = self.owner.get(INVITATIONS, externalId="crm-7", status="Pending").json["items"]
        self.invitations["fixed to"] = fixed["invitationId"]

    def ways_into_the_team(self):
        manager_role, trainer = self.agency.manager_role_id, self.role("trainer", "Тренер")
        manager = self.member("manager", "Марат Ахметов", manager_role)

        twice = self.person("accepted twice", "Елена Титова")
        self.accept(twice, self.invite("first of two, by the founder", "Лена", twice.phone))
        terms = {"by": manager, "targetRoleId": trainer}
        self.accept(twice, self.invite("second of two, by the manager", None, twice.phone, **terms))

        founder = self.agency.owner
        self.accept(founder, self.invite("accepted by the founder", None, founder.phone, **terms))

        added = ["company", "add-owner", self.agency.id, "--phone", self.world.phone()]
        self.people["added owner"] = self.command(*added, "--name", "Сергей Крылов")["ownerUserId"]

        nameless = self.person("nameless member", None)
        self.accept(nameless, self.invite("of the nameless member", "Зоя Фомина", nameless.phone))

    def ways_out(self):
        succeeded(team.remove(self.owner, self.member("former member", "Олег Громов")))
        erased = self.member("erased", "Тимур Исаев")
        self.world.work()
        self.command("user", "erase", erased.phone)

    def api_keys(self):
        integrator = self.role("integrator", "Интегратор", HIRING, INTEGRATIONS)
        self.keys["live key"] = api_key(self.world, self.agency, name="Основная CRM").secret
        for loss, name, role_left in [
            ("all permissions", "Илья Жуков", AGENT_ROLE_ID),
            ("only integrations", "Дарья Власова", self.agency.manager_role_id),
        ]:
            maker = self.member(f"lost {loss}", name, integrator)
            key = api_key(self.world, self.agency, maker, name=f"Ключ: {name}")
            self.keys[f"key of one who lost {loss}"] = key.secret
            succeeded(team.set_roles(self.owner, maker, role_left))

    def lists(self):
        sent = paste(
            self.browser, self.agency, *(f"{n} {self.world.phone()}" for n in ("Ян", "Ия"))
        )
        succeeded(sent.submit("Отправить 2 приглашения"))
        rows = [("ФИО", "Телефон"), ("Лев Панов", self.world.phone()), ("Ада Юдина", "8 912 34")]
        unsent = upload(self.browser, self.agency, as_csv(*rows))
        self.pages |= {sent.path: [], unsent.path: ["Лев Панов", "Ада Юдина"]}

    def changed_settings(self):
        form = self.browser.get(f"{self.agency.url}/settings")
        changes = {"name": "Дом у моря", "timeZone": "Asia/Yekaterinburg", "reminds": []}
        succeeded(form.submit("Сохранить", **changes))

    def another_company(self):
        rival = self.company("suspended rival", "Северный квартал", "Борис Ершов")
        self.roles["twin in another company"] = self.world.role(rival, EDITING_ROLES)
        self.world.member(rival, person=self.agency.owner)
        self.world.invite(rival)
        self.world.work()
        self.world.suspend(rival)

    def unfinished_business(self):
        """No worker runs after it, so its SMS are still to be sent."""
        invitee = self.person("invitee", "Мария Ковалёва")
        single = {"phoneNumber": invitee.phone, "inviteeName": "Маша", "expiresInDays": 7}
        batch = {"items": [{"phoneNumber": self.world.phone()}, {"phoneNumber": "12"}]}
        for label, path, body in [
            ("invite", INVITATIONS, single),
            ("batch", f"{INVITATIONS}/batch", batch),
        ]:
            key = uuid4()
            first = succeeded(self.owner.post(path, body, key=key))
            self.requests[label] = {
                "path": path,
                "body": body,
                "key": key,
                "status": first.status_code,
                "answer": first.json,
            }
        self.invitations["pending"] = UUID(self.requests["invite"]["answer"]["invitationId"])

    def tell(self):
        self.twin_roles()
        self.renamed_role()
        self.stops()
        self.fixed_number()
        self.ways_into_the_team()
        self.ways_out()
        self.api_keys()
        self.another_company()
        with receiving(self.world, self.agency) as receiver:
            self.lists()
            self.changed_settings()
            self.world.work()
            assert receiver.taken
            receiver.fail()
            self.invite("whose webhook call failed", "Кира Седова")
            self.world.work()
        self.unfinished_business()
        return {
            "baseUrl": BASE_URL,
            "companies": self.companies,
            "people": self.people,
            "roles": self.roles,
            "invitations": self.invitations,
            "keys": self.keys,
            "webhookSecret": receiver.secret,
            "session": self.browser.http.get_cookie("portal_session").value,
            "requests": self.requests,
            "pages": self.pages | self.usual_pages() | {receiver.page_url: []},
        }

    def usual_pages(self):
        members = self.owner.get(team.MEMBERS).json["items"]
        invitations = self.owner.get(INVITATIONS, limit=200).json["items"]
        in_company = {
            "": ["Дом у моря"],
            "/activity": [],
            "/invitations": ["Нина Белова"],
            "/invitations.csv": ["Нина Белова"],
            "/invite": ["Наставник"],
            "/team": [member["name"] for member in members if member["name"]],
            "/roles": ["Наставник", "Младший агент"],
            "/settings": ["Дом у моря"],
            "/integrations": ["Основная CRM"],
        }
        in_company |= {f"/team/{m['userId']}": [m["name"]] if m["name"] else [] for m in members}
        in_company |= {f"/invitations/{i['invitationId']}": [] for i in invitations}
        return {self.agency.url + path: texts for path, texts in in_company.items()} | {
            "/account": ["Ольга Смирнова"],
            self.link(self.invitations["pending"]): [],
        }


@contextmanager
def new_installation():
    with TemporaryDirectory() as folder:
        settings = Settings.model_construct(data_dir=Path(folder), base_url=BASE_URL)
        replace_generated_key(settings, "a key that only the stored copy uses")
        with open_installation(settings) as complete:
            app = create_app(complete)
            with app.app_context():
                schema.migrate()
            yield World(app)


def main():
    configure_logs("error")
    # Long ago, so that a test which forgets to move the clock fails at once. By day, for the SMS.
    noon_in_moscow = (clock.now() - timedelta(days=100)).replace(hour=9, minute=0)
    with at(noon_in_moscow), new_installation() as world:
        story = Story(world)
        manifest = story.tell()
        assert not list(broken_pages(story.browser, manifest["pages"]))
        manifest["answers"] = read_answers(world, manifest)
        manifest["takenAt"] = story.command("backup", BACKUP)["takenAt"]
    MANIFEST.write_text(json.dumps(manifest, ensure_ascii=False, indent=1, default=str) + "\n")


if __name__ == "__main__":
    main()
