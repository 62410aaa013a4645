"""Starts the daemon on the best config that there is."""

import signal
from pathlib import Path

from edged.daemon.config_file import ConfigFile
from edged.errors import ConfigError, NotStartedError


def run_file(path: Path) -> None:
    # Until the supervisor takes it over, a reload must not end the process.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    file = ConfigFile(path)
    try:
        config = file.read()
        # Only now, so that a mistake is reported without waiting for the libraries.
        from edged.daemon.supervisor import supervise

        supervise(config, file=file)
    except (ConfigError, NotStartedError) as error:
        if (copy := file.last_good()) is None:
            raise
        from edged.daemon.supervisor import supervise

        supervise(copy, file=file, alarms={"config_error": str(error)})
