from edged.cli.arguments import ConfigPath
from edged.text import printable


def check(config: ConfigPath) -> None:
    """Validate a config file without touching hardware."""
    from edged.config import load_config

    settings = load_config(config)
    print(printable(f"{config} is valid"))
    # Showing what was understood catches the mistakes that no schema can.
    for key, value in settings.model_dump(mode="json").items():
        for section in value if isinstance(value, list) else [value]:
            print(printable(f"  {key}: {_summary(section)}"))


def _summary(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_summary(item)}" for key, item in value.items())
    return "not set" if value is None else str(value)
