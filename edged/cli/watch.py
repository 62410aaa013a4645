from contextlib import suppress

from edged.cli.arguments import ConfigPath, JsonLines


def watch(config: ConfigPath, as_json: JsonLines = False) -> None:
    """Follow live events until Ctrl-C."""
    import structlog

    from edged.config import load_config
    from edged.events.client import follow
    from edged.events.describe import describe
    from edged.events.messages import to_json
    from edged.logs import configure_logging

    settings = load_config(config, check_recordings=False)
    configure_logging(settings.log_level)
    render = to_json if as_json else describe
    state = None
    with suppress(KeyboardInterrupt):  # The ordinary way to finish.
        events = follow(settings.events.publish, settings.events.replay)
        structlog.get_logger().info("waiting for events", endpoint=settings.events.publish)
        for event in events:
            if event["topic"] == "status":
                if event.get("state") == state:
                    continue
                state = event.get("state")
            print(render(event), flush=True)
