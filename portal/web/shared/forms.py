"""Between HTML forms and actions. Inputs have the API's field names; actions check them."""

import json
import re
from pathlib import PurePosixPath
from urllib.parse import quote, urlencode

from flask import current_app, redirect, request, session
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import ImmutableMultiDict, MultiDict

from portal.core.errors import InvalidInput, Refusal
from portal.core.signing import seal, unseal

_OAUTH = "/oauth/"
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


def form_fields(*names: str) -> dict[str, object]:
    return {name: request.form.get(name, "") for name in names}


def query_fields(*names: str) -> dict[str, str | None]:
    return {name: request.args.get(name) or None for name in names}


def form_number(name: str) -> int | str | None:
    """Reads a field as a number. What is not one stays text, for the action to refuse."""
    typed = "".join(request.form.get(name, "").split())  # "10 000"
    try:
        return int(typed)
    except ValueError:
        return typed or None


def form_words(name: str) -> list[str]:
    """Reads a box that takes several words, one to a line or however they were pasted."""
    return [word for each in request.form.get(name, "").split() if (word := each.strip(",;"))]


def form_terms() -> dict[str, object]:
    """The role, the office and the lifetime."""
    return {
        "targetRoleId": request.form.get("targetRoleId"),
        "officeId": request.form.get("officeId") or None,
        "expiresInDays": form_number("expiresInDays"),
    }


def errors_by_field(refusal: Refusal | None) -> dict[str, str]:
    faults = refusal.faults if isinstance(refusal, InvalidInput) else []
    return {fault.field.partition(".")[0]: fault.message for fault in faults}  # a list has one box


def way_back(default: str) -> str:
    """Where the form or link asks to return, if that is on this site."""
    wanted = request.values.get("next", "")
    return wanted if _LOCAL_PATH.fullmatch(wanted) else default


def way_to_an_app() -> str | None:
    """The sign-in that this page is a step of. It travels in the address, and never in a form."""
    wanted = request.args.get("next", "")
    return wanted if wanted.startswith(_OAUTH) and _LOCAL_PATH.fullmatch(wanted) else None


def leads_to_an_app() -> bool:
    return request.path.startswith(_OAUTH) or way_to_an_app() is not None


def address_with(**changes: str | None) -> str:
    """This page's address, with some of its query changed."""
    kept = [(name, value) for name, value in request.args.items(multi=True) if name not in changes]
    query = kept + [(name, value) for name, value in changes.items() if value]
    return f"{quote(request.path)}?{urlencode(query)}".rstrip("?")


def page_above() -> str:
    """The nearest address above this one that can be opened."""
    routes = current_app.url_map.bind("")
    above = (str(parent) for parent in PurePosixPath(request.path).parents)
    path = next((path for path in above if routes.test(path, "GET")), "/")
    return f"{quote(path)}?{urlencode(request.args)}".rstrip("?")


def take_as_typed(fields: MultiDict[str, str]) -> None:
    """Fills a form as if these were typed, since forms come back filled from `request.form`."""
    request.form = ImmutableMultiDict(fields)


def to_next_step(url: str, **fields: str) -> ResponseReturnValue:
    """Redirects with the fields in the tab's own address, sealed for this browser alone."""
    sealed = urlencode({"for": for_next_step(**fields)})
    return redirect(f"{url}{'&' if '?' in url else '?'}{sealed}", 303)


def for_next_step(**fields: str) -> str:
    return seal(_seal_of_this_browser(), json.dumps(fields, ensure_ascii=False))


def from_last_step() -> MultiDict[str, str]:
    opened = unseal(_seal_of_this_browser(), request.args.get("for", ""))
    return MultiDict(json.loads(opened or "{}"))


def _seal_of_this_browser() -> str:
    return f"fields {session.get('csrf_token')}"
