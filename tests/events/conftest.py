import pytest

from edged.config import Events
from edged.events.journal import Journal
from tests.events.helpers import free_endpoints


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path, "a") as journal:
        yield journal


@pytest.fixture
def settings():
    publish, replay = free_endpoints()
    return Events(publish=publish, replay=replay)
