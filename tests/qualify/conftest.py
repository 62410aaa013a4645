import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def cloth():
    """The folder that holds the sets of real cloth."""
    return Path(os.environ["CLOTH"]).absolute()
