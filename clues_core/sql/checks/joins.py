"""Rows of patients that meet without being tied to the same person."""

from collections.abc import Iterator
from itertools import combinations

from clues_core.sql.checks.fault import Fault, tables
from clues_core.sql.meaning.dates import bounds_in, is_date
from clues_core.sql.meaning.model import Meeting, Model, Relation
from clues_core.sql.meaning.values import COMPARISONS, Scan, Value, is_person, stored, tests_in

_RECORD_IDS = ("_occurrence_id", "_exposure_id", "_era_id", "_period_id", "_detail_id")
_OWN_IDS = ("measurement_id", "observation_id", "note_id", "specimen_id", "episode_id")
_ANY_RECORD = ("event_id", "fact_id_1", "fact_id_2")


def join_faults(model: Model) -> Iterator[Fault]:
    groups = {scan: frozenset({scan}) for scan in model.scans}
    tests = [test for condition in model.conditions for test, _ in tests_in(condition.value)]
    # A query that compares the two persons in any way, as for matched controls, pairs them on purpose.
    pairs = model.equal + [(t.args[0], t.args[1]) for t in tests if t.op in COMPARISONS and t.op != "eq"]
    fixed = [(a, b) for pair in model.equal for a, b in (pair, pair[::-1]) if is_person(a) and b.number is not None]
    fixed += [(t.args[0], Value("number", name=min(t.items))) for t in _required(model) if len(t.items) == 1]
    pairs += [(a, b) for (a, one), (b, other) in combinations(fixed, 2) if one.name == other.name and is_person(a)]
    for left, right in pairs:
        if _ties(left, right):
            joined = frozenset(other for scan in (*left.scans, *right.scans) for other in groups[scan])
            groups |= dict.fromkeys(joined, joined)
    for meeting in model.meetings:
        apart: list[set[Scan]] = []
        for side in (side for side in meeting.sides if not _is_a_figure(side, model)):
            reach = {other for person in side.persons for scan in person.scans for other in groups[scan]}
            apart = [*(g for g in apart if not g & reach), reach.union(*(g for g in apart if g & reach))]
        if len(apart) > 1 and not _is_harmless(meeting, apart, tests, model):
            names = [tables([s for s in group if s.table != "person"] or group) for group in apart[:2]]
            yield Fault(
                "person-join",
                f"combines {' with '.join(sorted(names))} without tying them to the same person, "
                "so one patient's records are matched with everybody else's. Join them on person_id.",
            )


def _required(model: Model) -> list[Value]:
    return [condition.value for condition in model.conditions if condition.selects and condition.value.op == "in"]


def _is_a_figure(side: Relation, model: Model) -> bool:
    """One row picked by its rank, as a percentile is, or rows that only serve to number something."""
    values = [value for _, value in side.columns]
    if not values or any(map(is_person, values)):
        return False
    read = [part for value in values for part in value.walk(within_row=True) if part.scan or part.serial]
    if read and all(part.op == "place" and len(part.args) == 1 for part in read):
        return True
    return bool(side.grain) and not model.dependencies.loose((), side.grain)


def _ties(left: Value, right: Value) -> bool:
    if is_person(left) and is_person(right):
        return True
    a, b = ({column.name.removeprefix("preceding_") for column in stored(side)} for side in (left, right))
    if not (a and b and all(name.endswith((*_RECORD_IDS, *_OWN_IDS, *_ANY_RECORD)) for name in a | b)):
        return False
    return bool(a & b) or any(name.endswith(_ANY_RECORD) for name in a | b)


def _is_harmless(meeting: Meeting, apart: list[set[Scan]], tests: list[Value], model: Model) -> bool:
    def spans(*values: Value) -> bool:
        return sum(any(group.intersection(value.scans) for value in values) for group in apart) > 1

    if meeting.only_if_dated:
        dated = [(b.later, b.earlier) for condition in model.conditions for b in bounds_in(condition.value)]
        dated += [pair for pair in model.equal if all(map(is_date, pair))]
        # The latest date of the whole table is one value, and no patient's record.
        return not any(spans(a, b) and not (a.serial or b.serial) for a, b in dated)
    # Cases crossed with the population, only to count each side's distinct patients.
    counted = [a.value for a in meeting.aggregates if a.distinct and a.counts and not spans(a.value)]
    every_side = all(any(group.intersection(value.scans) for value in counted) for group in apart)
    return every_side and len(counted) == len(meeting.aggregates) and not any(map(spans, tests))
