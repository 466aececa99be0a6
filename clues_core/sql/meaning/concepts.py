"""The concepts that a query looks for, and the columns in which it looks."""

from collections.abc import Iterator
from dataclasses import dataclass

from clues_core.sql.meaning.model import Model
from clues_core.sql.meaning.values import Scan, Value, column_of, stored, tests_in

CLINICAL = ("condition", "drug", "procedure", "measurement", "observation", "device")
# The CDM fixes these ids, and many vocabulary extracts leave them out.
FIXED = {
    8507: "male",
    8532: "female",
    8527: "white",
    8516: "black or African American",
    8515: "Asian",
    8657: "American Indian or Alaska Native",
    8557: "Native Hawaiian or other Pacific Islander",
    38003563: "Hispanic or Latino",
    38003564: "not Hispanic or Latino",
    9201: "inpatient visit",
    9202: "outpatient visit",
    9203: "emergency room visit",
    262: "emergency room and inpatient visit",
}
_BY_TEXT = {"concept_name": "named", "concept_code": "coded"}
_CASE_BLIND = ("lower", "upper", "trim")


@dataclass(frozen=True)
class ConceptTest:
    """A test of a patient table's concept column, made directly or through the vocabulary tables."""

    scan: Scan
    column: str
    ids: frozenset[int]
    texts: frozenset[str]  # names, patterns or codes, where no ids are given
    by: str  # "id", "named" or "coded"
    descendants: bool  # it goes through concept_ancestor
    mapped: bool  # it goes through concept_relationship
    negated: bool
    selects: bool
    test: Value

    @property
    def domain(self) -> str:
        return self.column.partition("_")[0]

    @property
    def source(self) -> bool:
        return "_source_" in self.column

    @property
    def main(self) -> bool:
        """Whether it says what the record is, and not, say, its type or unit."""
        kinds = [f"{self.domain}_{kind}" for kind in ("concept_id", "source_concept_id", "source_value")]
        return self.domain in (*CLINICAL, "visit") and self.column in kinds


def concept_tests(model: Model) -> list[ConceptTest]:
    links: dict[Value, list[Value]] = {}
    for left, right in model.equal:
        for a, b in ((left, right), (right, left)):
            for column in stored(a):
                links.setdefault(column, []).extend(stored(b))
    candidates = [(test, negated, c.selects) for c in model.conditions for test, negated in tests_in(c.value)]
    found = []
    for test, negated, selects in candidates:
        subject, constants = _tested(test)
        negated = negated != (test.op == "neq")
        for column in stored(subject) if constants else ():
            by = "coded" if column.name.endswith("_source_value") else _BY_TEXT.get(column.name, "id")
            if by == "id" and not ("concept_id" in column.name and all(map(_is_id, constants))):
                continue
            ids, texts = (frozenset(map(int, constants)), frozenset[str]()) if by == "id" else (frozenset(), constants)
            for target, route in _reached(column, links, ()):
                assert target.scan
                ways = "concept_ancestor" in route, "concept_relationship" in route
                found.append(ConceptTest(target.scan, target.name, ids, texts, by, *ways, negated, selects, test))
    return found


def cuts(model: Model) -> dict[Value, frozenset[int]]:
    """The tests that take concepts out of a set together with their descendants, each with those concepts."""
    found = {}
    for condition in model.conditions:
        subject, constants = _tested(test := condition.value)
        absent = subject.scan and subject.scan.table == "concept_ancestor" and subject.scan.need == "absent"
        if absent and subject.name == "ancestor_concept_id" and test.op != "neq" and all(map(_is_id, constants)):
            found[test] = frozenset(map(int, constants))
    return {test: ids for test, ids in found.items() if ids}


def _tested(test: Value) -> tuple[Value, frozenset[str]]:
    subject, constants = test, test.items
    if test.op == "in":
        subject = test.args[0]
    elif test.op in ("eq", "neq", "like", "ilike", "member"):
        subject, other = sorted(test.args, key=lambda side: not side.scans)
        listed = [part for part in other.walk() if part.op != "either"]  # a list may be given as VALUES or a UNION
        if all(part.op in ("number", "text") for part in listed):
            constants = frozenset(part.name for part in listed)
    while subject.op in _CASE_BLIND:
        subject = subject.args[0]
    return subject, constants


def _is_id(text: str) -> bool:
    return text.isdecimal() and len(text) < 19


def _reached(
    column: Value, links: dict[Value, list[Value]], path: tuple[Scan, ...]
) -> Iterator[tuple[Value, list[str]]]:
    """The patient columns that a test of this column restricts, with the vocabulary tables on the way."""
    scan = column.scan
    if scan is None or scan in path:
        return
    if scan.personal:
        yield column, [step.table for step in path]
        return
    exits = {
        "concept": ["concept_id"],
        "concept_ancestor": ["descendant_concept_id"],
        "concept_relationship": [name for name in ("concept_id_1", "concept_id_2") if name != column.name],
    }
    upward = scan.table == "concept_ancestor" and column.name != "ancestor_concept_id"
    for name in exits.get(scan.table, ()):
        for linked in dict.fromkeys(links.get(column_of(scan, name), ())):
            if not (upward and path):
                yield from _reached(linked, links, path if upward and linked.personal else (*path, scan))
