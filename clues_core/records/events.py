"""What people decided about a run, and whether it still holds."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from clues_core.records.base import Record, now
from clues_core.records.models import Replay
from clues_core.records.results import Table
from clues_core.records.runs import DataVersion, Status

EventKind = Literal[
    "created",
    "claimed",
    "released",
    "endorsed",  # an approval that waits for a second person
    "approved",
    "rejected",
    "returned",
    "replied",
    "withdrawn",
    "superseded",
    "verified",
    "stale",
]
OBJECTIONS: tuple[EventKind, ...] = ("rejected", "returned", "replied", "withdrawn")  # each needs a note


class Cause(Record):
    """One thing that is no longer as it was. It holds no value of a result, so it needs no masking."""

    code: Literal["trail", "package", "data", "vocabulary", "concepts", "query", "result"]
    message: str


class Fixed(Record):
    """What an approval vouches for, beside its SQL and interpretation."""

    concept_ids: tuple[int, ...]
    result: str  # a salted hash, since a plain one of a small count is found by trying
    data: DataVersion
    model: dict[str, str | float | None] | None = None  # its settings


class Event(Record):
    """One step in a run's history. Events are only ever added."""

    seq: int = 0  # from 1 within the run; this and the two hashes are set when it is saved
    run_id: str
    kind: EventKind
    actor: str
    self_declared: bool | None = None  # None where the program acted, not a person
    at: datetime = Field(default_factory=now)
    note: str = ""
    sample: str = ""  # this and the next three say what an approval fixed
    sql: str = ""
    interpretation: str = ""
    fixed: Fixed | None = None
    child: str = ""  # the run that superseded this one
    causes: tuple[Cause, ...] = ()
    stamp: str = ""  # of data on which the approved result was found to hold
    previous: str = ""  # the hash of the event before, or for the first, of the run
    hash: str = ""


class Approval(Record):
    run_id: str
    question: str
    reviewer: str
    at: datetime
    note: str
    sample: str
    sql: str
    interpretation: str
    replay: Replay | None = None
    self_declared: bool = True
    fixed: Fixed | None = None


class Standing(Record):
    """Where a run's events have left it."""

    status: Status
    approval: Approval | None = None  # also a stale one, but not one that was withdrawn
    decision: Event | None = None  # the latest step that a person took, claims aside
    claimed_by: str | None = None
    superseded_by: str | None = None
    causes: tuple[Cause, ...] = ()  # what the last check found
    faults: tuple[str, ...] = ()  # where the audit trail was altered

    @property
    def last_step(self) -> EventKind | None:
        return self.decision.kind if self.decision else None

    @property
    def returned(self) -> bool:
        return self.last_step == "returned"

    @property
    def is_open(self) -> bool:
        """Whether it can be approved, rejected or returned."""
        return not (self.approval or self.superseded_by or self.faults or self.last_step in ("rejected", "returned"))


class Verification(Record):
    """What a rerun found."""

    run_id: str
    samples: tuple[str, ...]  # those that were rerun
    causes: tuple[Cause, ...]
    unchecked: tuple[str, ...] = ()
    result: Table | None = None  # of the first of them, as it is now, and masked

    @property
    def changed(self) -> bool:
        return bool(self.causes)
