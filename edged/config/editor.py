"""The JSON Schema for editors. It is pydantic's, widened to every form that the loader reads."""

import re
from collections.abc import Iterable
from typing import Any

from edged.config.schema import MOST_CAMERAS, Config
from edged.config.values import OFF_WORDS, ON_WORDS

Schema = dict[str, Any]

_NUMBER = {
    "integer": r"^[-+]?[0-9_]+(\.0*)?$",
    "number": r"^[-+]?([0-9_]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$",
}
_BOOLEANS = (*ON_WORDS, *OFF_WORDS, "t", "f", "y", "n", "1", "0")
_BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")


def editor_schema() -> Schema:
    schema = Config.model_json_schema(ref_template="#/definitions/{model}")
    sections = schema["$defs"]
    schema["properties"]["cameras"] |= {"minItems": 1, "maxItems": MOST_CAMERAS}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "The config of one loom for edged",
        **_section(schema, "#", sections),
        "definitions": {
            name: _section(section, f"#/definitions/{name}", sections)
            for name, section in sections.items()
        },
    }


def _section(section: Schema, address: str, sections: Schema) -> Schema:
    keys = section["properties"]
    required = [*section.get("required", ()), *(["type"] if "type" in keys else ())]
    return {
        "type": "object" if required else ["object", "null"],
        "properties": {
            name: {note: key[note] for note in ("description", "default") if note in key}
            | _value(key, sections)
            for name, key in keys.items()
        },
        "patternProperties": {
            f"^(?!{name}$){_any_case(name)}$": {"$ref": f"{address}/properties/{name}"}
            for name in keys
        },
        "additionalProperties": False,
    } | ({"allOf": [_present(name) for name in required]} if required else {})


def _present(name: str) -> Schema:
    in_another_case = {"not": {"propertyNames": {"not": _words([name])}}}
    return {"anyOf": [{"required": [name]}, in_another_case]}


def _value(key: Schema, sections: Schema) -> Schema:
    forms = _forms(key, sections)
    return forms[0] if len(forms) == 1 and "$ref" not in forms[0] else {"anyOf": forms}


def _forms(key: Schema, sections: Schema) -> list[Schema]:
    if choices := key.get("anyOf") or key.get("oneOf"):
        forms = [form for choice in choices for form in _forms(choice, sections)]
        section = choices[0].get("$ref", "").rpartition("/")[2] if "anyOf" in key else None
        if section and "required" not in sections[section]:
            forms += [{"const": True}, _words(ON_WORDS)]
        return forms + ([{"const": False}, _words(OFF_WORDS)] if section or "off" in key else [])
    if "$ref" in key:
        return [{"$ref": key["$ref"]}]
    if words := key.get("enum") or ([key["const"]] if "const" in key else None):
        return [{"enum": words}, _words(words)]
    match key["type"]:
        case "integer" | "number" as kind:
            bounds = {bound: key[bound] for bound in _BOUNDS if bound in key}
            return [{"type": [kind, "string"], "pattern": _NUMBER[kind], **bounds}]
        case "boolean":
            return [{"type": "boolean"}, {"enum": [0, 1]}, _words(_BOOLEANS)]
        case "string":  # An editor takes `serial: 4012` for a number.
            length = {"maxLength": key["maxLength"]} if "maxLength" in key else {}
            return [{"type": ["string", "number", "boolean"], **length}]
        case "array":
            counts: Schema = {name: key[name] for name in ("minItems", "maxItems") if name in key}
            kinds = ["array", "null"] if key.get("default") == [] else "array"
            return [{"type": kinds, "items": _value(key["items"], sections), **counts}]
    return [{"type": key["type"]}]


def _words(words: Iterable[str]) -> Schema:
    return {"type": "string", "pattern": f"^({'|'.join(map(_any_case, words))})$"}


def _any_case(word: str) -> str:
    """JSON Schema's patterns have no flag for this."""
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", word.lower())
