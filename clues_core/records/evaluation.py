"""Runs with a known outcome, and what they say about the scores."""

from pydantic import Field

from clues_core.records.base import Record, Saved
from clues_core.records.scores import Convention, Matrix, Regime, Thresholds


class Graph(Record):
    """Enough of a run to score and place it again. It holds no SQL and no result."""

    w_ii: Matrix
    w_rr: Matrix
    owner: tuple[int, ...]
    lowest: Regime | None  # what the agreement rule makes of two low scores
    highest: Regime | None  # and of two high ones


class Case(Record):
    """One run, scored, and labelled where its outcome is known."""

    question: str = ""
    configuration: dict[str, str] = Field(default_factory=dict)
    scores: dict[str, float]
    convention: Convention = "normalised"
    failed: bool | None = None
    warned: bool = False  # a warning sends it to review in any regime
    opinion_only: bool = False  # without the second opinion it would have no warning
    graph: Graph | None = None


class Skipped(Record):
    """A question that has no label. It counts as neither right nor wrong."""

    place: str
    question: str
    reason: str


class Evaluation(Saved):
    setup: str = ""  # the same for the same file, settings and data, so that a stopped one resumes
    done: int = 0
    total: int = 0
    notes: tuple[str, ...] = ()
    problem: str = ""  # why it stopped

    @property
    def finished(self) -> bool:
        return self.done == self.total


class Estimate(Record):
    """A figure with its 95% interval, or the reason why there is none."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    message: str = ""


class Count(Record):
    runs: int
    errors: int


class Gap(Record):
    """Regime A (low instability) against Regime B (high), among runs whose answers vary as much."""

    a: Count
    b: Count
    gap: float | None = None  # accuracy in A less that in B
    odds_ratio: Estimate = Estimate()  # of failing in B against A, with the chi-square test's p
    chi_square: float | None = None


class Summary(Count):
    """A row of the paper's Tables 1, 3 and 5."""

    name: str
    accuracy: Estimate
    auroc: dict[str, Estimate]
    gap: Gap | None
    medians: dict[str, tuple[float | None, float | None]]  # of the right runs, and of the wrong


class Curve(Record):
    x: tuple[float, ...]
    y: tuple[float, ...]


class Report(Summary):
    thresholds: Thresholds
    tau: float
    regimes: dict[str, Count]  # as the workbench places them; "none" holds those without a regime
    regimes_by_scores: dict[str, Count]
    reviewed: Count  # by regime or by a warning
    reviewed_by: dict[str, Count] = Field(default_factory=dict)  # by regime, then with warnings, then second opinions
    advantage: dict[str, Estimate]  # the AUROC of instability less that of another score
    gap_when_ambiguous: Gap | None
    within_compound: dict[str, Estimate]
    negative_naive: float | None
    configurations: tuple[Summary, ...]
    tau_sweep: dict[float, dict[str, float]]
    roc: dict[str, Curve]
    caught: dict[str, Curve]
    cases: tuple[Case, ...] = Field(exclude=True)
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()


class Effect(Record):
    """Where a set of thresholds would put a pool of runs."""

    thresholds: Thresholds
    regimes: dict[str, Count]
    reviewed: Count


class Proposal(Record):
    runs: int
    errors: int | None  # None for a pool without labels
    before: Effect
    after: Effect
    moved: int
    notes: tuple[str, ...]
