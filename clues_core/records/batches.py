"""A list of questions, and how far the work on it has come."""

from datetime import datetime
from typing import Any, Literal

from clues_core.records.base import Record
from clues_core.records.runs import Status
from clues_core.records.scores import Regime

BatchState = Literal["running", "stopped", "done"]


class Question(Record):
    row: int  # in the file, from 1
    text: str


class QuestionList(Record):
    """What was read from a file. The notes say what was left out."""

    name: str
    questions: tuple[Question, ...]
    notes: tuple[str, ...] = ()


class BatchItem(Record):
    """One question. It waits until it has a status or is declined."""

    row: int
    question: str
    run_id: str
    regime: Regime | None = None
    status: Status | None = None
    declined: str | None = None  # the reason
    superseded_by: str | None = None
    returned: bool = False

    @property
    def waiting(self) -> bool:
        return self.status is None and self.declined is None


class BatchSummary(Record):
    id: str
    created: datetime
    name: str
    state: BatchState
    message: str = ""  # why it stopped
    done: int
    total: int


class Batch(BatchSummary):
    asker: str = ""
    setup: str  # a digest of the data and the settings that its runs share
    notes: tuple[str, ...] = ()
    items: tuple[BatchItem, ...]

    @property
    def runs(self) -> list[BatchItem]:
        return [item for item in self.items if item.status]

    @property
    def declined(self) -> list[BatchItem]:
        return [item for item in self.items if item.declined and not item.status]

    def to_json(self) -> dict[str, Any]:
        """The batch as the command prints it."""
        return {
            "id": self.id,
            "runs": [
                {"id": item.run_id, **item.model_dump(include={"question", "regime", "status", "row"})}
                for item in self.runs
            ],
            "declined": [
                {"question": item.question, "reason": item.declined, "row": item.row} for item in self.declined
            ],
            "notes": list(self.notes),
        }
