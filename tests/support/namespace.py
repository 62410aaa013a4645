"""Keeps camera discovery, which broadcasts on every interface, off every real network."""

import functools
import os
import socket
import subprocess
import sys
from pathlib import Path

_ENTERED = "EDGED_TEST_NAMESPACE"
_LOOPBACK_UP = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'


def require_loopback_alone():
    names = [name for _, name in socket.if_nameindex()]
    assert names == ["lo"], f"refusing to look for cameras on {names}"


def in_namespace(*command):
    """The command, made to run in a new network namespace. It fails if none can be made."""
    flags = "-n" if os.geteuid() == 0 else "-rn"
    return ["unshare", flags, "sh", "-c", _LOOPBACK_UP, "sh", *map(str, command)]


def isolated(test):
    """Runs a test in a pytest of its own, in a namespace with loopback alone.

    Fixtures are set up outside the namespace too, so they must not look for cameras.
    """

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        if os.environ.get(_ENTERED):
            require_loopback_alone()
            test(*arguments, **fixtures)
            return
        node = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        pytest = [sys.executable, "-m", "pytest", "-qs", "-p", "no:cacheprovider", node]
        kept = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        done = subprocess.run(
            in_namespace(*pytest),
            cwd=Path(__file__).parents[2],
            env=kept | {_ENTERED: "1"},
            capture_output=True,
            text=True,
            timeout=600,
        )
        print(done.stdout, done.stderr)
        assert done.returncode == 0, "failed in its namespace; see the captured output"
        assert "1 passed" in done.stdout

    return run
