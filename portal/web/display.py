"""How values look on a page."""

import hashlib
import re
from datetime import datetime, timedelta
from functools import cache
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from babel import Locale
from babel.dates import format_datetime
from flask import Flask, request, url_for
from werkzeug.local import LocalProxy

from portal.companies.models import AGENT_ROLE_ID, Company, Permission
from portal.core import clock, resources
from portal.core.i18n import LANGUAGES, current_language, gettext, ngettext
from portal.core.phones import example_phone, format_phone, mask_phone, region_of
from portal.invitations.inviting import DEFAULT_DAYS, MAX_DAYS
from portal.invitations.links import short_id
from portal.invitations.model import Status
from portal.invitations.queries import InvitationView
from portal.settings import current_settings
from portal.web.forms import way_back
from portal.web.visitor import visitor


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
    )
    app.jinja_env.globals.update(
        AGENT_ROLE_ID=AGENT_ROLE_ID,
        DEFAULT_DAYS=DEFAULT_DAYS,
        MAX_DAYS=MAX_DAYS,
        LANGUAGES=LANGUAGES,
        Permission=Permission,
        Status=Status,
        asset=asset,
        current_language=current_language,
        example_phone=example_phone,
        is_demo=demo,
        settings=LocalProxy(current_settings),
        this_page=this_page,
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


def quoted(name: str) -> str:
    """Russian sentences put a company's name in quotes, unless it brings its own."""
    return name if current_language() != "ru" or re.search('["«“]', name) else f"«{name}»"


def initials(name: str | None) -> str:
    words = re.findall(r"[^\W\d_][\w'’-]*", name or "")
    return "".join(word[0] for word in words[:2]).upper() or "·"


def day(time: datetime, company: Company) -> str:
    pattern = "d MMMM" if time.year == clock.now().year else "d MMMM y"
    return format_datetime(time, pattern, ZoneInfo(company.time_zone), current_language())


def moment(time: datetime, company: Company) -> str:
    return f"{day(time, company)}, {time.astimezone(ZoneInfo(company.time_zone)):%H:%M}"


def time_left(deadline: datetime) -> str:
    left = deadline - clock.now()
    if left >= timedelta(hours=23.5):
        return ngettext("%(num)d day left", "%(num)d days left", round(left / timedelta(days=1)))
    if left >= timedelta(hours=1):
        return ngettext("%(num)d hour left", "%(num)d hours left", round(left / timedelta(hours=1)))
    return gettext("less than an hour left")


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
