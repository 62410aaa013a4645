"""Opens the loom's journal and account, whatever state a power cut or a bad disk left them in."""

from contextlib import suppress

from pydantic import ValidationError

from edged.config import Config
from edged.events import pictures
from edged.events.database import DamagedError
from edged.events.journal import Journal
from edged.events.salvage import salvage_checkpoint, set_aside
from edged.quality.account import Account


def open_records(config: Config) -> tuple[Journal, Account]:
    journal = None
    try:
        journal = Journal(config.state_dir, config.loom)
        journal.last_seq()
        return journal, Account.model_validate(journal.checkpoint() or {})
    except (DamagedError, ValidationError):
        if journal:
            journal.close()
    account = None
    with suppress(ValidationError):
        account = Account.model_validate(salvage_checkpoint(config.state_dir))
    # Without the account, defects count from 1 again, and would show the old ones' pictures.
    folder = set_aside(config.state_dir, *([] if account else [pictures.FOLDER]))
    journal = Journal(config.state_dir, config.loom)
    journal.replaced = folder
    return journal, account or Account()
