import sys

from edged.cli.arguments import ConfigPath, JsonLines
from edged.text import printable


def events(config: ConfigPath, as_json: JsonLines = False) -> None:
    """Print the journal, whether or not the daemon runs."""
    from edged.config import load_config
    from edged.events.describe import describe
    from edged.events.journal import read_events
    from edged.events.messages import to_json

    state_dir = load_config(config, check_recordings=False).state_dir
    render = to_json if as_json else describe
    last = 0
    for event in read_events(state_dir):
        if event["seq"] > last + 1:
            gone = f"Events {last + 1} to {event['seq'] - 1} are past the retention limit."
            print(gone, file=sys.stderr)
        print(render(event))
        last = event["seq"]
    if not last:
        print(printable(f"No events yet in {state_dir}"), file=sys.stderr)
