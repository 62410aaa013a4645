"""Generates the reference page and the editor schema: python -m edged.config.reference"""

import json
from collections.abc import Iterator
from pathlib import Path

from edged.config.editor import Schema, editor_schema
from edged.config.keys import all_sections, camera_type
from edged.config.reload import NEEDS_RESTART
from edged.config.section import Section, sections_in

_INTRODUCTION = """\
# Config reference

Every key of the [config file](configuration.md). `python -m edged.config.reference` generates
this page and the [editor schema](../config/edged.schema.json), so edit neither.

The last column says what a change takes: a reload (SIGHUP or `systemctl reload`), or a restart.
"""
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "to"}
_TEXTS = {"path": "path", "password": "text; secrets are never shown"}


def generated_files() -> dict[str, str]:
    """By their paths in the project."""
    return {
        "docs/reference.md": "\n".join([_INTRODUCTION, *_tables()]),
        "config/edged.schema.json": json.dumps(editor_schema(), indent=1) + "\n",
    }


def _tables() -> Iterator[str]:
    for path, section in all_sections():
        yield f"## {_title(path, section)}\n"
        yield "| Key | Value | Default | Meaning | Change |\n| --- | --- | --- | --- | --- |"
        keys = section.model_json_schema()["properties"]
        for name in sorted(keys, key=lambda name: name != "type"):
            key, field = keys[name], section.model_fields[name]
            value, default = _value(key), _default(key)
            if field.is_required() or name == "type":
                default = "required"
            if inner := sections_in(field.annotation):
                anchor = _anchor(_title((*path, name), inner[0]))
                value = f"[{'list' if 'items' in key else 'section'}](#{anchor})"
                default = {"not set": "off", "see meaning": ""}.get(default, default)
            cells = f"`{name}`", value, default, key["description"], _change((*path, name))
            yield f"| {' | '.join(cells)} |"
        yield ""


def _title(path: tuple[str, ...], section: type[Section]) -> str:
    kind = camera_type(section)
    return (".".join(path) or "Top level") + (f" of type {kind}" if kind else "")


def _anchor(title: str) -> str:
    return title.replace(".", "").replace(" ", "-")


def _change(path: tuple[str, ...]) -> str:
    key = f"{'.'.join(path)}."
    if any(key.startswith(f"{prefix}.") for prefix in NEEDS_RESTART):
        return "restart"
    return "by key" if any(prefix.startswith(key) for prefix in NEEDS_RESTART) else "reload"


def _value(key: Schema) -> str:
    if "anyOf" in key:
        forms = [_value(form) for form in key["anyOf"] if form.get("type") != "null"]
        return ", or ".join([*forms, *(["`off`"] if "off" in key else [])])
    if "enum" in key or "const" in key:
        return ", ".join(f"`{word}`" for word in key.get("enum") or [key["const"]])
    match key.get("type"):
        case "integer" | "number" as kind:
            bounds = [f"{word} {key[name]:.15g}" for name, word in _BOUNDS.items() if name in key]
            below = [f"to below {key['exclusiveMaximum']}"] if "exclusiveMaximum" in key else []
            return " ".join(["whole number" if kind == "integer" else "number", *bounds, *below])
        case "boolean":
            return "`true`, `false`"
        case "array":
            most = f" of up to {key['maxItems']}" if "maxItems" in key else ""
            return f"list{most}, each {_value(key['items'])}"
    most = f", up to {key['maxLength']} characters" if "maxLength" in key else ""
    return _TEXTS.get(key.get("format", ""), "text") + most


def _default(key: Schema) -> str:
    """pydantic leaves out the defaults that depend on the machine; descriptions give those."""
    if "default" not in key:
        return "see meaning"
    value = key["default"]
    if value is None or value == []:
        return "not set"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    for name, text in generated_files().items():
        Path(name).write_text(text, encoding="utf-8")
        print(f"wrote {name}")
