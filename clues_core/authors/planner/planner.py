"""The author that needs no model: question, typed plan, SQL. It is deterministic."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import combinations, product

from clues_core.authors.planner.binding import Bound, bind
from clues_core.authors.planner.suggestions import explain
from clues_core.authors.planner.wording import read_wording
from clues_core.cohort.compile import compile_plan
from clues_core.cohort.conventions import conventions
from clues_core.cohort.decisions import Choices
from clues_core.cohort.describe import Describer
from clues_core.cohort.parse import parse
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined, Refused
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.profile import Profile
from clues_core.omop.routes import Router
from clues_core.records import Decision, Interpretation, Sample
from clues_core.sql.transpile import translated

Given = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Reading:
    plan: Plan
    decisions: tuple[Decision, ...]


class Planner:
    def __init__(self, vocabulary: Vocabulary, profile: Profile, team: Mapping[str, str] | None = None) -> None:
        self._vocabulary, self._profile, self._team = vocabulary, profile, dict(team or {})
        self._router = Router(vocabulary, profile)
        self.describer = Describer(frozenset(self._team))
        self._wording = lru_cache(maxsize=256)(lambda text: read_wording(text, vocabulary))
        self._parsed = lru_cache(maxsize=2048)(self._parse)
        self._bound = lru_cache(maxsize=256)(self._bind)

    def interpret(self, question: str, limit: int = 3) -> tuple[Interpretation, ...]:
        """The rival readings of a question, most plausible first."""
        first = self.read(question)
        found = {self.plan(first): first}
        for given in _departures([d for d in first.decisions if d.open]):
            if len(found) >= limit:
                break
            try:
                plan = self._reading(question, given).plan
                if plan not in found:
                    found[plan] = self._interpretation(question, given)
            except Declined:
                continue  # this database cannot answer that reading; the decision's other options still stand
        return tuple(found.values())

    def read(self, text: str) -> Interpretation:
        """The one reading of a text in which every unsaid choice takes its default."""
        try:
            self._reading(text, ())
        except Declined as refusal:
            raise explain(refusal, self._wording(text).tokens, self._vocabulary, self._reads) from None
        return self._interpretation(text, ())

    def decide(self, interpretation: Interpretation, key: str, value: str) -> Interpretation:
        decision = next((d for d in interpretation.decisions if d.key == key), None)
        if decision is None or value not in [option.value for option in decision.options]:
            raise Refused(f"This interpretation has no decision “{key}” with an option “{value}”.")
        return self._interpretation(interpretation.source, tuple({**dict(_given(interpretation)), key: value}.items()))

    def reread(self, interpretation: Interpretation) -> Interpretation:
        """The same wording and decisions, with the terms looked up anew."""
        return self._interpretation(interpretation.source, _given(interpretation))

    def write(self, interpretation: Interpretation, limit: int) -> tuple[Sample, ...]:
        """One query for each route that the database fills."""
        plan, warehouse = self.plan(interpretation), self._vocabulary.warehouse
        routes = list(self.bound(interpretation).bindings.items())[:limit]
        return tuple(
            Sample(sql=translated(compile_plan(plan, b), warehouse.tables, warehouse.dialect, pretty=True), route=route)
            for route, b in routes
        )

    def differences(self, a: Interpretation, b: Interpretation) -> int | None:
        """How many decisions set two readings apart; None when the planner cannot read one of them."""
        try:
            if self.plan(a) == self.plan(b):
                return 0
        except Declined:
            return None
        return max(1, len(set(_given(a)) - set(_given(b)))) if a.source == b.source else 1

    def plan(self, interpretation: Interpretation) -> Plan:
        return self._reading(interpretation.source or interpretation.text, _given(interpretation)).plan

    def variant(self, interpretation: Interpretation, choice: tuple[str, str] | None) -> tuple[Plan, Bound]:
        """The plan with one decision changed, or with none."""
        text, given = interpretation.source or interpretation.text, dict(_given(interpretation))
        plan = self._reading(text, tuple((given | dict([choice] if choice else [])).items())).plan
        return plan, self._bound(text, plan)

    def bound(self, interpretation: Interpretation) -> Bound:
        return self._bound(interpretation.source or interpretation.text, self.plan(interpretation))

    @property
    def _today(self) -> date:
        if not self._profile.has("person", "person_id") or self._profile.last_date is None:
            raise Declined("The planner needs an OMOP database with a person table and some dated records.")
        return self._profile.last_date

    def _reads(self, text: str) -> bool:
        try:
            self._interpretation(text, ())
        except Declined:
            return False
        return True

    def _reading(self, text: str, given: Given) -> Reading:
        # A choice that restates the default changes nothing, and would only miss the cache.
        defaults = {(d.key, d.value) for d in self._parsed(text, ()).decisions}
        changed = tuple(sorted(set(given) - defaults))
        reading = self._parsed(text, changed)
        kept = all(dict(given).get(d.key, d.value) == d.value for d in reading.decisions)
        return reading if kept else self._parsed(text, given)

    def _parse(self, text: str, given: Given) -> Reading:
        choices = Choices(dict(given), self._team)
        plan = parse(self._wording(text).tokens, choices, self._today)
        return Reading(plan, tuple(choices.made.values()))

    def _bind(self, text: str, plan: Plan) -> Bound:
        return bind(plan, self._wording(text), self._vocabulary, self._profile, self._router)

    def _interpretation(self, text: str, given: Given) -> Interpretation:
        reading = self._reading(text, given)
        bound = self._bound(text, reading.plan)
        decisions = sorted((d for d in reading.decisions if self._matters(text, reading, d)), key=lambda d: not d.open)
        return Interpretation(
            text=self.describer.plan(reading.plan),
            source=text,
            decisions=(*decisions, *conventions(reading.plan, self._today)),
            terms=bound.terms,
            notices=(*self._wording(text).notices, *bound.notices),
        )

    def _matters(self, text: str, reading: Reading, decision: Decision) -> bool:
        """Whether another option would give another plan."""
        made = {d.key: d.value for d in reading.decisions}
        for option in decision.options:
            try:
                if (
                    option.value != decision.value
                    and self._reading(text, tuple({**made, decision.key: option.value}.items())).plan != reading.plan
                ):
                    return True
            except Declined:
                continue
        return False


def _given(interpretation: Interpretation) -> Given:
    return tuple((d.key, d.value) for d in interpretation.decisions if len(d.options) > 1)


def _departures(decisions: list[Decision]) -> Iterator[Given]:
    """Other sets of choices, nearest first. Every decision gets a turn before any gets a second."""
    # Which event a date belongs to is the finest distinction, so it comes after all the others.
    others = {d.key: [o.value for o in d.options if o.value != d.value] for d in decisions}
    singles = [
        (key == "reference", rank, key, value) for key, values in others.items() for rank, value in enumerate(values)
    ]
    for *_, key, value in sorted(singles, key=lambda single: single[:2]):
        yield ((key, value),)
    for a, b in combinations(others, 2):
        yield from (((a, x), (b, y)) for x, y in product(others[a], others[b]))
