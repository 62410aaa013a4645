import sys

from edged.cli.arguments import ConfigPath, JsonLines
from edged.text import printable


def events(config: ConfigPath, as_json: JsonLines = False) -> None:
    """Print the journal, whether or not the daemon runs."""
    from edged.config import load_config
    from edged.events.describe import describe
    from edged.events.journal import read_pages

    state_dir = load_config(config, check_recordings=False).state_dir
    last = 0
    for page in read_pages(state_dir, parse=not as_json):
        if (first := min(page.texts)) > last + 1:
            gone = f"Events {last + 1} to {first - 1} are past the retention limit."
            print(gone, file=sys.stderr)
        print("\n".join(page.texts.values() if as_json else map(describe, page.events)))
        last = max(page.texts)
    if not last:
        print(printable(f"No events yet in {state_dir}"), file=sys.stderr)
