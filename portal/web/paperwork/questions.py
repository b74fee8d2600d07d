"""An owner's questions, one form for each. A change leaves the others as they are stored."""

from collections.abc import Callable
from itertools import count
from typing import Any

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import authorize_owner
from portal.companies.locks import Lock
from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.paperwork.questions import (
    MAX_QUESTIONS,
    Question,
    QuestionType,
    questions_asked_by,
    questions_of,
    set_questions,
)
from portal.web.reports.wording import word
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import form_fields
from portal.web.shared.stale_forms import ShownValues, StaleForm, one, ticks

Items = dict[str, dict[str, Any]]  # by key, in order

bp = company_blueprint(
    "questions", "/settings/questions", Permission.MANAGE_USERS, owners_only=True
)

_KEYS: dict[str, str] = {QuestionType.EMAIL: "email", QuestionType.TAX_NUMBER: "taxNumber"}


@bp.get("")
def index() -> ResponseReturnValue:
    with transaction():
        questions = questions_asked_by(current_access().company)
    return render_template(
        "paperwork/questions/index.html", questions=questions, most=MAX_QUESTIONS
    )


@bp.get("/new")
@bp.get("/<key>/edit")
def form(key: str | None = None, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        question = {q.key: q for q in questions_asked_by(current_access().company)}.get(key or "")
    if key and not question:
        return _back(gettext("That question is no longer asked."), "info")
    faults = refusal.faults if isinstance(refusal, InvalidInput) else []
    page = render_template(
        "paperwork/questions/form.html",
        question=question,
        version=question and _version(question),
        refusal=refusal,
        errors={_box_of(fault.field): fault.message for fault in faults},
    )
    return page, refusal.status if refusal else 200


@bp.post("/new")
@bp.post("/<key>/edit")
def save(key: str | None = None) -> ResponseReturnValue:
    typed = form_fields("label", "type") | {"required": "required" in request.form}
    if typed["type"] == QuestionType.CHOICE:
        typed["options"] = [
            line for line in request.form.get("options", "").splitlines() if line.strip()
        ]

    def change(items: Items, stored: dict[str, Question]) -> Items:
        if key in items:
            _version(stored[key]).require_shown()
            return items | {key: typed}
        is_asked_already = any(item["label"] == typed["label"] for item in items.values())
        return items if is_asked_already else items | {_free_key(str(typed["type"]), stored): typed}

    try:
        _rewrite(change)
    except (InvalidInput, StaleForm) as refusal:
        return form(key, refusal)
    return _back(gettext("Saved"), "success")


@bp.post("/<key>/remove")
def remove(key: str) -> ResponseReturnValue:
    _rewrite(lambda items, _: {each: item for each, item in items.items() if each != key})
    return _back(gettext("The question is no longer asked. The answers to it stay."), "success")


def _rewrite(change: Callable[[Items, dict[str, Question]], Items]) -> None:
    with transaction():
        company = authorize_owner(current_actor(), Lock.EXCLUSIVE).company
        stored = {question.key: question for question in questions_of(company)}
        names = ("label", "type", "required", "options")
        items = {key: {n: getattr(q, n) for n in names} for key, q in stored.items() if q.is_asked}
        wanted = [{"key": key, **item} for key, item in change(items, stored).items()]
        set_questions(current_actor(), {"items": wanted})


def _free_key(type_: str, taken: dict[str, Question]) -> str:
    stem = _KEYS.get(type_, "question")
    keys = (f"{stem}{number}" if number > 1 else stem for number in count(1))
    return next(key for key in keys if key not in taken)


def _box_of(field: str) -> str:
    """The form's box for a fault such as `items.2.label`. One of a whole item is about options."""
    parts = field.split(".")
    return "label" if len(parts) == 1 else parts[2] if parts[2:] else "options"


def _version(question: Question) -> ShownValues:
    return ShownValues(
        one("label", gettext("Question"), question.label),
        one("type", gettext("Answer"), question.type, word(question.type, "answer")),
        one("options", gettext("Options"), "\n".join(question.options or ())),
        ticks("required", gettext("Required"), {"1": gettext("on")} if question.required else {}),
    )


def _back(news: str, tone: str) -> ResponseReturnValue:
    flash(news, tone)
    return redirect(url_for(".index"), 303)
