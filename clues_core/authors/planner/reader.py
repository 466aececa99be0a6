"""From words to a definition. Nothing else in the planner reads a text."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial

from clues_core.authors.planner.meanings import decision_of
from clues_core.authors.planner.spanning import SetKey, spans, tables_of, with_tables
from clues_core.authors.planner.wording import Wording, cohorts_in, read_wording
from clues_core.cohort import named
from clues_core.cohort.amendments import finished
from clues_core.cohort.decisions import Choices
from clues_core.cohort.describe import describe
from clues_core.cohort.describe.values import quoted
from clues_core.cohort.entry import checked, define
from clues_core.cohort.facts import Course, Facts, Kin
from clues_core.cohort.grammar.cohort_names import speaks_of_entering
from clues_core.cohort.grammar.parse import parse
from clues_core.cohort.grammar.protocol import is_protocol, read_protocol
from clues_core.cohort.grammar.request.closest import Span, left_out
from clues_core.cohort.grammar.request.covariates import check_not_of_rows, covariates_apart, fitted_to
from clues_core.cohort.grammar.request.layout import laid_out
from clues_core.cohort.grammar.request.several_figures import as_table_1
from clues_core.cohort.grammar.request.table_rows import Named
from clues_core.cohort.grammar.sequel import followed
from clues_core.cohort.grammar.sequel_groups import regrouped
from clues_core.cohort.grammar.sequel_references import with_the_whole_name
from clues_core.cohort.grammar.sequel_wording import in_the_question
from clues_core.cohort.grammar.tokens import Token, tokenise
from clues_core.cohort.grammar.understanding import check_size, definition_of_request
from clues_core.cohort.grammar.visits import says_same
from clues_core.cohort.plan import Plan
from clues_core.cohort.version1.meaning import as_version_1
from clues_core.errors import Declined
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.course import course_of
from clues_core.omop.doubts import namesake_notices
from clues_core.omop.drug_kin import kin_of
from clues_core.omop.naming import Match
from clues_core.omop.profile import Profile
from clues_core.records import ConceptSet, Decision, Definition, Notice, Term
from clues_core.records.definition import Share, Topic, find
from clues_core.records.named_cohorts import Shelf
from clues_core.review.said_counts import CONCEPT_CHOICE

Given = tuple[tuple[str, str], ...]  # decisions' keys, with their values
Origins = Mapping[tuple[str, str], tuple[str, str]]  # by a set's domain and name: the words typed, and how they matched


@dataclass(frozen=True)
class Source:
    """A text, and all that its reading depends on beside the decisions."""

    text: str
    sets: tuple[ConceptSet, ...] = ()  # these go before the vocabulary's names
    version_1: bool = False  # under that version's conventions
    tables: tuple[tuple[SetKey, str], ...] = ()  # where `sets` are read, unless in the table of their domain
    after: Definition | None = None  # what the text follows up
    asked: str = ""  # the question that gave `after`, unless that was edited since
    cohorts: tuple[Definition, ...] = ()  # these go before the saved ones of their names

    @classmethod
    def beside(cls, text: str, earlier: Definition | None, version_1: bool = False) -> "Source":
        """A text that can name the sets of a definition, and reads them as that does."""
        if earlier is None:
            return cls(text)
        return cls(text, earlier.all_sets, version_1, tables_of(earlier), cohorts=named.snapshots(earlier))


@dataclass(frozen=True)
class Reading:
    definition: Definition
    decisions: tuple[Decision, ...]  # what the wording left unsaid
    origins: Origins
    notices: tuple[Notice, ...]


class Reader:
    """`followed` says whether nearly all of a share's patients are observed to the end of its window."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        profile: Profile,
        today: date,
        team: Mapping[str, str],
        followed: Callable[[Definition], bool],
        shelf: Shelf | None = None,
    ) -> None:
        self._shelf, self._saved = shelf, {one.name: one for one in shelf.cohorts} if shelf else {}
        self._vocabulary, self._profile, self._today, self._team = vocabulary, profile, today, team
        self._followed = lru_cache(maxsize=256)(followed)
        self._course = lru_cache(maxsize=256)(partial(course_of, profile))
        self._kin = lru_cache(maxsize=256)(partial(kin_of, vocabulary, profile))
        self._is_description = lru_cache(maxsize=256)(self._describes_itself)
        self.wording = lru_cache(maxsize=256)(self._wording)
        self._parsed = lru_cache(maxsize=2048)(self._parse)

    def read(self, source: Source, given: Given = ()) -> Reading:
        # A choice that restates the default changes nothing, and would only miss the cache.
        defaults = {(d.key, d.value) for d in self._parsed(source, ()).decisions}
        reading = self._parsed(source, tuple(sorted(set(given) - defaults)))
        kept = all(dict(given).get(d.key, d.value) == d.value for d in reading.decisions)
        return reading if kept else self._parsed(source, given)

    def left_out(self, text: str) -> list[Span] | None:
        """The stretches of a text without which it is read."""
        source = Source(text)
        facts = self._facts(source, ())
        return left_out(self.worded(source).tokens, lambda kept: self._reading(source, (), facts, kept))

    def worded(self, source: Source, given: Given = ()) -> Wording:
        text = with_the_whole_name(source.after, source.text) if source.after else source.text
        return self.wording(text, source.sets, (), _of_concepts(given), self._cohort_names(source))

    def names_a_cohort(self, text: str) -> bool:
        return bool(cohorts_in(laid_out(text), tuple(self._saved), self._vocabulary))

    def _cohort_names(self, source: Source) -> tuple[str, ...]:
        return () if source.version_1 else (*self._saved, *(own.cohort.name for own in source.cohorts))

    def _with_saved(self, definition: Definition, source: Source) -> tuple[Definition, list[Notice]]:
        """Each cohort that the text names, as it is now. The definition keeps it as that."""
        if not (names := named.awaited(definition)):
            return definition, []
        own, notices = {one.cohort.name: one for one in source.cohorts}, []
        for saved in (self._saved[name] for name in names if name not in own):
            assert self._shelf
            own[saved.name] = self._shelf.load(saved.version)
            message = f"“{saved.name}” is the cohort that was saved on {saved.saved:%Y-%m-%d}, version {saved.version}."
            notices.append(Notice(code="named-cohort", message=message, note=True))
            notices += saved.notices
        used = [own[name] for name in names]
        whole = named.filled(definition, used)
        return whole, [*notices, *named.notices_on(whole, used)]

    def _wording(
        self,
        text: str,
        sets: tuple[ConceptSet, ...] = (),
        own: tuple[tuple[str, Topic], ...] = (),
        given: Given = (),
        cohorts: tuple[str, ...] = (),
    ) -> Wording:
        return read_wording(text, self._vocabulary.with_sets(sets), dict(own), dict(given), cohorts)

    def _describes_itself(self, source: Source) -> bool:
        """A description is taken as it stands. To a question, the rules of study design add what it leaves unsaid."""
        text = " ".join(source.text.split())
        if source.version_1 or is_protocol(source.text):
            return True
        if not (text.startswith(("Count ", "Among ", "Give ", "List ")) and text.endswith(".")):
            return False
        with suppress(Declined):
            return text == describe(self._reading(source, (), None).definition, frozenset(self._team))
        return False

    def _parse(self, source: Source, given: Given) -> Reading:
        facts = None if self._is_description(source) else self._facts(source, given)
        reading = self._reading(source, given, facts)
        unsaid = any(d.key == "risk_estimate" and d.open and d.value == "share" for d in reading.decisions)
        if unsaid and "risk_estimate" not in dict(given) and not self._followed(reading.definition):
            return self._reading(source, (*given, ("risk_estimate", "cumulative")), facts)
        return reading

    def _as_a_share(self, source: Source, earlier: Definition) -> Definition | None:
        text, found = re.subn(r"(?i)^\s*(how many|(the )?(number|count) of)\b", "What percentage of", source.asked)
        text = re.sub(r"(?<=^What percentage of)(?= (with|have|had|are|were|took|take)\b)", " patients", text)
        with suppress(Declined):
            share = self.read(Source(text)).definition if found and earlier == source.after else None
            return share if share and isinstance(share.measure, Share) else None
        return None

    def _asked_anew(self, source: Source, tokens: Sequence[Token], given: Given) -> Reading | None:
        """Words such as "allow gaps of 90 days" or "while taking aspirin" are read as part of the earlier question."""
        text = source.after and source.asked and in_the_question(source.after, source.asked, source.text, tokens)
        if not text:
            return None
        with suppress(Declined):
            whole = self.read(Source(text), given)
            return whole if whole.definition != source.after else None
        return None

    def _facts(self, source: Source, given: Given) -> Facts:
        earlier = {(one.domain, one.name): one for one in source.after.concept_sets} if source.after else {}

        def own(topic: Topic) -> ConceptSet:
            key = topic.domain, topic.name
            return earlier.get(key) or self.worded(source, given).matches[key][1].chosen

        def course(topics: tuple[Topic, ...]) -> Course:
            domain = topics[0].domain
            if domain not in ("condition", "procedure") or any(t.domain != domain or not t.name for t in topics):
                return Course()
            ids = {i for topic in topics for i in self._vocabulary.patients.among(self._vocabulary.members(own(topic)))}
            return self._course(domain, tuple(sorted(ids)))

        def term(topic: Topic) -> Term | None:
            """None for one that only the earlier question names."""
            found = self.worded(source, given).matches.get((topic.domain, topic.name))
            return self._vocabulary.with_sets(source.sets).term(*found) if found else None

        def ids(topic: Topic) -> set[int]:
            if (topic.domain, topic.name) in earlier:
                return set(self._vocabulary.members(own(topic)))
            return set(found.concept_ids) if (found := term(topic)) else set()

        observed, filled = self._profile.filled("observation_period"), self._profile.filled
        returns = observed and self._profile.periods_repeat
        return Facts(
            course,
            observed,
            lambda topic: self._kin(found) if (found := term(topic)) else Kin(),
            returns,
            filled("concept_ancestor"),
            holds=lambda wider, own: not ids(own).isdisjoint(ids(wider)),
            contains=lambda wider, own: set() < ids(own) <= ids(wider),
        )

    def _reading(
        self, source: Source, given: Given, facts: Facts | None, kept: Sequence[Token] | None = None
    ) -> Reading:
        lines = is_protocol(source.text)
        choices, wordings = Choices(dict(given), {} if lines else self._team, facts), list[Wording]()

        def plan_of(text: str, own: Mapping[str, Topic]) -> Plan:
            saved = {f"cohort {name}".lower(): Topic("cohort", name) for name in self._cohort_names(source)}
            wordings.append(self.wording(text, source.sets, tuple((saved | dict(own)).items()), _of_concepts(given)))
            check_size(wordings[-1].tokens)
            return parse(wordings[-1].tokens, choices, self._today)

        def matches() -> dict[tuple[str, str], tuple[str, Match]]:
            return {key: match for wording in wordings[::-1] for key, match in wording.matches.items()}

        def own_sets(parts: object) -> list[ConceptSet]:
            used = sorted({(t.domain, t.name) for t in find(parts, Topic) if t.is_set})
            # The drugs that "alone" or "new user" rules out are not among the words.
            wordings.extend([self.wording(quoted(key[1]), source.sets, ()) for key in used if key not in matches()])
            if unnamed := [key[1] for key in used if key not in matches()]:
                raise Declined(f"“{unnamed[0]}” does not name one drug in this database's vocabulary.")
            sets.update({key: matches()[key][1].chosen for key in used if key not in sets})
            return [sets[key].replace(name=key[1]) for key in used]

        def entering() -> bool:
            return lines or speaks_of_entering(tokenise(source.text))

        def defined(tokens: Sequence[Token], own: Choices) -> Definition:
            plan = parse(tokens, own, self._today)
            if source.version_1:
                return as_version_1(plan, own_sets(plan))
            plan = named.present_in_periods(plan) if named.names_in(plan) and not entering() else plan
            return define(plan, own_sets(plan), cohorts=named.pending(plan), same=says_same(tokenise(source.text)))

        def amended(earlier: Definition, tokens: Sequence[Token]) -> Definition:
            changed = followed(earlier, tokens, choices, self._today, partial(self._as_a_share, source, earlier))
            parts = (changed.cohort, changed.measure, changed.strata, changed.cohorts)
            used = {(topic.domain, topic.name) for topic in find(parts, Topic)}
            old = {(own.domain, own.name): own for own in earlier.concept_sets}
            new = own_sets(tuple(t for t in find(parts, Topic) if (t.domain, t.name) not in old))
            kept = [own for key, own in old.items() if key in used]
            return finished(changed, concept_sets=[*kept, *new], cohorts=named.pending(parts, changed.cohorts))

        def with_rows(definition: Definition, rows: Sequence[Named]) -> Definition:
            own = [{"events": events, "figure": figure, "concept_sets": own_sets(events)} for events, figure in rows]
            return finished(definition, covariates=own) if own else definition

        sets: dict[SetKey, ConceptSet] = {}
        if source.after:
            wordings.append(self.worded(source, given))
            if source.after.covariates:
                check_not_of_rows(list(wordings[0].tokens))
            try:
                definition = regrouped(source.after.replace(covariates=()), wordings[0].tokens, amended)
            except Declined:
                if (whole := self._asked_anew(source, wordings[0].tokens, given)) is None:
                    raise
                return whole
            if source.after.covariates:
                definition = finished(definition, covariates=source.after.covariates)
        elif lines:
            parts = read_protocol(source.text, plan_of)
            rows = parts.pop("covariates")
            parts["cohorts"] = named.pending(tuple(parts.values()), parts["cohorts"])
            definition = with_rows(checked(**parts, concept_sets=own_sets(tuple(parts.values()))), rows)
        else:
            wordings.append(self.worded(source, given))
            tokens = wordings[0].tokens if kept is None else tuple(kept)
            if source.version_1:
                definition = defined(tokens, choices)
            else:
                asked, listed = covariates_apart(as_table_1(list(tokens)))
                rows = listed.named()
                definition = definition_of_request(asked, choices, self._today, defined)
                definition = with_rows(definition, fitted_to(definition, rows))
        new = {key: matches()[key] for key, found in sets.items() if found not in source.sets}
        wide = {key: "any" for key in new if not source.version_1 and spans(sets[key], self._vocabulary)}
        keys = {topic: key for wording in wordings for topic, key in wording.choices.items() if topic in new}
        between = [decision_of(key, *new[topic], self._vocabulary) for topic, key in keys.items()]
        notices = [notice for wording in wordings for notice in wording.notices]
        notices += [Notice(code="wording", message=message, note=True) for message in choices.notes]
        notices += [notice for found in new.values() for notice in namesake_notices(*found)]
        definition, on_cohorts = self._with_saved(with_tables(definition, wide | dict(source.tables)), source)
        on_cohorts += named.entries_only(definition) if definition.cohorts and not entering() else ()
        return Reading(
            definition,
            (*between, *choices.made.values()),
            {key: (typed, match.how) for key, (typed, match) in new.items()},
            tuple(dict.fromkeys([*notices, *on_cohorts])),
        )


def _of_concepts(given: Given) -> Given:
    return tuple(choice for choice in given if choice[0].startswith(CONCEPT_CHOICE))
