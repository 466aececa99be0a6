"""The author that needs no model: words to a definition, and a definition to SQL. It is deterministic."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property, lru_cache

from sqlglot import exp

from clues_core.authors.planner.binding import Bound, bind
from clues_core.authors.planner.irregular import irregular_notices
from clues_core.authors.planner.reader import Given, Origins, Reader, Source
from clues_core.authors.planner.rivals import Worded, departures, worded
from clues_core.authors.planner.spanning import mixed, with_tables
from clues_core.authors.planner.suggestions import explain
from clues_core.cohort.compile import compile_definition
from clues_core.cohort.conventions import conventions
from clues_core.cohort.describe import describe
from clues_core.cohort.describe.changes import changes
from clues_core.cohort.describe.protocol import named_lines
from clues_core.cohort.edits import design_decisions, edited
from clues_core.cohort.grammar.parse import unknown_runs
from clues_core.cohort.grammar.protocol import is_protocol
from clues_core.cohort.grammar.request.closest import text_without
from clues_core.cohort.grammar.tokens import normalised
from clues_core.cohort.recovery import definition_of
from clues_core.errors import Declined, QueryFailed, Refused
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.irregular_notices import UNCHECKED, Messy
from clues_core.omop.profile import Profile
from clues_core.omop.routes import Router
from clues_core.omop.spelling import name_key, words_of
from clues_core.records import Closest, ConceptSet, Definition, Interpretation, Notice, Sample, Term
from clues_core.records.definition import DEATH, Events, Has, Observed, Range, Share, Topic, any_of, find
from clues_core.records.named_cohorts import Shelf, as_changes
from clues_core.review.said_counts import CONCEPT_CHOICE
from clues_core.sql.transpile import translated

_NEARLY_ALL = 95  # percent
OF_WORDING = ("wording", "spelling", "namesake", "reworded")  # notes that a definition alone does not give again


class Planner:
    def __init__(
        self,
        vocabulary: Vocabulary,
        profile: Profile,
        team: Mapping[str, str] | None = None,
        shelf: Shelf | None = None,
    ) -> None:
        self._vocabulary, self._profile, self._team = vocabulary, profile, dict(team or {})
        self._router, self._shelf = Router(vocabulary, profile), shelf
        self._messy = Messy(vocabulary, profile)
        self.bound = lru_cache(maxsize=256)(self._bind)
        self._compiled = lru_cache(maxsize=32)(self._compile)

    # From words

    def interpret(self, question: str, limit: int = 3) -> tuple[Interpretation, ...]:
        """The rival readings of a question, most plausible first."""
        return self._with_rivals(self.read(question), Source(question), limit)

    def follow_up(self, text: str, earlier: Interpretation, limit: int = 3) -> tuple[Interpretation, ...]:
        """The readings of a change to an earlier definition. Each says how it differs from that."""
        before = definition_of(earlier)
        source = replace(Source.beside(text, before), after=before)
        with suppress(Declined):
            if earlier.source and self._reader.read(Source(earlier.source)).definition == before:
                source = replace(source, asked=earlier.source)
        first = self._of_words(text, worded(self._reader, source), earlier)
        return tuple(_with_changes(one, before) for one in self._with_rivals(first, source, limit))

    def _with_rivals(self, first: Interpretation, source: Source, limit: int) -> tuple[Interpretation, ...]:
        found = {first.definition: first}
        for given in departures(first.decisions, definition_of(first)):
            if len(found) >= limit:
                break
            # Where this database cannot answer a reading, the decision's other options still stand.
            with suppress(Declined):
                if (definition := self._reader.read(source, given).definition) not in found:
                    found[definition] = self._of_words(
                        source.text, worded(self._reader, source, given), first if source.after else None
                    )
        return tuple(found.values())

    def read(self, text: str, earlier: Interpretation | None = None) -> Interpretation:
        """The reading in which every unsaid choice takes its default. It can name the sets of an `earlier` wording."""
        source = Source.beside(text, earlier.definition if earlier else None)
        try:
            found = worded(self._reader, source)
        except Declined as refusal:
            if is_protocol(text):
                raise
            raise explain(refusal, self._reader.worded(source).tokens, self._vocabulary, self.reads) from None
        return self._of_words(text, found, earlier)

    def closest(self, question: str) -> Closest | None:
        """What is read of a question that is declined, once the fewest words are left out."""
        with suppress(Declined):
            spans = None if is_protocol(question) else self._reader.left_out(question)
            if spans and self.reads(text := text_without(question, spans)):
                return Closest(
                    question=normalised(question), text=text, unread=tuple(spans), reading=self.read(text).text
                )
        return None

    def names_a_cohort(self, text: str) -> bool:
        return self._reader.names_a_cohort(text)

    def reads(self, text: str) -> bool:
        try:
            self.bound(self._reader.read(Source(text)).definition)
        except Declined:
            return False
        return True

    def unknown_words(self, text: str) -> list[str]:
        """The stretches that are neither grammar nor terms."""
        try:
            tokens = () if self.reads(text) else self._reader.wording(text).tokens
        except Declined as refusal:
            return list(refusal.words)
        return [" ".join(token.typed for token in tokens[start:end]) for start, end in unknown_runs(tokens)]

    def reword(self, interpretation: Interpretation, text: str) -> Interpretation:
        if text == interpretation.text and interpretation.definition:
            return interpretation
        whole, own = interpretation.definition, _without_imported(text, interpretation.definition)
        named = [c for c in whole.cohorts if set(named_lines(c)) & set(own.splitlines())] if whole else []
        parts = whole and (whole.cohort, whole.groups, whole.measure, whole.strata, *named)
        imported = any(events.atlas for events in find(parts, Events))
        if imported and set(text.splitlines()) & set(interpretation.text.splitlines()):
            raise Declined(
                "These words describe an ATLAS cohort, and would not be read back with ATLAS's meaning. "
                "Change it with “Edit in the form” in the app, change one of its decisions, or edit its JSON."
            )
        found = self.read(own, interpretation)
        if is_protocol(interpretation.text):
            self._check_unedited_lines(interpretation, text)
        return found

    # From a definition alone

    def given(self, definition: Definition, origins: Origins | None = None) -> Interpretation:
        found = self._interpretation(definition, origins or {})
        message = "This definition is run as it stands, and adds no other reading of the question."
        return found.replace(
            notices=(*found.notices, Notice(code="ambiguity-not-measured", message=message, note=True))
        )

    def decide(self, interpretation: Interpretation, key: str, value: str) -> Interpretation:
        decision = next((d for d in interpretation.decisions if d.key == key), None)
        if decision is None or value not in [option.value for option in decision.options]:
            raise Refused(f"This interpretation has no decision “{key}” with an option “{value}”.")
        if value == decision.value:
            return interpretation
        return self.changed(interpretation, self.variant(interpretation, key, value), {key: value})

    def reread(self, interpretation: Interpretation, sets: Sequence[ConceptSet] = ()) -> Interpretation:
        """The same definition on the vocabulary as it is now, with each of `sets` in place of the one of its name."""
        definition, new = definition_of(interpretation), {_key(own): own for own in sets}

        def swapped(old: Sequence[ConceptSet]) -> tuple[ConceptSet, ...]:
            return tuple(new.get(_key(own), own).replace(name=own.name) for own in old)

        covariates = tuple(own.replace(concept_sets=swapped(own.concept_sets)) for own in definition.covariates)
        changed = definition.replace(concept_sets=swapped(definition.concept_sets), covariates=covariates)
        wide = mixed(changed.all_sets) - mixed(definition.all_sets)  # a concept of another domain was added
        return self.changed(interpretation, with_tables(changed, dict.fromkeys(wide, "any")), {})

    def variant(self, interpretation: Interpretation, key: str, value: str) -> Definition:
        """The definition with one decision made otherwise."""
        definition, rivals = definition_of(interpretation), interpretation.rivals
        if rivals is None and (again := self._again(interpretation, definition, {})):
            rivals = again.rivals
        rival = next((r for r in rivals or () if (r.key, r.value) == (key, value)), None)
        found = rival.definition if rival else edited(definition, key, value)
        if found is None:
            lost = "What this option meant was not saved, and the question is now read otherwise. Ask it again."
            raise Declined(rival.problem if rival else lost)
        return found

    def write(self, interpretation: Interpretation, limit: int) -> tuple[Sample, ...]:
        """One query for each route that the database fills."""
        definition, warehouse = definition_of(interpretation), self._vocabulary.warehouse
        trees = {route: self._tree(definition, route) for route in list(self.bound(definition).bindings)[:limit]}
        return tuple(
            Sample(sql=translated(tree, warehouse.tables, warehouse.dialect, pretty=True), route=route)
            for route, tree in trees.items()
        )

    def differences(self, a: Interpretation, b: Interpretation) -> int:
        """How many decisions set two interpretations apart."""
        if definition_of(a) == definition_of(b):
            return 0
        theirs = {d.key: d for d in b.decisions}
        apart = [d for d in a.decisions if len(d.options) > 1 and (d.key in theirs or d.open)]
        count = sum(d.key not in theirs or d.value != theirs[d.key].value for d in apart)
        return max(1, count) if a.source == b.source else 1

    @property
    def _today(self) -> date:
        if not self._profile.has("person", "person_id") or self._profile.last_date is None:
            raise Declined("The planner needs an OMOP database with a person table and some dated records.")
        return self._profile.last_date

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._vocabulary, self._profile, self._today, self._team, self._followed, self._shelf)

    def _followed(self, definition: Definition) -> bool:
        """Whether nearly all of a share's patients have the outcome, die or are observed until its window ends."""
        if definition.groups:
            return all(map(self._followed, definition.arms()))
        share, warehouse = definition.measure, self._vocabulary.warehouse
        window = share.follow_up if isinstance(share, Share) else None
        if not (isinstance(share, Share) and window and window.days and window.days.high):
            return True
        known = [share.numerator, Observed(window.anchor, after=window.days.high)]
        known += [Has(Events((DEATH,), windows=(window,)))] * self._profile.filled("death")
        probe = definition.replace(measure=Share(any_of(*known)), strata=(), change=False)
        tree = compile_definition(probe, next(iter(self.bound(probe).bindings.values())))
        return all(row[0] is None or row[0] >= _NEARLY_ALL for row in warehouse.lookup(tree))

    def _bind(self, definition: Definition) -> Bound:
        _ = self._today
        return bind(definition, self._vocabulary, self._profile, self._router)

    def _tree(self, definition: Definition, route: str) -> exp.Query:
        # “Over 18” equals “at least 19”, but its SQL is written otherwise.
        return self._compiled(definition, route, tuple(limits.shown_strictly for limits in find(definition, Range)))

    def _compile(self, definition: Definition, route: str, _: object) -> exp.Query:
        return compile_definition(definition, self.bound(definition).bindings[route])

    def _irregular(self, definition: Definition) -> tuple[Notice, ...]:
        route, binding = next(iter(self.bound(definition).bindings.items()))
        try:
            return tuple(irregular_notices(definition, binding, self._tree(definition, route), self._messy))
        except QueryFailed:  # its message may quote a cell
            return (UNCHECKED,)

    def changed(self, old: Interpretation, definition: Definition, choice: Mapping[str, str]) -> Interpretation:
        """The wording's own decisions go along only while the wording still reads as this very definition."""
        if again := self._again(old, definition, choice):
            return self._of_words(old.source, again, old)
        found = self.given(definition, _origins(old))
        return found.replace(notices=(*(note for note in old.notices if note.code in OF_WORDING), *found.notices))

    def _again(self, old: Interpretation, wanted: Definition, choice: Mapping[str, str]) -> Worded | None:
        before = {d.key: d.value for d in old.decisions if len(d.options) > 1}
        given: Given = tuple((before | dict(choice)).items())
        # Only work of version 1 has no saved rivals, and its options keep the meaning that they had.
        versions = (True, False) if old.rivals is None else (False, True)
        sources = [Source.beside(old.source, wanted, version_1) for version_1 in versions]
        # Beside its sets, a wording would no longer leave the choice between concepts.
        sources[:0] = [Source(old.source)] * any(key.startswith(CONCEPT_CHOICE) for key in before)
        for source in sources if old.source else ():
            with suppress(Declined):
                read = self._reader.read(source, tuple(before.items()))
                unedited = {d.key: d.value for d in design_decisions(read.definition)}
                edits = {k: v for k, v in given if k in choice or unedited.get(k, v) != v}
                edits = {k: v for k, v in edits.items() if k not in [d.key for d in read.decisions]}
                if (found := worded(self._reader, source, given, edits)).definition == wanted:
                    return found
        return None

    def _check_unedited_lines(self, old: Interpretation, text: str) -> None:
        """A file can hold what the grammar would read a little otherwise. Editing one line must not change another."""
        try:
            back = self._reader.read(Source.beside(old.text, definition_of(old))).definition
        except Declined:
            return  # the new text was read, so it has none of those lines
        for line in set(old.text.splitlines()) - set(describe(back).splitlines()):
            if line in text.splitlines() and back != old.definition:
                raise Declined(f"This line would not be read back as it is meant. Reword it, or edit the JSON: {line}")

    def _of_words(self, text: str, found: Worded, earlier: Interpretation | None = None) -> Interpretation:
        origins = {**found.reading.origins, **(_origins(earlier) if earlier else {})}
        plain = self._interpretation(found.definition, origins)
        unsaid = sorted(found.decisions, key=lambda decision: not decision.open)
        others = [decision for decision in plain.decisions if decision.key not in [d.key for d in unsaid]]
        notices = (*found.reading.notices, *plain.notices)
        return plain.replace(source=text, rivals=found.rivals, decisions=(*unsaid, *others), notices=notices)

    def _interpretation(self, definition: Definition, origins: Origins) -> Interpretation:
        bound, terms = self.bound(definition), []
        for topic, term in (bound.terms | self._terms_of_rows(definition, bound)).items():
            text, by = origins.get((topic.domain, topic.name), (term.text, term.matched_by))
            terms.append(term.replace(text=text, matched_by=term.matched_by if term.concept_set else by))
        return Interpretation(
            text=describe(definition, frozenset(self._team)),
            definition=definition,
            rivals=(),
            decisions=(*design_decisions(definition), *conventions(definition, self._today)),
            terms=tuple(dict.fromkeys(terms)),  # an imported set can be read in several tables
            notices=(*bound.notices, *self._irregular(definition)),
        )

    def _terms_of_rows(self, definition: Definition, answer: Bound) -> dict[Topic, Term]:
        """Of Table 1, which says itself why a row cannot be given."""
        found: dict[Topic, Term] = {}
        for row in definition.covariates:
            with suppress(Declined):
                alone = Definition(measure=Share(Has(Events(row.events.topics))), concept_sets=definition.all_sets)
                found |= self.bound(alone).terms
        return {topic: term for topic, term in found.items() if topic not in answer.terms}


def _without_imported(text: str, earlier: Definition | None) -> str:
    """The lines of a named ATLAS cohort cannot be read back. While they are unedited, its name stands for it."""
    lines = text.splitlines()
    for cohort in earlier.cohorts if earlier else ():
        if cohort.entry and cohort.entry.atlas and set(own := named_lines(cohort)) <= set(lines):
            lines = [line for line in lines if line not in own]
    return "\n".join(lines)


def _with_changes(reading: Interpretation, before: Definition) -> Interpretation:
    removed, added = changes(before, definition_of(reading))
    said = [*as_changes(added, "added"), *as_changes(removed, "removed")]
    notice = Notice(code="follow-up", message=" ".join(said) or "Only a concept set differs.", note=True)
    return reading.replace(notices=(notice, *reading.notices))


def _key(concept_set: ConceptSet) -> object:
    return concept_set.domain, name_key(words_of(concept_set.name))


def _origins(interpretation: Interpretation) -> Origins:
    named = (term for term in interpretation.terms if term.concepts)
    return {(t.domain, (t.concept_set or t.concepts[0]).name): (t.text, t.matched_by) for t in named}
