"""From words to a definition. Nothing else in the planner reads a text."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from clues_core.authors.planner.wording import Wording, read_wording
from clues_core.cohort.decisions import Choices
from clues_core.cohort.entry import checked, define
from clues_core.cohort.grammar.parse import parse
from clues_core.cohort.grammar.protocol import is_protocol, read_protocol
from clues_core.cohort.plan import Plan
from clues_core.cohort.version1.meaning import as_version_1
from clues_core.omop.concepts import Vocabulary
from clues_core.records import ConceptSet, Decision, Definition, Notice
from clues_core.records.definition import Topic, find

Given = tuple[tuple[str, str], ...]  # decisions' keys, with their values
Origins = Mapping[tuple[str, str], tuple[str, str]]  # by a set's domain and name: the words typed, and how they matched


@dataclass(frozen=True)
class Source:
    """A text, and all that its reading depends on beside the decisions."""

    text: str
    sets: tuple[ConceptSet, ...] = ()  # these go before the vocabulary's names
    version_1: bool = False  # under that version's conventions


@dataclass(frozen=True)
class Reading:
    definition: Definition
    decisions: tuple[Decision, ...]  # what the wording left unsaid
    origins: Origins
    notices: tuple[Notice, ...]


class Reader:
    def __init__(self, vocabulary: Vocabulary, today: date, team: Mapping[str, str]) -> None:
        self._vocabulary, self._today, self._team = vocabulary, today, team
        self.wording = lru_cache(maxsize=256)(self._wording)
        self._parsed = lru_cache(maxsize=2048)(self._parse)

    def read(self, source: Source, given: Given = ()) -> Reading:
        # A choice that restates the default changes nothing, and would only miss the cache.
        defaults = {(d.key, d.value) for d in self._parsed(source, ()).decisions}
        reading = self._parsed(source, tuple(sorted(set(given) - defaults)))
        kept = all(dict(given).get(d.key, d.value) == d.value for d in reading.decisions)
        return reading if kept else self._parsed(source, given)

    def _wording(
        self, text: str, sets: tuple[ConceptSet, ...] = (), own: tuple[tuple[str, Topic], ...] = ()
    ) -> Wording:
        return read_wording(text, self._vocabulary.with_sets(sets), dict(own))

    def _parse(self, source: Source, given: Given) -> Reading:
        lines = is_protocol(source.text)
        choices, wordings = Choices(dict(given), {} if lines else self._team), list[Wording]()

        def plan_of(text: str, own: Mapping[str, Topic]) -> Plan:
            wordings.append(self.wording(text, source.sets, tuple(own.items())))
            return parse(wordings[-1].tokens, choices, self._today)

        parts = read_protocol(source.text, plan_of) if lines else {"plan": plan_of(source.text, {})}
        matches = {key: match for wording in wordings[::-1] for key, match in wording.matches.items()}
        used = sorted({(t.domain, t.name) for t in find(tuple(parts.values()), Topic) if t.is_set})
        vocabulary = self._vocabulary.with_sets(source.sets)
        sets = {key: vocabulary.set_of(*matches[key]) for key in used}
        own = [found.replace(name=name) for (_, name), (found, _) in sets.items()]
        of_plan = as_version_1 if source.version_1 else define
        return Reading(
            checked(**parts, concept_sets=own) if lines else of_plan(parts["plan"], own),
            tuple(choices.made.values()),
            {key: (matches[key][0], by) for key, (found, by) in sets.items() if found not in source.sets},
            tuple(dict.fromkeys(notice for wording in wordings for notice in wording.notices)),
        )
