from collections.abc import Iterator

from edged.cli.arguments import ConfigPath
from edged.text import printable


def check(config: ConfigPath) -> None:
    """Validate a config file without touching hardware."""
    from edged.config import load_config

    settings = load_config(config)
    print(printable(f"{config} is valid"))
    # Showing what was understood catches the mistakes that no schema can.
    for line in _lines(settings.model_dump(mode="json"), "  "):
        print(printable(line))


def _lines(section: dict[str, object], indent: str) -> Iterator[str]:
    for key, value in section.items():
        entries = {f"{key}[{n}]": one for n, one in enumerate(value)} if type(value) is list else {}
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _lines(value, indent + "  ")
        elif any(isinstance(entry, dict) for entry in entries.values()):
            yield from _lines(entries, indent)
        else:
            yield f"{indent}{key}: {_shown(value)}"


def _shown(value: object) -> str:
    if value is None or value == []:
        return "not set"
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)
