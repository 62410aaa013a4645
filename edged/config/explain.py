"""Turns pydantic's errors into what is wrong and how to fix it."""

import difflib
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from edged.config.document import Document, Key, Mistake
from edged.config.schema import Config
from edged.config.section import Section
from edged.config.values import decimal_comma_fix

_BOUNDS = {"gt": "above", "ge": "of at least", "lt": "below", "le": "of at most"}


def explain(failure: ValidationError, document: Document) -> Iterator[Mistake]:
    for error in failure.errors():
        if error["type"] == "default_factory_not_called":  # Only a consequence of another error.
            continue
        key, section = _locate(error["loc"])
        if error["type"].startswith("union_tag"):
            key = (*key, "type")
        yield Mistake(document.line(key), key, _message(error, key, section))


def _sections_in(annotation: Any) -> list[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return [annotation]
    return [section for part in get_args(annotation) for section in _sections_in(part)]


def _locate(location: Key) -> tuple[Key, type[Section]]:
    """The key as the file has it, without pydantic's union tags, and the section it is in."""
    key: list[str | int] = []
    section: type[Section] = Config
    candidates = [section]
    for part in location:
        if isinstance(part, int):
            key.append(part)
        elif len(candidates) > 1:
            candidates = [one for one in candidates if one.model_fields["type"].default == part]
        else:
            key.append(part)
            section = candidates[0]
            field = section.model_fields.get(part)
            candidates = _sections_in(field.annotation) if field else []
    return tuple(key), section


def _message(error: ErrorDetails, key: Key, section: type[Section]) -> str:
    value, context = error["input"], error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            return f"is not a known key; {_unknown_key_fix(str(key[-1]), section)}"
        case "missing":
            return f"is missing; add it: {section.model_fields[str(key[-1])].description}"
        case "union_tag_not_found":
            return "is missing; add the kind of camera, such as `type: replay`"
        case "union_tag_invalid":
            return f"{context['tag']!r} is not known; use one of {context['expected_tags']}"
        case "value_error":
            return str(context["error"])
        case _ if value is None:
            return "has no value; give it one, or remove the line"
        case "tuple_type":
            return "must be a list; start each entry with `- `"
        case "model_type" | "model_attributes_type" | "dict_type":
            return "must hold `key: value` lines, with a space after each colon"
        case _ if isinstance(value, dict | list):
            return "needs one value, not a list or more keys; check the indentation and brackets"
        case "literal_error":
            return f"{value!r} is not a choice; use {context['expected']}"
        case "float_parsing" | "finite_number":
            fix = decimal_comma_fix(value) or "write a finite number with no unit, such as 0.2"
            return f"{value!r} is not a number; {fix}"
        case "int_parsing" | "int_parsing_size":
            return f"{value!r} is not a whole number; write digits only"
        case "greater_than" | "greater_than_equal" | "less_than" | "less_than_equal":
            [(bound, limit)] = context.items()
            return f"{value} is out of range; use a number {_BOUNDS[bound]} {limit:.10g}"
        case "string_too_long":
            return f"is too long; use at most {context['max_length']} characters"
    return error["msg"]


def _unknown_key_fix(name: str, section: type[Section]) -> str:
    for heading, field in Config.model_fields.items():
        homes = _sections_in(field.annotation)
        if section not in homes and any(name in home.model_fields for home in homes):
            return f"it belongs under `{heading}`, so check the indentation"
    if name in Config.model_fields:
        return "it belongs at the top level, so remove its indentation"
    known = section.model_fields
    if nearest := difflib.get_close_matches(name, known, n=1):
        return f"did you mean `{nearest[0]}`?"
    return f"remove it, or use one of {', '.join(known)}"
