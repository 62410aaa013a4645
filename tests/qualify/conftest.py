import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def cloth():
    """The folder that holds aitex/ and tilda/."""
    return Path(os.environ["CLOTH"]).absolute()
