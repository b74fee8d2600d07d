"""JSON Schemas of the pydantic models, with each field's meaning and an example."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from portal.api.openapi.fields import meaning_of
from portal.core.documents import Request
from portal.core.events.log import Payload

Json = dict[str, Any]


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def normalize_name(self, name: str) -> str:
        """`PageOf[MemberDocument]` gives `PageOfMemberDocument`."""
        return super().normalize_name(name).replace("_", "")


class Schemas:
    def __init__(self, models: Iterable[type[BaseModel]], location: str) -> None:
        self._references, document = models_json_schema(
            [(model, _mode(model)) for model in models],
            ref_template=f"{location}/{{model}}",
            schema_generator=_WithoutTitles,
        )
        self.by_name: dict[str, Json] = document["$defs"]
        for name, schema in self.by_name.items():
            for field, details in schema.get("properties", {}).items():
                details["description"], example = meaning_of(field, name)
                if example is not None:
                    details["examples"] = [example]

    def reference(self, model: type[BaseModel]) -> Json:
        return self._references[model, _mode(model)]

    def resolve(self, schema: Json) -> Json:
        return self.by_name[name_in(schema)] if "$ref" in schema else schema

    def example(self, schema: Json) -> Any:
        if "examples" in schema:
            return schema["examples"][0]
        schema = self.resolve(schema)
        if "enum" in schema:
            return schema["enum"][0]
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return None if {"type": "null"} in choices else self.example(choices[0])
        if schema["type"] == "array":
            return [self.example(schema["items"])]
        return {field: self.example(details) for field, details in schema["properties"].items()}


def name_in(reference: Json) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def event_schema(payload: type[Payload]) -> Json:
    """The event's schema, complete in itself, for a consumer to copy."""
    schemas = Schemas([payload], "#/$defs")
    own = schemas.by_name.pop(payload.__name__)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **own,
        "title": payload.event_type,
        "additionalProperties": False,
        "$defs": schemas.by_name,
    }


def _mode(model: type[BaseModel]) -> JsonSchemaMode:
    return "validation" if issubclass(model, Request) else "serialization"
