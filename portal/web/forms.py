"""Between HTML forms and actions. Inputs have the API's field names; actions check them."""

import re

from flask import request

from portal.core.errors import InvalidInput

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


def form_fields(*names: str) -> dict[str, object]:
    return {name: request.form.get(name, "") for name in names}


def form_number(name: str) -> object:
    """A number if it is one, or else the text for the action to refuse."""
    number = request.form.get(name, type=int)
    return request.form.get(name) or None if number is None else number


def errors_by_field(invalid: InvalidInput) -> dict[str, str]:
    return {fault.field: fault.message for fault in invalid.faults}


def way_back(default: str) -> str:
    """Where the form or link asks to return, if that is on this site."""
    wanted = request.values.get("next", "")
    return wanted if _LOCAL_PATH.fullmatch(wanted) else default
