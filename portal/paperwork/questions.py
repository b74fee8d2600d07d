"""What a company asks of those who join, and how each kind of answer is read."""

import enum
from collections.abc import Collection, Sequence
from typing import Annotated, Self
from uuid import UUID

from pydantic import AfterValidator, Field, model_validator
from sqlalchemy import Text, func, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from portal.companies.access import Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.changing import record_about, to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.companies.members.days import read_day
from portal.companies.models import CompanyInfo, Membership
from portal.companies.profile.tax_numbers import read_tax_number
from portal.core.db.session import Model, db, is_one_of, references
from portal.core.documents import Name, Request, at_most, printable, read_email
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.core.text import one_line, search_key

MAX_QUESTIONS = 10
MAX_OPTIONS = 30
MAX_ANSWER_LENGTH = 300
KEY_PATTERN = r"^[A-Za-z][A-Za-z0-9_-]{0,39}$"


class QuestionType(enum.StrEnum):
    TEXT = "Text"
    EMAIL = "Email"
    TAX_NUMBER = "TaxNumber"
    DATE = "Date"
    CHOICE = "Choice"


class Question(Model):
    __tablename__ = "questions"

    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str]
    type: Mapped[QuestionType]
    required: Mapped[bool]
    options: Mapped[list[str] | None] = mapped_column(ARRAY(Text))
    place: Mapped[int | None]  # none once it is no longer asked: it stays to label its answers

    @property
    def is_asked(self) -> bool:
        return self.place is not None

    def read_answer(self, written: str) -> str | None:
        """Gives the answer as it is stored, or None for a blank. Raises ValueError."""
        if not (text := printable(one_line(at_most(MAX_ANSWER_LENGTH, written)))):
            return None
        match self.type:
            case QuestionType.EMAIL:
                return read_email(text)
            case QuestionType.TAX_NUMBER:
                return read_tax_number(text)
            case QuestionType.DATE:
                return _read_date(text)
            case QuestionType.CHOICE:
                return _read_choice(text, self.options or ())
        return text


def _read_date(text: str) -> str:
    day = read_day(text)
    if str(day.year) not in text:  # it may be a birth or an expiry, so no century can be guessed
        raise ValueError(gettext("Write the year in full, as in 31.12.2020"))
    return day.isoformat()


def _read_choice(text: str, options: Collection[str]) -> str:
    if chosen := {search_key(option): option for option in options}.get(search_key(text)):
        return chosen
    raise ValueError(gettext("Must be one of: %(expected)s", expected=", ".join(options)))


def _all_different(options: list[str]) -> list[str]:
    if len({*map(search_key, options)}) < len(options):
        raise ValueError(gettext("Two options read alike"))
    return options


class QuestionRequest(Request):
    key: Annotated[str, Field(pattern=KEY_PATTERN)]
    label: Name
    type: QuestionType
    required: bool = Field(False, strict=True)
    options: (
        Annotated[list[Name], Field(max_length=MAX_OPTIONS), AfterValidator(_all_different)] | None
    ) = None

    @model_validator(mode="after")
    def _options_for_a_choice(self) -> Self:
        if self.type is QuestionType.CHOICE and len(self.options or ()) < 2:
            raise ValueError(gettext("A choice needs at least two options"))
        if self.type is not QuestionType.CHOICE and self.options:
            raise ValueError(gettext("Only a choice has options"))
        return self


class QuestionsRequest(Request):
    items: Annotated[list[QuestionRequest], Field(max_length=MAX_QUESTIONS)]


def questions_of(company: CompanyInfo) -> Sequence[Question]:
    """Those that are asked, in order, and then those that only label old answers."""
    return questions_of_each([company])


def questions_asked_by(company: CompanyInfo) -> list[Question]:
    return [question for question in questions_of(company) if question.is_asked]


def questions_of_each(companies: Collection[CompanyInfo]) -> Sequence[Question]:
    if not (ids := {company.id for company in companies if company.has_paperwork}):
        return []
    query = select(Question).where(is_one_of(Question.company_id, ids))
    return db.session.scalars(query.order_by(Question.place.nulls_last(), Question.key)).all()


def set_questions(actor: Actor, fields: object) -> list[Question]:
    """Replaces the questions. No answer is lost: one that is left out is only no longer asked."""
    company = to_change(authorize_owner(actor, Lock.EXCLUSIVE).company)
    wanted = QuestionsRequest.read(fields).items
    stored, answered = {each.key: each for each in questions_of(company)}, _answered(company.id)
    _require_distinct(wanted)
    asked = []
    for place, item in enumerate(wanted):
        question = stored.pop(item.key, None) or Question(company_id=company.id, key=item.key)
        if item.key in answered and question.type is not item.type:
            message = gettext("People have answered this, so its type stays. Add a new question")
            raise InvalidInput.at(f"items.{place}.type", message)
        question.label, question.type, question.required = item.label, item.type, item.required
        question.options, question.place = item.options or None, place
        asked.append(question)
    for left_out in stored.values():
        left_out.place, left_out.required = None, False
    has_changed = any(
        q not in db.session or db.session.is_modified(q) for q in [*asked, *stored.values()]
    )
    db.session.add_all(asked)
    for key in stored.keys() - answered:
        db.session.delete(stored[key])
    if has_changed:
        company.has_paperwork = True
        record_about(company, actor.user_id, Cause.QUESTIONS_SET)
    return asked


def _require_distinct(wanted: Sequence[QuestionRequest]) -> None:
    for place, item in enumerate(wanted):
        if any(item.key == earlier.key for earlier in wanted[:place]):
            raise InvalidInput.at(f"items.{place}.key", gettext("Another question has this key"))


def _answered(company_id: UUID) -> set[str]:
    keys = select(func.jsonb_object_keys(Membership.answers)).distinct()
    return set(db.session.scalars(keys.where(Membership.company_id == company_id)))
