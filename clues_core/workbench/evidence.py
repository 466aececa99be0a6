"""What stands behind an answer, and the child runs that change it."""

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import lru_cache
from typing import TypeVar, cast

from clues_core.authors.planner.author import planner_of
from clues_core.cohort.recovery import definition_of
from clues_core.errors import CluesError, QueryFailed, Refused
from clues_core.evidence import set_edits, usage
from clues_core.evidence.baseline import baseline
from clues_core.evidence.comparison import comparable, compare
from clues_core.evidence.funnel import funnel
from clues_core.evidence.impact import impact
from clues_core.evidence.tables import Tables
from clues_core.omop.concepts import DOMAINS
from clues_core.omop.database import Database, sets_of
from clues_core.records import ConceptSet, Definition, Draft, Interpretation, Term
from clues_core.records.comparisons import Baseline, Comparison, Described
from clues_core.records.evidence import ConceptUse, Funnel, Impact
from clues_core.review.disclosure import Beside
from clues_core.store import runs
from clues_core.workbench.context import Context
from clues_core.workbench.drafts import Drafts, at

Found = TypeVar("Found")


class Evidence:
    """Each result is kept, so that drawing it again costs no query. An index counts from 0."""

    def __init__(self, context: Context) -> None:
        self._context, self._drafts = context, Drafts(context)
        self._counted = lru_cache(512)(lambda _state, count, *arguments: count(*arguments))

    def impact(self, run_id: str, index: int) -> Impact:
        return self._impact(self._planned(run_id, index), run_id)

    def impact_of(self, reading: Interpretation) -> Impact:
        """The same for an interpretation of a draft, before anything is run."""
        return self._impact(reading, "")

    def funnel(self, run_id: str, index: int) -> Funnel:
        return self._kept(self._run_funnel, self._planned(run_id, index).replace(samples=()), run_id)

    def funnel_of(self, reading: Interpretation) -> Funnel:
        """The same for an interpretation of a draft."""
        return self._kept(self._run_funnel, reading, "")

    def comparison(self, run_id: str, index: int) -> Comparison | None:
        """The groups against each other, crude and standardised. None where the answer has no such figures."""
        reading = at(self._context.review(run_id).run.interpretations, index)
        if not (reading.definition and comparable(reading.definition)):
            return None
        return cast(Comparison | None, self._kept(self._describe, compare, *self._answered(run_id, index), run_id))

    def baseline(self, run_id: str, index: int) -> Baseline:
        """Table 1 of the cohort, or of each group."""
        return cast(Baseline, self._kept(self._describe, baseline, *self._answered(run_id, index), run_id))

    def described(self, run_id: str, baselines: Collection[int] = ()) -> list[Described]:
        """Each interpretation's comparison, and Table 1 of those in `baselines`. A failure is kept as its reason."""
        found = []
        for index in range(len(self._context.review(run_id).run.interpretations)):
            own = Described()
            try:
                own = own.replace(comparison=self.comparison(run_id, index))
                own = own.replace(baseline=self.baseline(run_id, index) if index in baselines else None)
            except CluesError as error:
                own = own.replace(problem=shareable_reason(error))
            found.append(own)
        return found

    def choose(self, run_id: str, index: int, key: str, value: str) -> Draft:
        """The draft of a child run in which one decision is made otherwise."""
        return self._drafts.refine(run_id, index, (key, value))

    def editable(self, run_id: str) -> list[Term]:
        """The run's terms that a concept set can stand in for."""
        terms = [term for reading in self._context.review(run_id).run.interpretations for term in reading.terms]
        named = {
            (t.domain, set_edits.named_set(t).name): t
            for t in reversed(terms)
            if t.domain in DOMAINS and t.concepts and t.matched_by != "code"
        }
        return list(named.values())[::-1]

    def as_set(self, term: Term, drop: Collection[int] = (), add: Collection[int] = ()) -> ConceptSet:
        """What the term counts, changed as by `edited`."""
        return self.edited(self._kept(self._counted_set, term), drop, add)

    def edited(self, concept_set: ConceptSet, drop: Collection[int] = (), add: Collection[int] = ()) -> ConceptSet:
        """Concepts come and go with their descendants, but one that is above all the others goes alone."""
        return set_edits.edited(concept_set, self._context.database().vocabulary, drop, add)

    def overruled(self, term: Term, concept_set: ConceptSet) -> list[str]:
        """The names of the set's concepts that the wording leaves out with "other than", whatever the set says."""
        vocabulary = self._context.database().vocabulary
        left_out = set(vocabulary.members(set_edits.named_set(term))) - set(term.concept_ids)
        back = left_out.intersection(vocabulary.members(concept_set)) if term.descendants else ()
        return sorted(vocabulary.names(back).values(), key=len)

    def rerun_with(self, run_id: str, concept_set: ConceptSet) -> Draft:
        """The draft of a child run. What sets this apart from the term of its name is changed in each reading's set."""

        def term_among(terms: Sequence[Term]) -> Term | None:
            named = ((t, set_edits.named_set(t)) for t in terms if t.concepts)
            return next((t for t, s in named if (s.domain, s.name) == (concept_set.domain, concept_set.name)), None)

        def own(reading: Interpretation) -> ConceptSet:
            if not (shown and reading.definition and (term := term_among(reading.terms))):
                return concept_set
            return set_edits.carried_over(self.as_set(shown), concept_set, set_edits.named_set(term))

        shown = term_among(self.editable(run_id))
        return self._drafts.revise(run_id, concept_set, own)

    def concepts(self, concept_set: ConceptSet, run_id: str = "") -> Sequence[ConceptUse]:
        """With a run, the patients are masked together with its answers."""
        return self._kept(self._concepts, concept_set, run_id)

    def neighbours(self, concept_set: ConceptSet, run_id: str = "") -> Sequence[ConceptUse]:
        """Recorded concepts that the set leaves out, each with the patients whom it would add."""
        return self._kept(self._neighbours, concept_set, run_id)

    def search(self, text: str, domain: str, run_id: str = "") -> Sequence[ConceptUse]:
        return self._kept(self._search, text, domain, run_id)

    def _kept(self, count: Callable[..., Found], *arguments: Hashable) -> Found:
        state = self._context.databases.notice(surely=False), self._context.settings.min_cell
        return cast(Found, self._counted(state, count, *arguments))

    def _counted_set(self, term: Term) -> ConceptSet:
        return set_edits.counted_set(term, self._context.database().vocabulary)

    def _concepts(self, concept_set: ConceptSet, run_id: str) -> Sequence[ConceptUse]:
        return usage.uses(concept_set, self._context.database().vocabulary, self._beside(run_id))

    def _neighbours(self, concept_set: ConceptSet, run_id: str) -> Sequence[ConceptUse]:
        return usage.left_out(concept_set, self._context.database().vocabulary, self._beside(run_id))

    def _search(self, text: str, domain: str, run_id: str) -> Sequence[ConceptUse]:
        return usage.search(text[:200], domain, self._context.database().vocabulary, self._beside(run_id))

    def _planned(self, run_id: str, index: int) -> Interpretation:
        run = self._context.review(run_id).run
        interpretation = at(run.interpretations, index)
        if not run.is_defined(index):
            raise Refused("No definition gives this answer, so there is no plan that can be taken apart.")
        self._context.databases.notice(surely=False)
        if not run.data.same_as(self._context.database().version):
            raise Refused("The connected data is not the data of this run, so the figures would not add up. Ask again.")
        return interpretation

    def _answered(self, run_id: str, index: int) -> tuple[Interpretation, str]:
        """The interpretation, and the route of its approved or commonest answer."""
        reading, review = self._planned(run_id, index), self._context.review(run_id)
        approved = review.approval and review.run.owners[review.approval.sample] == index
        label = review.approval.sample if review.approval and approved else review.answers[index].sample
        return reading.replace(samples=()), review.sample(label).route if label else ""

    def _describe(
        self, find: Callable[[Tables, Definition], Found], reading: Interpretation, route: str, run_id: str
    ) -> Found:
        database = self._site(reading)
        return find(
            Tables(planner_of(database), database.warehouse, self._beside(run_id), route), definition_of(reading)
        )

    def _site(self, reading: Interpretation) -> Database:
        return self._context.database(sets_of([reading]), saved=False)

    def _impact(self, reading: Interpretation, run_id: str) -> Impact:
        return self._kept(
            self._run_impact, reading.replace(samples=()), frozenset(self._context.database().team), run_id
        )

    def _run_impact(self, reading: Interpretation, settled: frozenset[str], run_id: str) -> Impact:
        database, beside = self._site(reading), self._beside_answer(reading, run_id)
        return impact(planner_of(database), database.warehouse, reading, beside.in_series, settled)

    def _run_funnel(self, reading: Interpretation, run_id: str) -> Funnel:
        database = self._site(reading)
        return funnel(planner_of(database), database.warehouse, reading, self._beside_answer(reading, run_id).in_series)

    def _beside_answer(self, reading: Interpretation, run_id: str) -> Beside:
        database, beside, whole = self._site(reading), self._beside(run_id), definition_of(reading)
        if not run_id and whole.strata:  # a total must not give away what the run is going to mask
            breakdown = Tables(planner_of(database), database.warehouse, beside).true(whole)
            beside = Beside([breakdown], self._context.settings.min_cell)
        return beside

    def _beside(self, run_id: str) -> Beside:
        """The mask for figures that are shown with a run's answers, or by themselves if no run is named."""
        if not run_id:
            return Beside((), self._context.settings.min_cell)
        with self._context.store.reading() as connection:
            return Beside.run(runs.get(connection, run_id), self._context.settings.min_cell)


def shareable_reason(error: CluesError) -> str:
    """A database's own message could quote a patient's data."""
    return "The database could not finish one of the queries." if isinstance(error, QueryFailed) else str(error)
