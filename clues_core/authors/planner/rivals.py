"""What an interpretation would mean under each other option of its decisions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

from clues_core.authors.planner.reader import Given, Reader, Reading, Source
from clues_core.cohort.edits import edited
from clues_core.errors import Declined
from clues_core.records import Decision, Definition, Rival


@dataclass(frozen=True)
class Worded:
    """A reading after any edits of its design, with the decisions that its wording leaves."""

    reading: Reading
    definition: Definition
    decisions: tuple[Decision, ...]
    rivals: tuple[Rival, ...]  # for the options that an edit does not give


def worded(reader: Reader, source: Source, given: Given = (), edits: Mapping[str, str] | None = None) -> Worded:
    def meaning(choices: Given) -> Definition:
        definition = reader.read(source, choices).definition
        for key, value in (edits or {}).items():
            definition = edited(definition, key, value) or definition
        return definition

    reading, own = reader.read(source, given), meaning(given)
    made = {decision.key: decision.value for decision in reading.decisions}
    decisions, rivals = [], []
    for decision in reading.decisions:
        key, others = decision.key, []
        for value in (option.value for option in decision.options if option.value != decision.value):
            try:
                others.append(Rival(key=key, value=value, definition=meaning(tuple({**made, key: value}.items()))))
            except Declined as refusal:
                others.append(Rival(key=key, value=value, problem=str(refusal)))
        if any(rival.definition not in (None, own) for rival in others):
            decisions.append(decision)
            # An edit changes every place that it fits. A wording that states one of them has a narrower rival.
            rivals += [r for r in others if r.problem or r.definition != edited(own, key, r.value)]
    return Worded(reading, own, tuple(decisions), tuple(rivals))


def departures(decisions: list[Decision]) -> Iterator[Given]:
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
