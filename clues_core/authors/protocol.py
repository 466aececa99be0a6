"""All that the workbench and the pipeline know of whoever interprets a question and writes its SQL."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from clues_core.llm.conversation import Memo
from clues_core.llm.pool import Clients
from clues_core.omop.database import Database
from clues_core.records import ConceptSet, Draft, Example, Interpretation, Progress, Run, Sample
from clues_core.settings import Settings
from clues_core.sql.placeholders import Resolve
from clues_core.store import Store

Execute = Callable[[Sample], Sample]  # guards and runs a sample, from any thread
ExecuteIn = Callable[[str, Resolve], Execute]  # for SQL in this dialect, with its concepts bound in this way
Pairs = Mapping[tuple[int, int], float]  # similarities by position, the lower first


@dataclass(frozen=True)
class Means:
    """What an author is given for one piece of work."""

    open_database: Callable[[], Database]
    settings: Settings
    store: Store
    clients: Clients
    progress: Progress = lambda *_: None
    cancel: threading.Event = field(default_factory=threading.Event)
    memo: Memo | None = None  # keeps a model's replies for a resume
    hides: Callable[[Example], bool] | None = None  # the examples that a model must not see

    @cached_property
    def database(self) -> Database:
        """Opened at first use, so that work which needs none goes on during an outage."""
        return self.open_database()


@dataclass(frozen=True)
class Written:
    samples: Sequence[Sequence[Sample]]  # executed, by interpretation
    # A judge's figures for interpretations and for answers. The pipeline compares any pair that it leaves out.
    judged: Callable[[Sequence[Interpretation]], tuple[Pairs, Pairs]] = lambda _: ({}, {})
    finish: Callable[[Run], Run] = lambda run: run  # adds the author's own record and warnings


class Author(Protocol):
    """What an author cannot do, it refuses with the reason."""

    def propose(self, draft: Draft) -> Draft:
        """The draft with the likeliest interpretations of its question."""

    def read(self, text: str) -> Interpretation:
        """A user's own wording as an interpretation."""

    def reword(self, interpretation: Interpretation, text: str) -> Interpretation:
        return self.read(text)

    def decide(self, interpretation: Interpretation, key: str, value: str) -> Interpretation:
        """With one decision made otherwise."""

    def reread(self, interpretation: Interpretation, sets: Sequence[ConceptSet]) -> Interpretation:
        """With any terms that it holds looked up anew, and `sets` standing in for those of their names."""
        return interpretation

    def write(self, draft: Draft, execute_in: ExecuteIn) -> Written:
        """The author executes its samples itself, so that it can draw them at once, or repair one that fails."""

    def differences(self, a: Interpretation, b: Interpretation) -> int | None:
        """How many decisions set two interpretations apart, if that is known."""
