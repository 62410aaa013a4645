"""The replay socket's question and answer."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from edged.events.journal import Page, read_page
from edged.events.messages import Event, to_json

LAST_POSSIBLE_SEQ = 2**63 - 1


class Missing(BaseModel):
    """Events that the daemon can no longer supply."""

    model_config = ConfigDict(frozen=True)

    reason: Literal["retention", "other_journal", "rewound"]
    journal: str
    first_seq: int
    last_seq: int | None
    """None if it is not known how many there were, if any."""

    def __str__(self) -> str:
        span = "on" if self.last_seq is None else f"to {self.last_seq}"
        cause = {
            "retention": "they are past the retention limit",
            "other_journal": "the daemon now has another journal",
            "rewound": "the journal was put back to an older copy, and their numbers will recur",
        }[self.reason]
        return f"Events {self.first_seq} {span} of journal {self.journal} are missing: {cause}."


class Request(BaseModel):
    after: int = Field(strict=True, ge=0, le=LAST_POSSIBLE_SEQ)
    journal: str | None = Field(default=None, max_length=64)
    """The journal that `after` counts in."""


class Reply(BaseModel):
    journal: str | None
    first_seq: int
    last_seq: int
    missing: list[Missing]
    events: list[Event]


def answer(state_dir: Path, request: Request) -> str:
    """A `Reply`, as JSON."""
    after, missing = request.after, []
    page = read_page(state_dir, after, parse=False)
    if page.journal is None:
        return _reply(page, [])
    journal = page.journal
    if request.journal:
        if request.journal != journal:
            missing.append(
                Missing(
                    reason="other_journal",
                    journal=request.journal,
                    first_seq=after + 1,
                    last_seq=None,
                )
            )
            after, page = 0, read_page(state_dir, parse=False)
        elif after > page.last_seq:
            missing.append(
                Missing(
                    reason="rewound",
                    journal=journal,
                    first_seq=page.last_seq + 1,
                    last_seq=after,
                )
            )
    if after + 1 < page.first_seq:
        missing.append(
            Missing(
                reason="retention",
                journal=journal,
                first_seq=after + 1,
                last_seq=page.first_seq - 1,
            )
        )
    return _reply(page, missing)


def _reply(page: Page, missing: list[Missing]) -> str:
    bounds = {"journal": page.journal, "first_seq": page.first_seq, "last_seq": page.last_seq}
    head = to_json(bounds | {"missing": [each.model_dump() for each in missing]})
    return f'{head[:-1]}, "events": [{", ".join(page.texts.values())}]}}'
