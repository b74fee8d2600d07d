"""The JSON shapes that cross the portal's edge: requests coming in, documents going out."""

import re
from functools import cache
from itertools import islice
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasGenerator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel, to_pascal, to_snake
from pydantic_core import ErrorDetails, PydanticKnownError

from portal.core.errors import MAX_FAULTS, Fault, InvalidInput
from portal.core.i18n import N_, gettext
from portal.core.phones import read_phone
from portal.core.text import has_control_characters, one_line

MAX_NAME_LENGTH = 120
MAX_TEXT_LENGTH = 500
MAX_LIST_LENGTH = 1000
MAX_METADATA_PAIRS, MAX_METADATA_BYTES = 20, 4096
_MAX_ECHOED_FIELD_LENGTH = 100


class Document(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,  # a process uses few of them
    )

    @classmethod
    def taken_from(cls, source: object, **given: object) -> Self:
        """Builds a document from the given fields and, for the rest, the source's attributes."""
        return cls(**given, **{n: getattr(source, n) for n in cls.model_fields if n not in given})

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def _aliases(name: str) -> tuple[str, str]:
    name = name.removesuffix("_")  # `from_` is `from`
    return to_camel(name), to_pascal(name)


class Request(BaseModel):
    """Input to an action, from a JSON body, a form or a command line alike."""

    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=lambda name: AliasChoices(*_aliases(name))),
        extra="forbid",
        frozen=True,
        defer_build=True,
    )

    clearable: ClassVar[frozenset[str]] = frozenset()  # where a null is a value, as in a PATCH

    @property
    def given(self) -> dict[str, Any]:
        """The fields that the caller sent."""
        return {name: value for name, value in self if name in self.model_fields_set}

    @classmethod
    def read(cls, fields: object) -> Self:
        """Validates the fields, or raises InvalidInput with the faults in the reader's language."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            found = error.errors(include_url=False, include_input=False)
            raise InvalidInput(map(_fault, found)) from None

    @model_validator(mode="before")
    @classmethod
    def _worth_reading(cls, fields: object) -> object:
        """Drops nulls, which count as absent, and more unknown fields than can be listed."""
        if not isinstance(fields, dict):
            return fields
        known = spellings(cls)
        if None not in fields.values() and not fields.keys() - known:
            return fields
        unknown = islice((key for key in fields if key not in known), MAX_FAULTS)
        sent = (key for key in known if key in fields)
        given = (key for key in sent if fields[key] is not None or to_snake(key) in cls.clearable)
        return {key: fields[key] for key in (*given, *unknown)}

    @field_validator("*", mode="before")
    @classmethod
    def _no_endless_list(cls, value: object, info: ValidationInfo) -> object:
        """Refuses an overlong list whole. Pydantic stops early only at a field's own limit."""
        if isinstance(value, list) and len(value) > MAX_LIST_LENGTH:
            rules = cls.model_fields[str(info.field_name)].metadata
            if not any(hasattr(rule, "max_length") for rule in rules):
                sizes = {"max_length": MAX_LIST_LENGTH, "actual_length": len(value)}
                raise PydanticKnownError("too_long", {"field_type": "List", **sizes})
        return value


@cache
def spellings(request: type[Request]) -> tuple[str, ...]:
    return tuple(alias for name in request.model_fields for alias in _aliases(name))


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


def at_most(length: int, text: str) -> str:
    if len(text) > length:
        raise ValueError(gettext("Use at most %(max_length)s characters", max_length=length))
    return text


def _paragraphs(written: str | None) -> str | None:
    lines = (printable(one_line(line)) for line in (written or "").splitlines())
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    return at_most(MAX_TEXT_LENGTH, text) or None  # only now, as a form doubles each line break


def _few_pairs(pairs: object) -> object:
    """Checks metadata as one field, so that its faults do not quote the caller's keys."""
    if not isinstance(pairs, dict) or not all(isinstance(v, str) for v in pairs.values()):
        raise ValueError(gettext("Must be an object whose values are strings"))
    text = "".join(f"{key}{value}" for key, value in pairs.items())
    if len(pairs) > MAX_METADATA_PAIRS or len(text.encode(errors="replace")) > MAX_METADATA_BYTES:
        raise ValueError(gettext("Use at most 20 pairs, and 4 KB in all"))
    printable(re.sub(r"[\t\r\n]", "", text))
    return pairs


def read_email(written: str | None) -> str | None:
    """In lower case, as mail servers compare them, and without the `mailto:` of a copied link."""
    from email_validator import EmailNotValidError, validate_email  # slow to import

    if not (address := one_line(written or "").removeprefix("mailto:")):
        return None
    try:
        return validate_email(address, check_deliverability=False).normalized.lower()
    except EmailNotValidError:
        raise ValueError(gettext("Write one e-mail address, such as anna@example.com")) from None


Phone = Annotated[str, AfterValidator(read_phone)]
Email = Annotated[Annotated[str, Field(max_length=254)] | None, AfterValidator(read_email)]
Paragraphs = Annotated[
    Annotated[str, Field(max_length=20 * MAX_TEXT_LENGTH)] | None, AfterValidator(_paragraphs)
]
Metadata = Annotated[
    Annotated[dict[str, str], Field(max_length=MAX_METADATA_PAIRS), BeforeValidator(_few_pairs)]
    | None,
    AfterValidator(lambda pairs: pairs or None),
]
VersionRead = Annotated[int, Field(ge=0, lt=2**53, strict=True)]
ExternalId = Annotated[str, Field(max_length=200), AfterValidator(printable)]
Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_required_name)]
OptionalName = Annotated[
    Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None, AfterValidator(_optional_name)
]
Sentence = Annotated[str, Field(max_length=300), AfterValidator(_required_name)]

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
    "bool_type": N_("Must be true or false"),
    "timezone_aware": N_("Must be a time such as 2027-01-15T09:30:00Z"),
    "datetime_type": N_("Must be a time such as 2027-01-15T09:30:00Z"),
    "datetime_from_date_parsing": N_("Must be a time such as 2027-01-15T09:30:00Z"),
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
