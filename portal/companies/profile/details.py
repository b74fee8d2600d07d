"""What an owner says of the company: its name, and the profile that invitees see."""

import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field

from portal.companies.access import Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.changing import record_change, settings_of, to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.companies.models import Company
from portal.companies.profile.renaming import ask_for_name, new_name_needs_approval
from portal.companies.profile.tax_numbers import read_tax_number
from portal.core.documents import (
    Name,
    OptionalName,
    Paragraphs,
    Request,
    VersionRead,
    at_most,
    printable,
)
from portal.core.i18n import gettext
from portal.core.phones import read_any_phone
from portal.core.text import one_line
from portal.core.urls import plain_url

MAX_URL_LENGTH = 300
MAX_RETENTION_DAYS = 3650
PROFILE_FIELDS = (
    "city",
    "website",
    "tax_number",
    "contact_name",
    "contact_phone",
    "welcome_text",
    "next_url",
)

_HOST = re.compile(r"[a-z\d-]+(\.[a-z\d-]+)+")  # in ASCII, as the parser gives it


@cache
def time_zones() -> dict[str, str]:
    """IANA's zones, each with its country, without the old names that it keeps."""
    table = (files("tzdata.zoneinfo") / "zone.tab").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in table if not line.startswith("#"))
    return {zone: country for country, _, zone, *_ in rows}


def _known_zone(name: str) -> str:
    if name not in time_zones():
        raise ValueError(gettext("Choose a time zone from the list"))
    return name


def _web_address(written: str) -> str:
    """Reads a web address, and adds the scheme that people leave out."""
    address = printable(one_line(written)).strip('«»"<>;,. ')
    if not re.match(r"[a-z][a-z+.-]*:(?!\d)", address, re.IGNORECASE):
        address = f"https://{address}"
    url = plain_url(address)
    if not (url and _HOST.fullmatch(url.host or "")):
        raise ValueError(gettext("Write an address such as https://example.com"))
    return at_most(MAX_URL_LENGTH, address)


def _unless_blank(read: Callable[[str], str]) -> AfterValidator:
    return AfterValidator(lambda text: read(text) if one_line(text or "") else None)


TimeZone = Annotated[str, AfterValidator(_known_zone)]
_Line = Annotated[str, Field(max_length=MAX_URL_LENGTH)] | None


class CompanyFields(Request):
    clearable = frozenset(PROFILE_FIELDS)

    name: Name | None = None
    time_zone: TimeZone | None = None
    city: OptionalName = None
    website: Annotated[_Line, _unless_blank(_web_address)] = None
    tax_number: Annotated[_Line, _unless_blank(read_tax_number)] = None
    contact_name: OptionalName = None
    contact_phone: Annotated[_Line, _unless_blank(read_any_phone)] = None
    welcome_text: Paragraphs = None
    next_url: Annotated[_Line, _unless_blank(_web_address)] = None


class CompanyPatch(CompanyFields):
    clearable = CompanyFields.clearable | {"candidate_retention_days"}

    candidate_retention_days: (
        Annotated[int, Field(ge=1, le=MAX_RETENTION_DAYS, strict=True)] | None
    ) = None
    version: VersionRead | None = None


def patch_company(actor: Actor, fields: object) -> Company:
    """Changes only the fields that are sent."""
    locked = authorize_owner(actor, Lock.EXCLUSIVE).company
    patch = CompanyPatch.read(fields)
    company = to_change(locked, patch.version)
    change_settings(company, actor.user_id, name=patch.name, time_zone=patch.time_zone)
    change_profile(company, actor.user_id, patch)
    days = patch.given.get("candidate_retention_days", company.candidate_retention_days)
    set_retention(company, actor.user_id, days)
    return company


def set_retention(company: Company, actor_id: UUID | None, days: int | None) -> None:
    if days != company.candidate_retention_days:
        company.candidate_retention_days = days
        record_change(company, actor_id, Cause.RETENTION_SET, note=str(days or "∞"))


def change_profile(company: Company, actor_id: UUID | None, patch: CompanyFields) -> None:
    edited = [
        name
        for name, value in patch.given.items()
        if name in PROFILE_FIELDS and value != getattr(company, name)
    ]
    for name in edited:
        setattr(company, name, getattr(patch, name))
    if edited:
        record_change(company, actor_id, Cause.PROFILE_EDITED, edited=edited)


def change_settings(
    company: Company,
    actor_id: UUID,
    *,
    name: str | None = None,
    time_zone: str | None = None,
    reminds: bool | None = None,
) -> None:
    was = settings_of(company)
    if name and new_name_needs_approval(company):
        ask_for_name(company, actor_id, name)
    elif name:
        company.name, company.pending_name = name, None
    company.time_zone = time_zone or company.time_zone
    company.reminds = company.reminds if reminds is None else reminds
    if settings_of(company) != was:
        record_change(company, actor_id, None, was=was)
