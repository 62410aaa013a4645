"""Mistakes in the typing of a line, which YAML itself would misread or explain badly."""

import re

import yaml

from edged.config.keys import KEY_NAMES

_SLIPS = (
    (
        re.compile(r"(?P<start> *)-(?P<key>\w+)(?=:)"),
        r"\g<start>- \g<key>",
        "needs a space after the dash",
    ),
    (
        re.compile(r"(?P<start> *(?:- +)?)(?P<key>\w+):(?=\S)"),
        r"\g<start>\g<key>: ",
        "needs a space after the colon",
    ),
    (
        re.compile(r"(?P<start> *)(?P<key>\w+) *[=;\uff1a] *"),
        r"\g<start>\g<key>: ",
        "needs a colon and a space after it, as in `key: value`",
    ),
)


def mend(line: str) -> tuple[str, list[tuple[str, str]]]:
    """The line as it was meant, so that the rest can be checked, and each slip's key and fix."""
    found = []
    for pattern, meant, message in _SLIPS:
        if (match := pattern.match(line)) and match["key"].lower() in KEY_NAMES:
            line = match.expand(meant) + line[match.end() :]
            found.append((match["key"].lower(), message))
    return line, found


def odd_start(line: str) -> str | None:
    """How deep a tab is meant to be depends on the editor, so it is not guessed."""
    content = line.lstrip()
    if content.startswith("```"):
        return "is the ``` that surrounds an example in a manual; remove the line"
    odd = line[: len(line) - len(content)].strip(" ")
    if not odd or not content or content.startswith("#"):
        return None
    name = "a tab" if "\t" in odd else f"the character U+{ord(odd[0]):04X}"
    return f"is indented with {name}; use ordinary spaces"


def key_on(line: str) -> tuple[str, ...]:
    match = re.match(r"[\s-]*(\w+):", line)
    return (match[1].lower(),) if match and match[1].lower() in KEY_NAMES else ()


def syntax_mistake(error: yaml.MarkedYAMLError) -> tuple[int, str]:
    """The line and the message."""
    context, problem = error.context or "", error.problem or ""
    # An unfinished key, quote or bracket is only noticed lines after it began.
    began_earlier = any(word in context for word in ("simple key", "quoted", "flow"))
    mark = (began_earlier and error.context_mark) or error.problem_mark
    if "single document" in context:
        fix = "remove the second `---`"
    elif "double-quoted" in context:
        fix = "use single quotes around backslashes"
    elif began_earlier and "simple key" not in context:
        fix = "close the quote or bracket"
    elif re.search("alias|anchor|tag|any token|block scalar", context + problem):
        # PyYAML would quote the value, which may be a password.
        problem, fix = "a value starts with punctuation", "put the value in single quotes"
    else:
        fix = (
            "check the indentation and the space after each colon, here and on the line above, "
            "and put text with punctuation in quotes"
        )
    return mark.line + 1 if mark else 1, f"is not valid YAML ({problem}); {fix}"
