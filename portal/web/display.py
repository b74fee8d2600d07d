"""How values look on a page."""

import hashlib
import re
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from babel import Locale
from babel.dates import format_date, format_timedelta
from flask import Flask, request, url_for
from werkzeug.local import LocalProxy

from portal.companies.models import AGENT_ROLE_ID, OWNER_ROLE_ID, Company, Permission
from portal.core import clock, resources
from portal.core.i18n import LANGUAGES, current_language, gettext, ngettext
from portal.core.phones import example_phone, format_phone, is_erased, mask_phone, region_of
from portal.invitations.inviting import DEFAULT_DAYS, MAX_DAYS
from portal.invitations.links import short_id
from portal.invitations.model import Status
from portal.invitations.queries import InvitationView
from portal.notifications.queueing import sends_invitations
from portal.rosters.reading import MAX_FILE_BYTES
from portal.settings import current_settings
from portal.web import webhook_wording, wording
from portal.web.code_step import codes_are_held_up
from portal.web.forms import way_back
from portal.web.visitor import visitor

_BROWSERS = {
    "YaBrowser": "Yandex",
    "Edg": "Edge",
    "OPR": "Opera",
    "SamsungBrowser": "Samsung Internet",
    "Firefox": "Firefox",
    "Chrome": "Chrome",
    "CriOS": "Chrome",
    "Safari": "Safari",
}
_SYSTEMS = {name: name for name in ("Android", "iPhone", "iPad", "Windows", "Mac", "Linux")}


def install_display(app: Flask, *, demo: bool) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.policies["ext.i18n.trimmed"] = True
    app.jinja_env.filters.update(
        phone=phone,
        masked=mask_phone,
        foreign_country=foreign_country,
        person=person,
        quoted=quoted,
        initials=initials,
        short_id=short_id,
        day=day,
        moment=moment,
        time_left=time_left,
        duration=duration,
        device=device,
        status_name=wording.status_name,
        permission_name=wording.permission_name,
        permission_names=wording.permission_names,
        permission_meaning=wording.permission_meaning,
        sms_kind=wording.sms_kind,
        sms_status=wording.sms_status,
        sms_reason=wording.sms_reason,
        what_happened=wording.what_happened,
        why_it_happened=wording.why_it_happened,
        event_name=webhook_wording.event_name,
        why_off=webhook_wording.why_off,
        delivery_status=webhook_wording.delivery_status,
        delivery_result=webhook_wording.delivery_result,
    )
    app.jinja_env.tests.update(erased=is_erased)
    app.jinja_env.globals.update(
        AGENT_ROLE_ID=AGENT_ROLE_ID,
        DEFAULT_DAYS=DEFAULT_DAYS,
        MAX_DAYS=MAX_DAYS,
        LANGUAGES=LANGUAGES,
        Permission=Permission,
        Status=Status,
        asset=asset,
        codes_are_held_up=codes_are_held_up,
        current_language=current_language,
        sends_invitations=sends_invitations,
        example_phone=example_phone,
        is_demo=demo,
        settings=LocalProxy(current_settings),
        name_or_phone=name_or_phone,
        this_page=this_page,
        MAX_FILE_BYTES=MAX_FILE_BYTES,
        OWNER_ROLE_ID=OWNER_ROLE_ID,
        visitor=visitor,
        way_back=way_back,
    )


def phone(number: str) -> str:
    return format_phone(number).replace(" ", "\N{NO-BREAK SPACE}")


def foreign_country(number: str) -> str | None:
    region = region_of(number)
    if region is None or region == current_settings().phone_regions[0]:
        return None
    name: str = Locale(current_language()).territories.get(region, region)
    return name


def person(view: InvitationView) -> str:
    number = phone(view.invitation.phone_number)
    return f"{view.name}, {number}" if view.name else number


def name_or_phone(name: str | None, number: str) -> str:
    return name or phone(number)


def quoted(name: str) -> str:
    """Russian sentences put a company's name in quotes, unless it brings its own."""
    return name if current_language() != "ru" or re.search('["«“]', name) else f"«{name}»"


def initials(name: str | None) -> str:
    words = re.findall(r"[^\W\d_][\w'’-]*", name or "")
    return "".join(word[0] for word in words[:2]).upper() or "·"


def day(time: datetime, company: Company | None) -> str:
    zone = ZoneInfo(company.time_zone) if company else UTC
    pattern = "d MMMM" if time.year == clock.now().year else "d MMMM y"
    return _written(time.astimezone(zone).date(), pattern, current_language())


_written = lru_cache(maxsize=1024)(format_date)  # a list repeats a few days, and Babel is slow


def moment(time: datetime, company: Company) -> str:
    return f"{day(time, company)}, {time.astimezone(ZoneInfo(company.time_zone)):%H:%M}"


def time_left(deadline: datetime) -> str:
    left = deadline - clock.now()
    if left >= timedelta(hours=23.5):
        return ngettext("%(num)d day left", "%(num)d days left", round(left / timedelta(days=1)))
    if left >= timedelta(hours=1):
        return ngettext("%(num)d hour left", "%(num)d hours left", round(left / timedelta(hours=1)))
    return gettext("less than an hour left")


def duration(span: timedelta) -> str:
    return format_timedelta(span, "minute", threshold=2, format="short", locale=current_language())


def device(user_agent: str) -> str:
    """Browsers also claim to be their ancestors, so the most specific name comes first."""
    found = (
        next((name for mark, name in names.items() if mark in user_agent), None)
        for names in (_BROWSERS, _SYSTEMS)
    )
    return ", ".join(filter(None, found)) or gettext("Unknown browser")


def this_page() -> str:
    """Where a form should return: here, or if this page answers a POST, the page that sent it."""
    if request.method == "GET":
        return request.full_path.rstrip("?")
    return urlsplit(request.referrer or "/")._replace(scheme="", netloc="").geturl()


def asset(filename: str) -> str:
    return url_for("static", filename=filename, v=_fingerprint(filename))


@cache
def _fingerprint(filename: str) -> str:
    return hashlib.blake2s((resources.STATIC / filename).read_bytes(), digest_size=5).hexdigest()
