"""Fills an installation, backs it up, and notes what it answered.

`record` runs it on the latest release's code and test support, so it need not keep up with today's.
An earlier release's copy is never made again.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID, uuid4

from PIL import Image

from portal.app import create_app
from portal.core import clock
from portal.core.db import schema
from portal.core.installation import open_installation, replace_generated_key
from portal.core.telemetry.job_runs import JobTally
from portal.core.telemetry.logs import configure_logs
from portal.invitations.links import link_to
from portal.settings import Settings
from tests.chasing.scenes import type_in
from tests.joining.scenes import LINKS, REQUESTS, request_from
from tests.signin.stand_ins import BY_CALL, HELP, Gateway, Switchboard, code_page
from tests.support import team
from tests.support.api import COMPANY, INVITATIONS
from tests.support.apps import with_back_channel
from tests.support.fake_provider import Reply, fake_provider
from tests.support.integrations import api_key, company_key, receiving
from tests.support.lists import as_csv, paste, upload
from tests.support.offices import join_link, manager_of, member_of, office
from tests.support.passkeys import Authenticator
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import EDITING_ROLES, HIRING, INTEGRATIONS
from tests.support.world import World
from tests.upgrades.files import LATEST
from tests.upgrades.reading import LATER_LISTS, api_of, at, broken_pages, read_answers

BASE_URL = "http://localhost"  # where passkeys and apps work without TLS


def succeeded(response):
    assert response.status_code < 300, response.text
    return response


class PastWorld(World):
    def token(self, person, company=None):
        with at(datetime.now(UTC)):  # a token's expiry goes by the real clock
            return super().token(person, company)


class Story:
    """Each step leaves one kind of state, and names its people and things in the manifest."""

    def __init__(self, world, until_the_end):
        self.world, self.keep = world, until_the_end.enter_context
        self.companies, self.people, self.roles, self.invitations = {}, {}, {}, {}
        self.keys, self.pages, self.requests, self.offices, self.more = {}, {}, {}, {}, {}
        with clock.set_back(timedelta(days=40)):
            self.agency = self.company("agency", "Дом у реки", "Ольга Смирнова")
        self.owner = api_of(world, self.agency.owner.id, self.agency.id)
        self.browser = world.browser(self.agency.owner)

    def command(self, *arguments):
        """In a process of its own, at the story's time."""
        script = (
            "import datetime, portal.cli.main, tests.upgrades.reading as reading\n"
            f"with reading.at({clock.now()!r}): portal.cli.main.main()"
        )
        output = subprocess.check_output(
            [sys.executable, "-c", script, *map(str, arguments)],
            env={
                "PATH": os.defpath,
                "PORTAL_DATA_DIR": self.world.settings.data_dir,
                "PORTAL_BASE_URL": BASE_URL,
            },
        )
        return output and json.loads(output)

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

    def own_roles(self):
        mentor, archived = self.role("mentor", "Наставник", HIRING), self.role("archived", "Курьер")
        self.member("holder of the archived role", "Вера Козлова", archived)
        self.invite("to the mentor's role", "Нина Белова", targetRoleId=mentor)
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
        former = self.member("former member", "Олег Громов")
        succeeded(team.remove(self.owner, former, reason="Переехал"))
        leaver = self.member("left", "Яна Миронова")
        succeeded(team.leave(api_of(self.world, leaver.id), self.agency))
        self.invite("to come back", "Яна Миронова", leaver.phone)
        succeeded(self.owner.revoke(self.invite("revoked", "Артём Быков")))
        erased = self.member("erased", "Тимур Исаев")
        self.world.work()
        self.command("user", "erase", erased.phone)

    def api_keys(self):
        integrator = self.role("integrator", "Интегратор", HIRING, INTEGRATIONS)
        self.keys["live key"] = api_key(self.world, self.agency, name="Основная CRM").secret
        own = company_key(self.world, self.agency, name="Ключ компании")
        self.keys["company's key"] = own.secret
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
        known = [("Телефон", "Пропуск"), (self.world.phone(), "007")]
        page = upload(self.browser, self.agency, as_csv(*known))
        page = page.submit("Взять эти столбцы", externalIdColumn="1", nameColumn1="")
        succeeded(page.submit("Отправить 1 приглашение"))
        rows = [("ФИО", "Телефон"), ("Лев Панов", self.world.phone()), ("Ада Юдина", "8 912 34")]
        unsent = upload(self.browser, self.agency, as_csv(*rows))
        self.pages |= {sent.path: [], unsent.path: ["Лев Панов", "Ада Юдина"]}

    def by_office(self):
        world, agency = self.world, self.agency
        self.offices = {name: office(world, agency, name) for name in ("Центр", "Север", "Юг")}
        centre, north, south = self.offices.values()
        self.people["limited manager"] = manager_of(world, agency, north, name="Инна Белова").id
        terms = {"externalId": "А-17"}
        moved = member_of(world, agency, south, name="Кирилл Громов", **terms)
        self.people["moved to another office"] = moved.id
        changes = {"officeId": centre, "displayName": "Кирилл Г.", "metadata": {"desk": "4"}}
        succeeded(self.owner.patch(f"{team.MEMBERS}/{moved.id}", **changes))
        succeeded(self.owner.call("DELETE", f"{COMPANY}/offices/{south}"))
        self.invite("to the north", "Лидия Сомова", officeId=north, message="Ждём вас")

    def job_fair(self):
        link = join_link(self.world, self.agency, officeId=self.offices["Север"], maxRequests=50)
        approved = self.person("approved", "Дарья Мишина")
        for action, person, name in [("approve", approved, "Дарья"), ("reject", None, "Егор")]:
            request_id = request_from(self.world, link, name, person)
            succeeded(self.owner.post(f"{REQUESTS}/{request_id}/{action}"))
        asker = self.person("asked to join", "Глеб Тихонов")
        self.more["joinRequest"] = request_from(self.world, link, "Глеб Тихонов", asker)
        self.more["joinLink"] = link["path"]
        deleted = join_link(self.world, self.agency, name="Стойка")
        succeeded(self.owner.call("DELETE", f"{LINKS}/{deleted['joinLinkId']}"))

    def changed_phone(self):
        """His first number then goes to someone else."""
        person = self.member("changed phone", "Пётр Зайцев")
        self.command("user", "set-phone", person.id, self.world.phone(), "--reason", "Кража")
        self.people["has his old number"] = self.world.user(person.phone, "Нина Орлова").id

    def chasing(self):
        url, noted = self.agency.url, self.invitations["to the north"]
        succeeded(type_in(self.browser, self.agency, self.world.phone()))
        page = self.browser.get(f"{url}/invitations/{noted}")
        succeeded(page.submit("Добавить заметку", text="Перезвонить в пятницу"))
        self.pages[page.path] = ["Перезвонить в пятницу"]
        succeeded(self.browser.get(url).submit("Присылать мне сводку за день по SMS"))
        for name in ("Захар Ильин", "Юлия Ильина"):
            self.invite(f"revoked in bulk: {name}", name, officeId=self.offices["Центр"])
        page = self.browser.get(f"{url}/invitations?officeId={self.offices['Центр']}")
        page = page.submit("Отозвать все…")
        self.pages[succeeded(page.submit("Отозвать")).path] = []
        self.world.work()

    def profile(self):
        address, logo = f"{self.agency.url}/settings/profile", BytesIO()
        Image.new("RGB", (120, 60), "teal").save(logo, "PNG")
        logo.seek(0)
        page = self.browser.get(address).submit("Загрузить логотип", logo=(logo, "logo.png"))
        self.pages[page.html.select_one(".logo")["src"]] = []
        texts = {"city": "Казань", "website": "example.com", "welcomeText": "Рады вам"}
        succeeded(self.browser.get(address).submit("Сохранить", **texts))

    def operating(self):
        operator = self.world.operator()
        self.people["operator"] = operator.id
        self.more["operatorKey"] = self.command("operator", "key", "--name", "billing")["apiKey"]
        newcomer = self.world.unverified()
        self.companies["newcomer"] = {"id": newcomer.id, "ownerId": newcomer.owner.id}
        address = f"{self.link(self.world.invite(newcomer))}/report"
        succeeded(self.world.browser().get(address).submit("Отправить жалобу"))
        browser = self.world.browser(operator)
        self.more["operatorSession"] = browser.http.get_cookie("portal_session").value
        locked_out = self.member("has a sign-in link", "Жанна Ким")
        link = self.command("user", "sign-in-link", locked_out.id)["url"]
        self.more["signInLink"] = link.removeprefix(BASE_URL)

    def passkey(self):
        device = Authenticator()
        succeeded(device.add_in(self.world.browser(self.member("has a passkey", "Игорь Волков"))))
        self.more["passkey"] = {
            "id": device.id.hex(),
            "userHandle": device.user_handle.hex(),
            "privateValue": hex(device.key.private_numbers().private_value),
        }

    def app(self):
        """One person is signed in to it. Another has left, and it has not taken the logout."""
        crm = self.keep(with_back_channel(self.world, self.agency))
        stays, goes = self.member("uses the app", "Анна Иванова"), self.member("used it", "Лев")
        tokens, _ = (crm.sign_in(self.world.browser(person)) for person in (stays, goes))
        crm.server.always(Reply(status=500))
        succeeded(team.remove(self.owner, goes))
        self.world.work()
        assert crm.server.requests
        self.more["app"] = {"id": crm.id, "secret": crm.secret, "tokens": tokens}
        self.pages[f"{self.agency.url}/integrations/apps/{crm.id}"] = ["CRM"]

    def other_ways_in(self):
        """Telegram refuses a code, which then goes by SMS, and someone asks to call."""
        world, gateway, calls = self.world, self.keep(fake_provider()), self.keep(fake_provider())
        Gateway(gateway)
        world.configure(telegram_gateway_url=gateway.url, telegram_gateway_token="a wrong token")
        asked = {"phoneNumber": world.user().phone, "channel": "telegram"}
        succeeded(world.api().post("/auth/codes", asked))
        Switchboard(calls)
        world.configure(call_in_url=calls.url, call_in_api_key=Switchboard.KEY)
        with clock.set_back(timedelta(seconds=61)):  # one may ask once a minute
            page = code_page(world, world.user().phone)
        succeeded(page.click(HELP).submit(BY_CALL))
        world.work()
        tally = JobTally()
        tally.note("send-codes", failed=False)
        with world.app.app_context():
            tally.write_down()

    def changed_settings(self):
        form = self.browser.get(f"{self.agency.url}/settings")
        changes = {"name": "Дом у моря", "timeZone": "Asia/Yekaterinburg", "reminds": []}
        succeeded(form.submit("Сохранить", **changes))

    def another_company(self):
        rival = self.company("suspended rival", "Северный квартал", "Борис Ершов")
        self.roles["of another company"] = self.world.role(rival, EDITING_ROLES)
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
        self.own_roles()
        self.renamed_role()
        self.stops()
        self.fixed_number()
        self.ways_into_the_team()
        self.ways_out()
        self.api_keys()
        self.another_company()
        self.by_office()
        self.job_fair()
        self.changed_phone()
        self.chasing()
        self.profile()
        self.changed_settings()
        self.operating()
        self.passkey()
        self.app()
        self.other_ways_in()
        receiver = self.keep(receiving(self.world, self.agency))
        self.lists()
        self.world.work()
        assert receiver.taken
        receiver.fail()
        self.invite("whose webhook call failed", "Кира Седова")
        self.world.work()
        self.unfinished_business()
        return self.more | {
            "baseUrl": BASE_URL,
            "laterLists": list(LATER_LISTS),
            "offices": self.offices,
            "companies": self.companies,
            "people": self.people,
            "roles": self.roles,
            "invitations": self.invitations,
            "keys": self.keys,
            "webhookSecret": receiver.secret,
            "session": self.browser.http.get_cookie("portal_session").value,
            "requests": self.requests,
            "pages": self.usual_pages() | self.pages | {receiver.page_url: []},
        }

    def usual_pages(self):
        members = self.owner.get(team.MEMBERS).json["items"]
        invitations = self.owner.get(INVITATIONS, limit=200).json["items"]
        in_company = {
            "": ["Дом у моря"],
            "/activity": [],
            "/invitations": ["Кира Седова"],
            "/invitations.csv": ["Нина Белова"],
            "/invite": ["Наставник"],
            "/team": [member["name"] for member in members if member["name"]],
            "/roles": ["Наставник", "Младший агент"],
            "/settings": ["Дом у моря"],
            "/settings/profile": ["Казань"],
            "/integrations": ["Основная CRM", "Ключ компании"],
            "/offices": ["Центр", "Север"],
            "/join-links": ["Ярмарка"],
            "/join-requests": ["Глеб Тихонов"],
            "/report": [],
            "/team?status=Ended": ["Олег Громов"],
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
        with open_installation(settings, create=True) as complete:
            app = create_app(complete)
            with app.app_context():
                schema.migrate()
            yield PastWorld(app)


def main():
    configure_logs("error")
    # Long ago, so that a test which forgets to move the clock fails at once. By day, for the SMS.
    noon_in_moscow = (clock.now() - timedelta(days=100)).replace(hour=9, minute=0)
    with at(noon_in_moscow), new_installation() as world, ExitStack() as servers:
        story = Story(world, servers)
        manifest = story.tell()
        broken = list(broken_pages(story.browser, manifest["pages"]))
        assert not broken, broken
        read_answers(world, manifest)  # it uses the keys, and their list says when
        manifest["answers"] = read_answers(world, manifest)
        manifest["takenAt"] = story.command("backup", LATEST.backup)["takenAt"]
    written = json.dumps(manifest, ensure_ascii=False, indent=1, default=str)
    LATEST.manifest.write_text(written + "\n")


if __name__ == "__main__":
    main()
