"""Between HTML forms and actions. Inputs have the API's field names; actions check them."""

import re

from flask import request

from portal.core.errors import InvalidInput, Refusal

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


def form_fields(*names: str) -> dict[str, object]:
    return {name: request.form.get(name, "") for name in names}


def query_fields(*names: str) -> dict[str, str | None]:
    return {name: request.args.get(name) or None for name in names}


def form_terms() -> dict[str, object]:
    """The role and the lifetime. Days that are not a number stay text, for the action to refuse."""
    days = request.form.get("expiresInDays", type=int)
    return {
        "targetRoleId": request.form.get("targetRoleId"),
        "expiresInDays": request.form.get("expiresInDays") or None if days is None else days,
    }


def errors_by_field(refusal: Refusal | None) -> dict[str, str]:
    faults = refusal.faults if isinstance(refusal, InvalidInput) else []
    return {fault.field: fault.message for fault in faults}


def way_back(default: str) -> str:
    """Where the form or link asks to return, if that is on this site."""
    wanted = request.values.get("next", "")
    return wanted if _LOCAL_PATH.fullmatch(wanted) else default
