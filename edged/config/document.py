"""YAML text to plain dicts, lists and strings, remembering the line of each key."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

MAX_DEPTH = 16
MAX_VALUES = 5_000

Key = tuple[str | int, ...]

# Tabs, and the no-break spaces that come with text pasted from a manual, where a space is meant.
_GAP = re.compile(r"\t|(?<=:)\xa0|\xa0(?=#)")

_STANDARD_TAGS = {
    f"tag:yaml.org,2002:{name}"
    for name in ("map", "seq", "str", "null", "bool", "int", "float", "timestamp", "merge", "value")
}


@dataclass(frozen=True)
class Mistake:
    line: int
    key: Key
    message: str


class UnreadableError(Exception):
    """Mistakes after which the rest of the file cannot be understood."""

    def __init__(self, *mistakes: Mistake) -> None:
        self.mistakes = list(mistakes)


class Document:
    """Keys are in lower case. Scalars stay text, or None if blank, for the schema to type."""

    def __init__(self, text: str) -> None:
        self.mistakes: list[Mistake] = []
        self._lines: dict[Key, int] = {}
        self._values = 0
        root = _compose(text)
        self.data = None if root is None else self._plain(root, ())

    def line(self, key: Key) -> int:
        """The line of `key` or, if it is missing, of the section that should hold it."""
        while key and key not in self._lines:
            key = key[:-1]
        return self._lines.get(key, 1)

    def _plain(self, node: yaml.Node, key: Key) -> object:
        line = self._lines.setdefault(key, node.start_mark.line + 1)
        self._values += 1
        if self._values > MAX_VALUES or len(key) > MAX_DEPTH:
            message = "expands to too many values; remove the aliases (*name) or repeated entries"
            raise UnreadableError(Mistake(line, key[:1], message))
        if node.tag not in _STANDARD_TAGS:
            message = f"the tag {node.tag} is not supported; write the value itself"
            self.mistakes.append(Mistake(line, key, message))
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*key, index)) for index, item in enumerate(node.value)]
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, parent: Key) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for name_node, value_node in node.value:
            line = name_node.start_mark.line + 1
            if not isinstance(name_node, yaml.ScalarNode):
                message = "a key must be a word; put text with brackets in quotes"
                raise UnreadableError(Mistake(line, parent, message))
            name = name_node.value.lower()
            key = (*parent, name)
            if name in mapping:
                message = f"is already set on line {self._lines[key]}; remove one of the two"
                self.mistakes.append(Mistake(line, key, message))
                continue
            self._lines[key] = line
            mapping[name] = self._plain(value_node, key)
        return mapping


class _ShallowLoader(yaml.SafeLoader):
    """PyYAML composes by recursion, with no limit of its own."""

    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self._depth > MAX_DEPTH:
            message = f"is nested over {MAX_DEPTH} deep; check the brackets and indentation"
            raise UnreadableError(Mistake(self.line + 1, (), message))
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def _compose(text: str) -> yaml.Node | None:
    _refuse_odd_indentation(text)
    try:
        root: yaml.Node | None = yaml.compose(_GAP.sub(" ", text), _ShallowLoader)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        message = f"has the control character U+{error.character:04X}; save it as plain UTF-8 text"
        raise UnreadableError(Mistake(line, (), message)) from None
    except yaml.MarkedYAMLError as error:
        raise UnreadableError(_syntax_mistake(error)) from None
    except (ValueError, OverflowError):  # PyYAML's scanner lets a number out of range through.
        message = "has an escape or a directive out of range; use single quotes around backslashes"
        raise UnreadableError(Mistake(1, (), message)) from None
    return root


def _refuse_odd_indentation(text: str) -> None:
    """How deep a tab is meant to be depends on the editor, so it is not guessed."""
    mistakes = []
    for number, line in enumerate(text.split("\n"), start=1):
        content = line.lstrip()
        odd = line[: len(line) - len(content)].strip(" ")
        if odd and content and not content.startswith("#"):
            name = "a tab" if "\t" in odd else f"the character U+{ord(odd[0]):04X}"
            mistakes.append(Mistake(number, (), f"is indented with {name}; use ordinary spaces"))
    if mistakes:
        raise UnreadableError(*mistakes)


def _syntax_mistake(error: yaml.MarkedYAMLError) -> Mistake:
    context = error.context or ""
    # An unfinished key, quote or bracket is only noticed lines after it began.
    began_earlier = any(word in context for word in ("simple key", "quoted", "flow"))
    mark = (began_earlier and error.context_mark) or error.problem_mark
    if "single document" in context:
        fix = "remove the second `---`"
    elif "double-quoted" in context:
        fix = "use single quotes around backslashes"
    elif began_earlier and "simple key" not in context:
        fix = "close the quote or bracket"
    else:
        fix = (
            "check the indentation and the space after each colon, here and on the line above, "
            "and put text with punctuation in quotes"
        )
    line = mark.line + 1 if mark else 1
    return Mistake(line, (), f"is not valid YAML ({error.problem}); {fix}")
