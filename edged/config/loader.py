"""Reads a config file, and reports all of its mistakes at once."""

import re
from pathlib import Path

from edged.config.defaults import installed_state_dir
from edged.config.document import Document, Mistake, UnreadableError
from edged.config.schema import Config
from edged.config.validate import validate
from edged.config.values import Context
from edged.errors import ConfigError
from edged.text import printable

MAX_BYTES = 64 * 1024


def load_config(path: Path, *, check_recordings: bool = True) -> Config:
    """Commands that open no camera pass `check_recordings=False`: a journal outlives its replay."""
    return parse_config(read_config_text(path), path, check_recordings=check_recordings)


def parse_config(text: str, path: Path, *, check_recordings: bool = True) -> Config:
    """Relative paths start at `path`, which messages also name."""
    try:
        config = validate(Document(text), Context(path.absolute().parent, check_recordings))
    except UnreadableError as error:
        raise _report(path, error.mistakes) from None
    if "state_dir" not in config.model_fields_set and (folder := installed_state_dir(path)):
        return config.model_copy(update={"state_dir": folder})
    return config


def read_config_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the config file: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path}: is over {MAX_BYTES // 1024} KiB; is it the config file?")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _report(path, [Mistake(line, (), "is not UTF-8 text; save it as UTF-8")]) from None


def _report(path: Path, mistakes: list[Mistake]) -> ConfigError:
    lines = []
    for mistake in sorted(mistakes, key=lambda mistake: mistake.line):
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in mistake.key)
        key = re.sub(r"([:=]).+", r"\1...", key, flags=re.DOTALL)  # As in {password:secret}.
        subject = f"{key.removeprefix('.')}: " if key else ""
        lines.append(printable(f"{path}:{mistake.line}: {subject}{mistake.message}"))
    return ConfigError("\n".join(lines))
