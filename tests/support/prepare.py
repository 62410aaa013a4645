"""Installs what the tests need beyond Python packages. Run by `make test`."""

import os
import shutil
import subprocess
from pathlib import Path

from edged.features.store import ensure_models

# Each program, and the Debian package that has it.
PROGRAMS = {
    "mbpoll": "mbpoll",
    "mosquitto": "mosquitto",
    "mosquitto_sub": "mosquitto-clients",
    "npm": "npm",
}
NODE_FOLDER = Path(__file__).parents[2] / ".venv" / "node"


def find_program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


def install_programs():
    if missing := [package for name, package in PROGRAMS.items() if not find_program(name)]:
        apt = [*([] if os.geteuid() == 0 else ["sudo"]), "apt-get", "--quiet=2"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--yes", "--no-install-recommends", *missing], check=True)


def install_opcua_client():
    if not (NODE_FOLDER / "node_modules" / "node-opcua-client").exists():
        command = ["npm", "install", "--silent", "--prefix", NODE_FOLDER, "node-opcua-client@2"]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    install_programs()
    install_opcua_client()
    ensure_models()
