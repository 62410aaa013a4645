"""Finds the texts to translate, and renews each catalogue: `python -m edged.locale.update`."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import write_po

from edged.locale import FOLDER, LANGUAGES, catalogue, sentences

_PACKAGE = FOLDER.parent
# Every phrase in these reaches a screen. Names after a colon limit it to those definitions.
_SPOKEN = (
    "cloth/checks.py",
    "cloth/feed.py:LOST,BACKWARDS",
    "daemon/grabber.py:BEHIND",
    "daemon/judge/articles.py",
    "daemon/judge/commands.py",
    "daemon/judge/examples.py",
    "daemon/judge/grading.py:_revision_event",
    "daemon/judge/inspection.py",
    "daemon/judge/look_back.py:LookBack",
    "daemon/judge/styles.py:StyleSaver",
    "daemon/judge/tuner.py",
    "events/describe.py:gap_notes",
    "events/messages.py:DOWNTIME",
    "mill/loom.py",
    "mill/messages.py:parse",
    "mill/queries.py:roll_report",
    "mill/server.py:_Routes",
    "panel/routes.py",
    "quality/alarms.py",
    "quality/gauge.py",
    "quality/rolls.py",
    "quality/stops.py",
    "report/archive.py:Archive",
    "report/grade.py",
    "report/records.py:_refuse_long_backlog",
    "report/render.py:MEASURES,standing,cloth_summary,defect_count,downtime,gap_reason",
    "report/shifts.py:_COLUMNS,_LABELS",
    "web/access.py:Accounts",
    "web/server.py:Turns",
)
_NOT_SPOKEN = re.compile(
    r"SELECT|WHERE|INSERT|UPDATE|DELETE|ORDER|json_|\?$| \| None|topic =|filename="
)
_HEADER = "# Made by a language model. A native speaker should check it."


def english_texts() -> dict[str, str]:
    """Each text, with the file in which it is first found."""
    found: dict[str, str] = {}
    for path in sorted(_PACKAGE.rglob("*")):
        if method := {".js": "javascript", ".html": "jinja2.ext:babel_extract"}.get(path.suffix):
            options = {"parse_template_string": "true"}
            for _, text, *_ in extract_from_file(method, path, {"t": None, "_": None}, (), options):
                found.setdefault(str(text), str(path.relative_to(_PACKAGE)))
    for source in _SPOKEN:
        file, _, names = source.partition(":")
        for text in _phrases(_PACKAGE / file, names):
            found.setdefault(text, file)
    return found


def _phrases(path: Path, names: str) -> Iterator[str]:
    for node in ast.parse(path.read_text()).body:
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", node)
        if not names or getattr(target, "id", getattr(target, "name", "")) in names.split(","):
            for text in _strings(node):
                if not _NOT_SPOKEN.search(text):
                    yield from filter(_is_a_phrase, map(_numbered, sentences(text)))


def _is_a_phrase(text: str) -> bool:
    """Codes are single words in lower case."""
    return (" " in text or text.istitle()) and bool(re.search("[A-Za-z]{3}", text))


def _strings(node: ast.AST) -> Iterator[str]:
    """With {} for each value. Docstrings and log lines are left out."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(str(it.value) if isinstance(it, ast.Constant) else "{}" for it in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not _is_unspoken(node):
        for child in ast.iter_child_nodes(node):
            yield from _strings(child)


def _is_unspoken(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).startswith(("log.", "structlog.", "Worker", "TypeVar"))
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _numbered(text: str) -> str:
    first, *rest = re.sub(r"^\{\} (?=[A-Z])", "", text).split("{}")  # That is a whole sentence.
    return first + "".join(f"{{{number}}}{part}" for number, part in enumerate(rest))


def update() -> None:
    texts = english_texts()
    for language in LANGUAGES.keys() - {"en"}:
        path = FOLDER / f"{language}.po"
        known = catalogue(language) if path.exists() else {}
        renewed = Catalog(language, header_comment=_HEADER, project="edged", fuzzy=False)
        for text, file in texts.items():
            renewed.add(text, known.get(text, ""), [(file, 0)])
        with path.open("wb") as written:
            write_po(written, renewed, width=0, include_lineno=False)


if __name__ == "__main__":
    update()
