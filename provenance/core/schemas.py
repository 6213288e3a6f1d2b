"""JSON Schema validation that never fetches and never backtracks."""

import json
from functools import lru_cache

import jsonschema_rs

from provenance.core.jsonio import JsonObject


@lru_cache(maxsize=1024)
def _compile(text: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(
        json.loads(text), offline=True, validate_formats=True, pattern_options=jsonschema_rs.RegexOptions()
    )


def validator(schema: JsonObject) -> jsonschema_rs.Validator:
    return _compile(json.dumps(schema))


def check_schema(schema: JsonObject) -> JsonObject:
    """Raises ValueError, worded for the schema's author."""
    try:
        validator(schema)
    except (ValueError, TypeError, jsonschema_rs.ReferencingError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"not a usable JSON Schema (no remote references or look-around): {cause}") from None
    return schema
