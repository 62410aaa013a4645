"""Keeps what is right in a config with mistakes, so that its rules can be checked as well."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Any, get_origin

from pydantic import ValidationError, ValidationInfo, create_model, field_validator

from edged.config.keys import camera_type
from edged.config.section import Conflicts, Key, Section, sections_in
from edged.config.values import Context, any_case

_WRONG = object()


def salvage(candidates: list[type[Section]], keys: object, context: Context) -> object:
    """The section, with a marker in place of each value that is wrong or missing."""
    if not isinstance(keys, dict):
        return _WRONG
    for section in candidates:
        if camera_type(section) in (None, any_case(keys.get("type"))):
            fields = section.model_fields
            given = {name: _WRONG for name, field in fields.items() if field.is_required()}
            given |= {name: value for name, value in keys.items() if name in fields}
            given |= {"type": camera_type(section)} if "type" in fields else {}
            # A plain model validator, unlike a rule, may trip over the marker.
            with suppress(ValidationError, AttributeError, TypeError):
                return _forgiving(section).model_validate(given, context=context)
    return _WRONG


@cache
def _forgiving(section: type[Section]) -> type[Section]:
    def keep(value: Any, validate: Any, info: ValidationInfo) -> object:
        if value is _WRONG:
            return value
        try:
            return validate(value)
        except ValidationError:
            annotation = section.model_fields[str(info.field_name)].annotation
            inner, context = sections_in(annotation), info.context
            assert context
            if get_origin(annotation) is not tuple:
                return salvage(inner, value, context)
            if inner and isinstance(value, list):
                return tuple(salvage(inner, entry, context) for entry in value)
            return _WRONG

    validators: dict[str, Any] = {"_keep": field_validator("*", mode="wrap")(keep)}
    return create_model(section.__name__, __base__=section, __validators__=validators)


def conflicts(value: object, doubtful: Collection[Key], path: Key = ()) -> Conflicts:
    """Every broken rule, except those that read a key that is wrong or `doubtful`."""
    if isinstance(value, tuple):
        for index, entry in enumerate(value):
            yield from conflicts(entry, doubtful, (*path, index))
    elif isinstance(value, Section):
        for name, inner in list(vars(value).items()):
            if inner is _WRONG or (*path, name) in doubtful:
                del vars(value)[name]  # Reading it now ends the rule that needs it.
            else:
                yield from conflicts(inner, doubtful, (*path, name))
        for check in value.rules():
            try:
                yield from (((*path, *key), message) for key, message in check(value))
            except AttributeError:
                if not doubtful:
                    raise
