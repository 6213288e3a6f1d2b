"""The policy format as a JSON Schema, for editors."""

import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from provenance.core.policy import Policy


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Only defaults that are written as they are held: a duration, say, is not."""
        if isinstance(schema.get("default"), str | int):
            return super().default_schema(schema)
        return self.generate_inner(schema["schema"])


def schema_text() -> str:
    schema = Policy.model_json_schema(schema_generator=_ForEditors)
    head = {"$schema": _ForEditors.schema_dialect, "title": "Argus policy, format 1"}
    return json.dumps(head | schema | head, indent=2) + "\n"
