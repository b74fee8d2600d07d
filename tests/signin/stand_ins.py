"""Telegram Gateway and SMS.ru's call check, as their makers describe them, and the way to each."""

import json

HELP, ON = "Код не пришёл", "Продолжить"
BY_CALL, BY_TELEGRAM = "Позвонить нам с этого номера, бесплатно", "Получить код в Telegram"
BY_SMS = "Отправить ещё одно SMS"


class Gateway:
    TOKEN = "the gateway's token"

    def __init__(self, server):
        self.server, self.sent = server, []
        server.always(self._reply)

    def _reply(self, request):
        if request.headers["Authorization"] != f"Bearer {self.TOKEN}":
            return {"ok": False, "error": "ACCESS_TOKEN_INVALID"}
        asked = json.loads(request.body)
        assert (request.path, request.headers["Content-Type"]) == (
            "/sendVerificationMessage",
            "application/json",
        )
        assert 30 <= asked["ttl"] <= 3600
        self.sent.append((asked["phone_number"], asked["code"]))
        result = {
            "request_id": str(len(self.sent)),
            "phone_number": asked["phone_number"].removeprefix("+"),
            "request_cost": 0.01,
            "delivery_status": {"status": "sent", "updated_at": 1798000000},
        }
        return {"ok": True, "result": result}


class Switchboard:
    """It knows only who called, so one call confirms every open check of that phone."""

    KEY = "the call key"

    def __init__(self, server):
        self.server, self.phones, self.statuses = server, {}, {}
        server.always(self._reply)

    def call_from(self, phone):
        for check_id, its_phone in self.phones.items():
            if f"+{its_phone}" == phone and self.statuses[check_id] == 400:
                self.statuses[check_id] = 401

    def _reply(self, request):
        form, ok = request.form, {"status": "OK", "status_code": 100}
        if (form["api_id"], form["json"]) != (self.KEY, "1"):
            return {"status": "ERROR", "status_code": 200, "status_text": "Неправильный api_id"}
        if request.path == "/callcheck/status":
            return ok | {"check_status": str(self.statuses[form["check_id"]])}
        assert request.path == "/callcheck/add"
        check_id = f"201737-{len(self.phones)}"
        self.phones[check_id], self.statuses[check_id] = form["phone"], 400
        return ok | {"check_id": check_id, "call_phone": "78005008275"}


def code_page(world, phone):
    """In a new browser."""
    return world.browser().get("/sign-in").submit("Получить код", phoneNumber=phone)


def again(page):
    return page.client.get(page.url)


def is_signed_in(browser):
    return browser.get("/account").path == "/account"
