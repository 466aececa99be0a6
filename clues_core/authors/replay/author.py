"""A recording as an `Author`. No endpoint is involved."""

from clues_core.authors.in_turn import in_turn
from clues_core.authors.model.notices import notices_about
from clues_core.authors.model.opinion import SecondOpinion
from clues_core.authors.model.terms import terms_in
from clues_core.authors.planner.author import planner_of, text_differences
from clues_core.authors.protocol import Author, Execute, ExecuteIn, Means, Written
from clues_core.errors import Refused
from clues_core.records import Draft, Interpretation, Run, Sample

_RECORDED = "A replay cannot be reworded, because its SQL was recorded for these words. Ask it anew."


class ReplayAuthor(Author):
    def __init__(self, means: Means) -> None:
        self._means = means

    def propose(self, draft: Draft) -> Draft:
        raise Refused(_RECORDED)

    def read(self, text: str) -> Interpretation:
        raise Refused(_RECORDED)

    def decide(self, interpretation: Interpretation, key: str, value: str) -> Interpretation:
        raise Refused(_RECORDED)

    def write(self, draft: Draft, execute_in: ExecuteIn) -> Written:
        demo = self._means.database
        terms, dialect = terms_in(demo), demo.warehouse.dialect
        execute = execute_in(dialect, terms.resolve)

        def finish(run: Run) -> Run:
            second = SecondOpinion(planner_of(demo), execute)
            interpretations = tuple(
                terms.annotate(interpretation, run.question, (), dialect) for interpretation in run.interpretations
            )
            run = second.add_to(run.replace(interpretations=interpretations), second.prepare(draft))
            return run.replace(replay=draft.replay, notices=tuple(notices_about(run, demo.filled)))

        recorded = [interpretation.samples for interpretation in draft.interpretations]
        return Written(in_turn(recorded, lambda sample: _again(sample, execute), self._means.progress), finish=finish)

    def differences(self, a: Interpretation, b: Interpretation) -> int | None:
        return text_differences(self._means.database, a, b)


def _again(sample: Sample, execute: Execute) -> Sample:
    """Every attempt runs again, so that the errors which led to a repair are today's too. The last one counts."""
    outcomes = [
        Sample(sql="", failure=tried.failure) if tried.failure else execute(Sample(sql=tried.sql))
        for tried in sample.attempts
    ]
    attempts = (tried.replace(failure=new.failure) for tried, new in zip(sample.attempts, outcomes, strict=True))
    return outcomes[-1].replace(attempts=tuple(attempts))
