"""How values look on a page."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any
from uuid import UUID, uuid4

import segno
from babel import Locale
from flask import Flask, current_app, request, url_for
from jinja2 import pass_context
from markupsafe import Markup, escape
from pydantic import HttpUrl
from werkzeug.local import LocalProxy

from portal.companies.members.history import Source
from portal.companies.models import Permission
from portal.companies.offices import NO_OFFICE
from portal.companies.profile.logos import logo_path
from portal.core import resources
from portal.core.i18n import LANGUAGES, N_, catalogue, current_language, gettext
from portal.core.phones import (
    example_phone,
    is_a_number,
    is_erased,
    is_foreign,
    mask_phone,
    region_of,
    unbroken_phone,
)
from portal.core.urls import origin_of
from portal.invitations.inviting.creating import DEFAULT_DAYS, MAX_DAYS
from portal.invitations.links import short_id
from portal.invitations.models import Status
from portal.invitations.reading.views import InvitationView
from portal.lists.parsing.lines import MAX_FILE_BYTES
from portal.settings import current_settings
from portal.sms.providers.file import sms_go_nowhere
from portal.sms.queueing import sends_invitations
from portal.web import demo_inbox
from portal.web.companies.wording import profile_label
from portal.web.console import wording as operator_wording
from portal.web.crm import wording as crm_wording
from portal.web.integrations import wording as webhook_wording
from portal.web.invitations.sharing import ways_to_share
from portal.web.reports import wording as hiring_wording
from portal.web.shared import wording
from portal.web.shared.double_submit import is_an_answer, new_form_id
from portal.web.shared.forms import address_with, page_above, way_back, way_to_an_app
from portal.web.shared.polling import is_poll
from portal.web.shared.times import (
    day,
    duration,
    exact_time,
    is_soon,
    moment,
    moment_and_zone,
    span_of_days,
    time_left,
)
from portal.web.shared.visitor import visitor
from portal.web.signin.code_step import codes_are_held_up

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


def install_jinja(app: Flask, *, demo: bool) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.policies["ext.i18n.trimmed"] = True
    app.jinja_env.add_extension("jinja2.ext.i18n")
    app.jinja_env.install_gettext_callables(  # type: ignore[attr-defined]
        gettext=lambda message: catalogue().gettext(message),
        ngettext=lambda *forms_and_number: catalogue().ngettext(*forms_and_number),
        pgettext=lambda context, message: catalogue().pgettext(context, message),
        newstyle=True,
    )
    _add_filters(
        app,
        phone=unbroken_phone,
        masked=mask_phone,
        foreign_country=foreign_country,
        person=person,
        quoted=quoted,
        initials=initials,
        short_id=short_id,
        day=day,
        moment=moment,
        exact_time=exact_time,
        moment_and_zone=moment_and_zone,
        time_left=time_left,
        duration=duration,
        device_names=device_names,
        inviter=inviter,
        status_name=wording.status_name,
        permission_name=wording.permission_name,
        permission_names=wording.permission_names,
        permission_meaning=wording.permission_meaning,
        attempt_name=wording.attempt_name,
        sms_kind=wording.sms_kind,
        sms_status=wording.sms_status,
        sms_reason=wording.sms_reason,
        stop_reason=wording.stop_reason,
        what_happened=wording.what_happened,
        what_changed=wording.what_changed,
        why_it_happened=wording.why_it_happened,
        profile_label=profile_label,
        action_name=operator_wording.action_name,
        why_no_code=operator_wording.why_no_code,
        logo_path=logo_path,
        host=host,
        qr_code=qr_code,
        ways_to_share=ways_to_share,
        word=hiring_wording.word,
        origin=origin_of,
        scope_name=wording.scope_name,
        event_name=webhook_wording.event_name,
        why_off=webhook_wording.why_off,
        delivery_status=webhook_wording.delivery_status,
        delivery_result=webhook_wording.delivery_result,
        crm_trouble=crm_wording.trouble_in_words,
        crm_state=crm_wording.state_of,
    )
    app.jinja_env.tests.update(erased=is_erased, a_number=is_a_number, soon=is_soon)
    app.jinja_env.globals.update(
        DEFAULT_DAYS=DEFAULT_DAYS,
        MAX_DAYS=MAX_DAYS,
        LANGUAGES=LANGUAGES,
        Permission=Permission,
        Status=Status,
        address_with=address_with,
        asset=asset,
        url_for_each=url_for_each,
        words=hiring_wording.words,
        company_types=operator_wording.company_types,
        report_grounds=operator_wording.report_grounds,
        demo_inbox=demo_inbox,
        is_an_answer=is_an_answer,
        is_poll=is_poll,
        new_form_id=new_form_id,
        codes_are_held_up=codes_are_held_up,
        current_language=current_language,
        sends_invitations=sends_invitations,
        sms_go_nowhere=sms_go_nowhere,
        example_phone=example_phone,
        is_demo=demo,
        settings=LocalProxy(current_settings),
        name_or_phone=name_or_phone,
        key_in_words=key_in_words,
        span_of_days=span_of_days,
        this_page=this_page,
        MAX_FILE_BYTES=MAX_FILE_BYTES,
        NO_OFFICE=NO_OFFICE,
        visitor=visitor,
        way_back=way_back,
        way_to_an_app=way_to_an_app,
    )


def _add_filters(app: Flask, **filters: Callable[..., object]) -> None:
    """Adds filters that take the context. Jinja works any other filter of a constant out once,
    in its first reader's language.
    """

    def for_each_page(function: Callable[..., object]) -> Callable[..., object]:
        return pass_context(lambda _, *args, **kwargs: function(*args, **kwargs))

    app.jinja_env.filters.update({name: for_each_page(each) for name, each in filters.items()})


def foreign_country(number: str) -> str | None:
    if not is_foreign(number) or (region := region_of(number)) is None:
        return None
    name: str = Locale(current_language()).territories.get(region, region)
    return name


def person(view: InvitationView) -> str:
    number = unbroken_phone(view.invitation.phone_number)
    return f"{view.name}, {number}" if view.name else number


def inviter(view: InvitationView) -> str:
    """Names the sender for managers. An invitee sees the account's own name, or none."""
    if view.key_name:
        return key_in_words(view.key_name, is_a_hook=view.invitation.source is Source.INBOUND_HOOK)
    return name_or_phone(view.inviter_name_in_team, view.inviter_phone or "")


