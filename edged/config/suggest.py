"""What an unknown key was meant to be."""

import difflib
import re

from edged.config.keys import KEY_NAMES, all_sections, camera_type
from edged.config.section import Section

_MOST_HOMES = 3


def suggest(name: str, section: type[Section], given: object) -> tuple[str, str | None]:
    """The fix, and the key of this section that was meant, if one was. `given` are its others."""
    known = section.model_fields
    if re.fullmatch(r"[0-9]+", name):
        return "if it follows a comma, write decimals with a point, as in 0.2", None
    if name == "<<":
        return "merges are not read, so write the keys out", None
    first, *rest = re.split(r"[:=]", name)
    if rest and first.strip() in known:
        return "write a colon and a space between the key and its value", first.strip()
    if "." in name and name.partition(".")[0] in known:
        return "write each part as a heading, with the next indented on a line below it", None
    name = re.sub(r"[\s-]+", "_", name)
    if name in KEY_NAMES and name not in known:
        free = [key for key in known if isinstance(given, dict) and key not in given]
        # `user` under mqtt is its `username`, although another section has a `user`.
        if not (near := _nearest(name, free, 0.8)):
            return _elsewhere(name, section), None
    elif not (near := _nearest(name, list(known), 0.6)) or _likeness(name, near) < 0.8:
        other = _nearest(name, sorted(KEY_NAMES - set(known)), 0.85)
        if other and not (near and near.startswith(name)):
            return f"did you mean `{other}`? If so, {_elsewhere(other, section)}", None
    if near:
        return f"did you mean `{near}`?", near
    return f"remove it, or use one of {', '.join(known)}", None


def _likeness(name: str, key: str) -> float:
    return difflib.SequenceMatcher(None, name, key).ratio()


def _nearest(name: str, keys: list[str], cutoff: float) -> str | None:
    """A key's start counts as near, since units get left off: `speed`, `exposure`."""
    longer = [key for key in keys if len(name) > 3 and key.startswith(name)]
    matches = difflib.get_close_matches(name, longer or keys, n=1, cutoff=0 if longer else cutoff)
    return matches[0] if matches else None


def _elsewhere(name: str, section: type[Section]) -> str:
    homes = [(path, home) for path, home in all_sections() if name in home.model_fields]
    types = [kind for _, home in homes if (kind := camera_type(home))]
    if types and camera_type(section):
        return f"it is only for a camera of type {' or '.join(types)}, so remove it"
    if any(not path for path, _ in homes):
        return "it belongs at the top level, so move it there, with no indentation"
    headings = list(dict.fromkeys(f"`{'.'.join(path)}`" for path, _ in homes))
    more = " or another section" if len(headings) > _MOST_HOMES else ""
    return (
        f"it belongs under {' or '.join(headings[:_MOST_HOMES])}{more}, "
        "so move it there or check the indentation"
    )
