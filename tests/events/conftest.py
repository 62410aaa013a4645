import pytest

from edged.config import Events
from edged.events.journal.store import Journal
from tests.support.ports import free_endpoint


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path, "a") as journal:
        yield journal


@pytest.fixture
def settings():
    publish, replay = free_endpoint(), free_endpoint()
    return Events(publish=publish, replay=replay)
