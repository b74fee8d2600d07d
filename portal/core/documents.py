"""The JSON shapes that cross the portal's edge: requests coming in, documents going out."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasGenerator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel, to_pascal
from pydantic_core import ErrorDetails

from portal.core.errors import Fault, InvalidInput
from portal.core.i18n import N_, gettext
from portal.core.phones import read_phone
from portal.core.text import has_control_characters, one_line

MAX_NAME_LENGTH = 120
_MAX_ECHOED_FIELD_LENGTH = 100


class Document(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True
    )

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class Request(BaseModel):
    """Input to an action, from a JSON body, a form or a command line alike."""

    model_config = ConfigDict(
        alias_generator=AliasGenerator(
            validation_alias=lambda name: AliasChoices(to_camel(name), to_pascal(name))
        ),
        extra="forbid",
        frozen=True,
    )

    @classmethod
    def read(cls, fields: object) -> Self:
        """Raises InvalidInput with every fault, in the reader's language."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InvalidInput(map(_fault, error.errors())) from None

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, fields: object) -> object:
        if not isinstance(fields, dict) or None not in fields.values():
            return fields
        known = {alias(name) for name in cls.model_fields for alias in (to_camel, to_pascal)}
        return {k: v for k, v in fields.items() if v is not None or k not in known}


def printable(text: str) -> str:
    if has_control_characters(text):
        raise ValueError(gettext("Remove the unprintable characters"))
    return text


def _optional_name(text: str | None) -> str | None:
    return printable(one_line(text or "")) or None


def _required_name(text: str) -> str:
    if not (name := _optional_name(text)):
        raise ValueError(gettext("Fill this in"))
    return name


Phone = Annotated[str, AfterValidator(read_phone)]
ExternalId = Annotated[str, Field(max_length=200), AfterValidator(printable)]
Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_required_name)]
OptionalName = Annotated[
    Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None, AfterValidator(_optional_name)
]

_MESSAGES = {
    "missing": N_("Fill this in"),
    "extra_forbidden": N_("Unknown or repeated field"),
    "model_type": N_("Send a JSON object, with Content-Type: application/json"),
    "string_type": N_("Must be a string"),
    "string_unicode": N_("Remove the unprintable characters"),
    "string_too_long": N_("Use at most %(max_length)s characters"),
    "int_type": N_("Must be a whole number"),
    "int_parsing": N_("Must be a whole number"),
    "greater_than_equal": N_("Must be at least %(ge)s"),
    "less_than_equal": N_("Must be at most %(le)s"),
    "uuid_type": N_("Must be a UUID"),
    "uuid_parsing": N_("Must be a UUID"),
    "list_type": N_("Must be a list"),
    "too_short": N_("Must have at least %(min_length)s items"),
    "too_long": N_("Must have at most %(max_length)s items"),
    "enum": N_("Must be one of: %(expected)s"),
    "literal_error": N_("Must be one of: %(expected)s"),
}


def _fault(error: ErrorDetails) -> Fault:
    path = ".".join(str(part)[:1].lower() + str(part)[1:] for part in error["loc"])
    field = path[:_MAX_ECHOED_FIELD_LENGTH] or "body"
    context = error.get("ctx", {})
    if error["type"] == "value_error":
        return Fault(field, str(context["error"]))
    if "expected" in context:  # pydantic joins the last choice in English
        context["expected"] = context["expected"].replace("' or '", "', '")
    message = _MESSAGES.get(error["type"], N_("Not a valid value"))
    return Fault(field, gettext(message, **context))
