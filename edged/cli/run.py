from edged.cli.arguments import ConfigPath


def run(config: ConfigPath) -> None:
    """Inspect cloth until the source ends, or until SIGTERM or Ctrl-C. SIGHUP reloads CONFIG."""
    from edged.daemon.start import run_file

    run_file(config)
