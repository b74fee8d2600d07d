"""The pages of a running installation, used as its people would use them."""

import re
from contextlib import closing
from http.client import HTTPConnection

from werkzeug import Client, Request, Response

from tests.support.pages import PageClient
from tests.support.waiting import DEADLINE, eventually


def browser_at(server):
    @Request.application
    def relay(request):
        with closing(HTTPConnection("127.0.0.1", server.port, timeout=DEADLINE)) as connection:
            path = request.full_path.removesuffix("?")
            connection.request(request.method, path, request.get_data(), dict(request.headers))
            answer = connection.getresponse()
            return Response(answer.read(), answer.status, answer.getheaders())

    return PageClient(http=Client(relay))


def next_sms(installation, phone, action):
    """What the action gives, and the SMS that follows it."""
    earlier = len(installation.sms(phone))
    result = action()
    return result, eventually(lambda: installation.sms(phone)[earlier:])[0]


def sign_in(installation, server, phone):
    browser = browser_at(server)
    form = browser.get("/")
    page, sms = next_sms(
        installation, phone, lambda: form.submit("Получить код", phoneNumber=phone)
    )
    page.submit("Продолжить", code=sms[-6:])
    return browser


def hire(installation, server, invite, phone, name):
    """From `invite()` through the link and the code to acceptance. Gives the agent's browser."""
    _, sms = next_sms(installation, phone, invite)
    browser = browser_at(server)
    welcome = browser.get(re.search(r"/i/\S+", sms)[0])
    page, sms = next_sms(
        installation, phone, lambda: welcome.submit(f"Получить код на +7***{phone[-4:]}")
    )
    page = page.submit("Продолжить", code=sms[-6:]).submit("Принять приглашение", name=name)
    assert page.heading == "Приглашение принято"
    return browser
