"""What an interpretation would mean under each other option of its decisions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from clues_core.authors.planner.reader import Given, Reader, Reading, Source
from clues_core.cohort.edits import edited
from clues_core.cohort.plan import is_entry_event
from clues_core.errors import Declined
from clues_core.records import Decision, Definition, Option, Rival
from clues_core.records.definition import Age, Rate, Risk, Share, Survival, find

_ADULT = 20
# Which event a date belongs to is the finest distinction, and in a risk so are these. They come after all the others.
_FINE_IN_A_RISK = ("index", "direction")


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


def other_options(decisions: Sequence[Decision], definition: Definition) -> list[tuple[Decision, Option]]:
    """Those that somebody could mean, the likeliest first. Every decision gets a turn before any gets a second."""
    ranked = []
    for decision in (decision for decision in decisions if decision.open):
        others = [
            o for o in decision.options if o.value != decision.value and _meant(definition, decision.key, o.value)
        ]
        late = decision.key == "reference" or (decision.key in _FINE_IN_A_RISK and _is_risk(definition))
        ranked += [((late, turn), decision, o) for turn, o in enumerate(others)]
    return [(decision, option) for _, decision, option in sorted(ranked, key=lambda entry: entry[0])]


def departures(decisions: Sequence[Decision], definition: Definition) -> Iterator[Given]:
    """Other sets of choices, nearest first."""
    singles = [(decision.key, option.value) for decision, option in other_options(decisions, definition)]
    singles.sort(key=lambda single: single[0] != "horizon")  # each of those was asked for
    yield from ((single,) for single in singles)
    yield from ((a, b) for a, b in combinations(singles, 2) if a[0] != b[0])


def _is_risk(definition: Definition) -> bool:
    measure = definition.measure
    return isinstance(measure, Rate | Risk | Survival) or (isinstance(measure, Share) and measure.follow_up is not None)


def _meant(definition: Definition, key: str, value: str) -> bool:
    """The other options stay on offer for a person to choose. They only take no place of their own."""
    if key == "direction":
        # A risk looks ahead.
        return not (value == "around" and isinstance(definition.measure, Risk))
    if key != "age_at" or value not in ("any", "end"):
        return True
    entries = [arm.cohort.entry for arm in definition.arms() if arm.cohort.entry]
    if entries and _is_risk(definition):
        return False  # the age is part of the baseline
    entered = any(is_entry_event(events) for entry in entries for events in entry.events)
    children = any(
        limits.high is not None and limits.high < _ADULT for age in find(definition, Age) for limits in age.ranges
    )
    return value == "any" or not (entered or children)
