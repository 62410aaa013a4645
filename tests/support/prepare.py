"""Installs what the tests need beyond Python packages. Run by `make test`."""

from edged.features.store import ensure_models

if __name__ == "__main__":
    ensure_models()
