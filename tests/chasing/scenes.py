"""Lists, files and the time of day."""

import csv
import io
from datetime import datetime, timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

from portal.core import clock
from tests.support.api import INVITATIONS


def invite_many(world, company, count, **fields):
    """Their ids, in one batch."""
    items = [{"phoneNumber": world.phone(), **fields} for _ in range(count)]
    made = world.owner_api(company).post(f"{INVITATIONS}/batch", {"items": items}, key=uuid4())
    return [item["invitationId"] for item in made.json["items"]]


def type_in(browser, company, phone):
    page = browser.get(f"{company.url}/invite").submit("Продолжить", phoneNumber=phone)
    return page.submit("Отправить приглашение")


def listed(page):
    """The ids of a list's rows."""
    return [box["value"] for box in page.html.select("tbody [name=selected]")]


def table(browser, url):
    """A CSV file's rows, by their headings."""
    text = browser.get(url, buffered=True).data.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text), delimiter=";"))


def set_zone(world, company, zone):
    sql = "UPDATE identity.companies SET time_zone = :zone WHERE id = :id"
    world.rows(sql, zone=zone, id=company.id)


def until(hour, minute=0, zone="Europe/Moscow"):
    """For `travel`: to the next time that the clock there shows this."""
    now = clock.now().astimezone(ZoneInfo(zone))
    then = datetime(now.year, now.month, now.day, hour, minute, tzinfo=now.tzinfo)
    return {"seconds": ((then - now) % timedelta(days=1)).total_seconds()}
