"""Installs what the tests need beyond Python packages. Run by `make test`."""

import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

# Each program, and the Debian package that has it.
PROGRAMS = {
    "arv-tool-0.8": "aravis-tools",
    "chromium": "chromium",
    "firefox-esr": "firefox-esr",
    "gcc": "gcc",
    "ip": "iproute2",
    "mbpoll": "mbpoll",
    "mosquitto": "mosquitto",
    "mosquitto_sub": "mosquitto-clients",
    "npm": "npm",
    "pkg-config": "pkg-config",
    "promtool": "prometheus",
    "systemd-analyze": "systemd",
}
LIBRARIES = ["gir1.2-aravis-0.8", "libcairo2-dev", "libfaketime", "libgirepository1.0-dev"]
LIBRARIES += ["postgresql"]
# Debian would start these as system services. The tests start their own.
SERVERS = {"mosquitto", "postgresql", "prometheus"}
_POLICY = Path("/usr/sbin/policy-rc.d")
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
NODE_FOLDER = Path(__file__).parents[2] / ".venv" / "node"


def find_program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


def is_installed(package):
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True).stdout.startswith("installed")


@contextmanager
def no_services_started(names):
    """Neither by the installation, nor at the next boot."""
    if own_policy := not _POLICY.exists():
        refusal = "#!/bin/sh\nexit 101\n"
        subprocess.run(
            [*AS_ROOT, "install", "/dev/stdin", _POLICY], input=refusal, text=True, check=True
        )
    try:
        yield
    finally:
        if own_policy:
            subprocess.run([*AS_ROOT, "rm", _POLICY], check=True)
        for name in names if shutil.which("systemctl") else ():
            subprocess.run([*AS_ROOT, "systemctl", "disable", "--quiet", name])


def install_programs():
    missing = [package for name, package in PROGRAMS.items() if not find_program(name)]
    if shutil.which("dpkg-query"):
        # Debian's own Python comes without its headers.
        has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
        missing += [package for package in LIBRARIES if not is_installed(package)]
        missing += [] if has_headers else ["python3-dev"]
    if missing:
        apt = [*AS_ROOT, "apt-get", "--quiet=2"]
        subprocess.run([*apt, "update"], check=True)
        with no_services_started(SERVERS.intersection(missing)):
            subprocess.run(
                [*apt, "install", "--yes", "--no-install-recommends", *missing], check=True
            )


def install_opcua_client():
    if not (NODE_FOLDER / "node_modules" / "node-opcua-client").exists():
        command = ["npm", "install", "--silent", "--prefix", NODE_FOLDER, "node-opcua-client@2"]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    install_programs()
    if "--debian-only" not in sys.argv:
        from edged.features.store import ensure_models  # Debian's part runs before edged is there.

        install_opcua_client()
        ensure_models()
