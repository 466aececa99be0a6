"""A question on its way from draft to finished run, and what people decided about it."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Literal

from pydantic import Field

from clues_core.records.authors import TRAITS, AuthorName, Traits
from clues_core.records.base import Record, new_id, now
from clues_core.records.concepts import ConceptSet
from clues_core.records.design import Flaw, Untried
from clues_core.records.interpretations import Interpretation, Notice, Sample
from clues_core.records.models import Call, Meaning, ModelUse, Replay, Round
from clues_core.records.results import Cell
from clues_core.records.scores import Assessment

Status = Literal["answered", "needs-clarification", "needs-review", "approved", "rejected", "stale"]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]
Progress = Callable[[int, int, str], None]  # steps done, steps in all, the step in hand


class Edit(Record):
    """Who changed the SQL of another run's sample by hand."""

    run: str
    sample: str
    editor: str
    self_declared: bool = True
    note: str = ""


class DataVersion(Record):
    """Which data a run saw. It holds no password and no path."""

    name: str
    synthetic: bool = False
    last_date: date | None = None  # what "now" means
    vocabulary: str = ""
    fingerprint: str = ""
    sizes: tuple[tuple[str, Cell], ...] = ()  # rows per table
    stamp: str = ""  # differs once the data was written, even to the same sizes; empty where that is not known

    def same_as(self, other: "DataVersion") -> bool:
        written = self.stamp and other.stamp and self.stamp != other.stamp
        return (self.fingerprint, self.last_date) == (other.fingerprint, other.last_date) and not written


class Draft(Record):
    """A question and its interpretations, while the user may still edit them."""

    id: str = Field(default_factory=new_id)
    question: str
    interpretations: tuple[Interpretation, ...]
    author: AuthorName = "planner"
    dialect: str | None = None  # of SQL written elsewhere
    parent: str | None = None  # the run that this one refines
    samples: int | None = None  # M, where it differs from the setting
    concept_sets: tuple[ConceptSet, ...] = ()  # edits that hold for this run only
    rounds: tuple[Round, ...] = ()  # this and the next two come from a model's disambiguation
    calls: tuple[Call, ...] = ()
    notices: tuple[Notice, ...] = ()
    replay: Replay | None = None
    edit: Edit | None = None
    data: DataVersion | None = None  # on which its terms were looked up
    given: bool = False  # somebody gave or chose its interpretations, so there may be others
    follows: str | None = None  # the run whose question this one follows up
    unread: tuple[str, ...] = ()  # words of the question that the asker agreed to leave out
    described: bool = False  # nobody asked a question, so the first description stands for one
    proposed: int = 0  # how many interpretations came of the rounds, before any edit
    unreadable: bool = False  # by the planner, of a question that went to a model
    meanings: tuple[Meaning, ...] = ()  # a model's, for terms that the vocabulary lacks
    stated: tuple[tuple[str, str], ...] = ()  # in a replay: an interpretation, and the model's definition of it

    @property
    def traits(self) -> Traits:
        return TRAITS[self.author]


class Run(Record):
    """A finished run. It never changes: an edit or a clarification makes a child run."""

    id: str
    created: datetime = Field(default_factory=now)
    question: str
    author: AuthorName
    parent: str | None = None
    data: DataVersion
    dialect: str  # of the SQL that ran
    interpretations: tuple[Interpretation, ...]
    assessment: Assessment
    notices: tuple[Notice, ...] = ()
    variants: tuple[tuple[str, ...], ...] = ()  # labels of the samples that share a canonical SQL
    model: ModelUse | None = None
    replay: Replay | None = None
    edit: Edit | None = None
    dissent: str = ""  # how its samples disagree, in a sentence or two
    dissenters: tuple[str, str] | None = None  # the two samples that `dissent` compares
    given: bool = False  # as in its draft
    matches: tuple[str, ...] = ()  # which of the planner's readings the SQL written elsewhere answers
    flaws: tuple[Flaw, ...] = ()
    untried: tuple[Untried, ...] = ()
    follows: str | None = None
    one_answer: bool = False  # it has several readings, and every one that was measured gives the same result

    @property
    def traits(self) -> Traits:
        return TRAITS[self.author]

    def reading_of(self, label: str) -> Interpretation:
        return self.interpretations[self.owners[label.strip()]]

    def is_defined(self, index: int) -> bool:
        """Whether an interpretation's answer follows from a definition, which can then be taken apart."""
        return self.traits.planned or (not self.edit and self.interpretations[index].definition is not None)

    @property
    def has_answer(self) -> bool:
        return any(sample.result for sample in self.samples.values())

    @property
    def has_groups(self) -> bool:
        return any(one.definition and one.definition.groups for one in self.interpretations)

    @property
    def owners(self) -> dict[str, int]:
        """For each sample's label, the index of its interpretation, from 0."""
        indices = (index for index, one in enumerate(self.interpretations) for _ in one.samples)
        return dict(zip(self.samples, indices, strict=True))

    @property
    def samples(self) -> dict[str, Sample]:
        """Every sample under its label "I.M", counted from 1, in the order of the assessment's matrices."""
        return {
            f"{i}.{m}": sample
            for i, interpretation in enumerate(self.interpretations, start=1)
            for m, sample in enumerate(interpretation.samples, start=1)
        }


class Job(Record):
    """Background work. Its id is that of the run it makes, or of the draft if that has no interpretations yet."""

    id: str
    draft: Draft
    state: JobState = "queued"
    done: int = 0
    total: int = 0
    message: str = ""  # the step in hand, or why it failed
