"""A company's Bitrix24, connected and matched through the pages."""

from portal.core import clock
from tests.support.team import MEMBERS

JOBS = ("queue-for-crm", "sync-crm", "tell-of-dismissals")


class ConnectedCrm:
    def __init__(self, world, company, b24, travel):
        self.url = f"{company.url}/integrations/bitrix24"
        self.browser, self.b24 = world.browser(company.owner), b24
        self._world, self._company, self._travel = world, company, travel
        b24.clock = lambda: clock.now().timestamp()

    def connect(self, address=None):
        """Gives the page of matches, or the form with its fault."""
        form = self.browser.open(f"{self.url}/address")
        return form.submit("Проверить и сохранить", address=address or self.b24.webhook_url)

    def start(self, **typed):
        self.connect().submit("Сохранить и запустить", **typed)
        self.work()

    def work(self, **later):
        """Lets the connection's rest pass, and runs its jobs."""
        self._travel(**later or {"seconds": 20})
        self._world.run_jobs(lambda name: name in JOBS)

    def page(self):
        return self.browser.open(self.url)

    def hire(self, name="Анна Иванова", email="anna@example.com", **fields):
        person = self._world.user(name=name)
        invitation_id = self._world.invite(self._company, person.phone, **fields)
        assert self._world.api(person).accept(invitation_id).status_code == 200
        if email:
            self._world.owner_api(self._company).patch(f"{MEMBERS}/{person.id}", email=email)
        return person

    def user(self, email="anna@example.com"):
        (found,) = [user for user in self.b24.users.values() if user.get("EMAIL") == email]
        return found

    def on_the_members_page(self, person):
        page = self.browser.open(f"{self._company.url}/team/{person.id}")
        (said,) = [fact for fact in page.all(".facts > div") if fact.startswith("Битрикс24")]
        return said

    @property
    def changes(self):
        return [call for call in self.b24.calls if call[0] in ("user.add", "user.update")]
