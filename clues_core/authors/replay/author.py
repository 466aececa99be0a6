"""A recording as an `Author`. No endpoint is involved."""

from clues_core.authors.in_turn import in_turn
from clues_core.authors.model.meanings import Settled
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
        asked = " ".join([draft.question, *(one.text for one in draft.interpretations)])
        settled, stated = Settled(self._means.database, draft.meanings, asked), dict(draft.stated)
        demo = settled.database
        terms, dialect = terms_in(demo), demo.warehouse.dialect
        execute = execute_in(dialect, terms.resolve)

        def finish(run: Run) -> Run:
            second = SecondOpinion(planner_of(demo), execute)
            prepared = second.prepare(draft, lambda texts: {n: stated.get(text, "") for n, text in texts.items()})
            interpretations = tuple(
                second.defined(terms.annotate(one, run.question, (), dialect), basis.readings)
                for one, basis in zip(second.add_to(run, prepared).interpretations, prepared, strict=True)
            )
            notices = (*settled.notices, *notices_about(run, demo.filled))
            return run.replace(interpretations=interpretations, replay=draft.replay, notices=notices)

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
