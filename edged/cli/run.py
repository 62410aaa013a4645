from edged.cli.arguments import ConfigPath


def run(config: ConfigPath) -> None:
    """Inspect cloth until the source ends, or until SIGTERM or Ctrl-C."""
    from edged.config import load_config

    settings = load_config(config)

    from edged.daemon.supervisor import supervise

    supervise(settings)
