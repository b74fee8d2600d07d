"""An inbound hook, called as a form or a robot would."""

from urllib.parse import urlsplit

from tests.support.api import COMPANY

HOOKS = f"{COMPANY}/inbound-hooks"


class InboundHook:
    def __init__(self, world, company, by=None, **fields):
        made = world.api(by or company.owner, company).post(HOOKS, {"name": "Анкета", **fields})
        assert made.status_code == 201, made.json
        self.id, self.path = made.json["inboundHookId"], urlsplit(made.json["url"]).path
        self.page_url = f"{company.url}/integrations/hooks/{self.id}"
        self._world = world

    def post(self, **options):
        return self._world.app.test_client().post(self.path, **options)

    def send(self, phone, **fields):
        """The invitation's id, or None."""
        answer = self.post(data={"phone": phone, **fields})
        assert answer.status_code == 200, answer.json
        return answer.json["invitationId"]

    @property
    def outcomes(self):
        sql = "SELECT outcome FROM identity.inbound_calls WHERE hook_id = :id ORDER BY created_at"
        return [outcome for (outcome,) in self._world.rows(sql, id=self.id)]
