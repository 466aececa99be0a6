"""The examples that explain the method. They run on the demo data, once, and never reach the store."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from clues_core.authors.planner.author import planner_of
from clues_core.authors.replay import library
from clues_core.pipeline.stages import run_draft
from clues_core.records import Draft, Interpretation, Regime, Review, Sample, Thresholds
from clues_core.records.base import new_id
from clues_core.review.assembly import review_of
from clues_core.workbench.context import Context

_SIZE = 3  # interpretations, and samples of each
# By regime: a recording, and the mistake behind its one wrong number.
LESSONS: dict[Regime, tuple[str, str]] = {
    "III": (
        "80-or-older-at-their-first-diagnosis-dementia",
        "Query 1.2 adds a year to every age, so it also counts those who were 79.",
    ),
    "IV": (
        "elderly-diagnosed-heart-failure",
        "Queries 1.2 and 2.3 compare the year of diagnosis with a far earlier one instead of taking an age, "
        "so they count everyone with heart failure.",
    ),
}
# The last two stand in on a demo where a recording lands elsewhere.
_QUESTIONS = (
    "How many patients have asthma?",
    "How many patients over 18 have atopic dermatitis?",
    "How many patients have migraine?",
    "How many patients over 18 have migraine?",
)
_FLAWED = (
    "What percentage of patients with atrial fibrillation had a stroke "
    "within 10 years after their first diagnosis of atrial fibrillation?"
)
_TRAP = "How many patients have acute bronchitis?"
_PATIENTS = "SELECT COUNT(DISTINCT person_id) AS patients FROM condition_occurrence"
_BRONCHITIS = "condition_concept_id IN (concept_set('condition', 'acute bronchitis'))"
_MISTAKES = {
    "It counts records, not patients": f"SELECT COUNT(*) AS patients FROM condition_occurrence WHERE {_BRONCHITIS}",
    "It looks for a word among the codes": f"{_PATIENTS} WHERE condition_source_value = 'bronchitis'",
    "It drops the years before 2020": f"{_PATIENTS} WHERE {_BRONCHITIS} AND condition_start_date >= DATE '2020-01-01'",
}


@dataclass(frozen=True)
class BlindSpots:
    right: Review
    wrong: dict[str, Review]  # by the mistake that all of a run's samples share


class Tour:
    """It uses the starting thresholds and no team's definitions, so that it tells one story everywhere."""

    def __init__(self, context: Context) -> None:
        self._context, self._demo = context, context.databases.demo
        self._lock = threading.Lock()
        self._planned, self._replayed, self._mistaken = cache(self._plan), cache(self._replay), cache(self._mistake)

    def example(self, regime: Regime) -> Review | None:
        """A run that lands in this regime, if any of the candidates does."""
        with self._lock:
            return next((r for r in self._candidates(regime) if r.run.assessment.placement.regime == regime), None)

    def mistake(self, regime: Regime) -> str:
        """What is wrong in that example, if a model wrote it."""
        review = self.example(regime)
        return LESSONS[regime][1] if review and review.run.replay else ""

    def flawed(self) -> Review:
        """A run whose queries all agree, on a design that a check faults."""
        with self._lock:
            return self._planned(_FLAWED)

    def blind_spots(self) -> BlindSpots:
        with self._lock:
            return BlindSpots(self._planned(_TRAP), {name: self._mistaken(sql) for name, sql in _MISTAKES.items()})

    def _candidates(self, regime: Regime) -> Iterator[Review]:
        if regime in LESSONS:
            yield self._replayed(LESSONS[regime][0])
        yield from map(self._planned, _QUESTIONS)

    def _plan(self, question: str) -> Review:
        interpretations = planner_of(self._demo()).interpret(question, _SIZE)
        return self._review(Draft(question=question, interpretations=interpretations))

    def _replay(self, name: str) -> Review:
        return self._review(library.find(name).to_draft())

    def _mistake(self, sql: str) -> Review:
        interpretation = Interpretation(text=_TRAP, samples=(Sample(sql=sql),) * _SIZE)
        return self._review(Draft(question=_TRAP, interpretations=(interpretation,), author="external"))

    def _review(self, draft: Draft) -> Review:
        run = run_draft(new_id(), draft.replace(samples=_SIZE), self._context.means(self._demo), Thresholds())
        return review_of(run, (), (), (), self._context.settings)