def key_in_words(name: str, *, is_a_hook: bool) -> str:
    words = N_("the hook %(name)s") if is_a_hook else N_("the key %(name)s")
    return gettext(words, name=quoted(name))


def name_or_phone(name: str | None, number: str) -> str:
    return name or unbroken_phone(number)


def quoted(name: str) -> str:
    """Puts a name in quotes for a Russian sentence, unless it brings its own."""
    return name if current_language() != "ru" or re.search('["«“]', name) else f"«{name}»"


def host(url: str) -> str:
    """Gives the host, in Punycode unless it is all Cyrillic: a mixed name can pass for another."""
    parsed = HttpUrl(url)
    spelled = parsed.unicode_host() or ""
    return spelled if re.fullmatch(r"[а-яё\d.-]+", spelled) else parsed.host or ""


def qr_code(url: str) -> Markup:
    return Markup(segno.make(url).svg_inline(omitsize=True, light="#fff", lineclass=None))


def initials(name: str | None) -> str:
    words = re.findall(r"[^\W\d_][\w'’-]*", name or "")
    return "".join(word[0] for word in words[:2]).upper() or "·"


def device(user_agent: str) -> str:
    """Names the browser and system, by the most specific mark: browsers claim their ancestors."""
    found = (
        next((name for mark, name in names.items() if mark in user_agent), None)
        for names in (_BROWSERS, _SYSTEMS)
    )
    return ", ".join(filter(None, found)) or gettext("Unknown browser")


def device_names(user_agents: Iterable[str]) -> list[str]:
    """Names each device. Those that read alike are numbered from the last, the oldest."""
    names = [device(user_agent) for user_agent in user_agents]
    alike, left, numbered = Counter(names), Counter(names), []
    for name in names:
        numbered.append(f"{name} ({left[name]})" if alike[name] > 1 else name)
        left[name] -= 1
    return numbered


def this_page() -> str:
    """Where a form should return. An address that takes only POST stands for the page above it."""
    if request.method == "POST":
        twins = (r for r in current_app.url_map.iter_rules() if r.rule == str(request.url_rule))
        if not any("GET" in (rule.methods or ()) for rule in twins):
            return page_above()
    return address_with(unless=None)


def url_for_each(endpoint: str, name: str, **values: Any) -> Callable[[UUID], Markup]:
    """Like `url_for`, for the rows of a list: it gives the address for any id under that name."""
    values[name] = stand_in = str(uuid4())
    before, _, after = escape(url_for(endpoint, **values)).partition(stand_in)
    return lambda id_: Markup(f"{before}{id_}{after}")


def asset(filename: str) -> str:
    return url_for("static", filename=filename, v=_fingerprint(filename))


@cache
def _fingerprint(filename: str) -> str:
    return hashlib.blake2s((resources.STATIC / filename).read_bytes(), digest_size=5).hexdigest()
