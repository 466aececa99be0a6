"""A query's unit, records, windows and filters, as values that can be said or compared."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from clues_core.sql.meaning.concepts import ConceptTest, concept_tests, cuts
from clues_core.sql.meaning.conditions import Phrasing
from clues_core.sql.meaning.dates import Bound, age_limit, bounds_of
from clues_core.sql.meaning.labels import Naming, date_label, domain_of, has_words, noun_of
from clues_core.sql.meaning.model import Aggregate, Model
from clues_core.sql.meaning.picks import is_pick
from clues_core.sql.meaning.units import counted_rows, counts_patients
from clues_core.sql.meaning.values import Scan, Value, is_person, parts, stored

Nodes = list[exp.Expr | None]
_STATISTICS = {"avg": "mean", "min": "minimum", "max": "maximum", "stddevsamp": "standard deviation"} | dict.fromkeys(
    ("percentilecont", "percentiledisc", "quantile"), "quantile"
)


@dataclass
class Subject:
    """The records that a query selects from one table. Scans that select the same ones are one subject."""

    scans: list[Scan]
    tests: list[ConceptTest]
    label: str

    @property
    def domain(self) -> str:
        return domain_of(self.scans[0])

    @property
    def ids(self) -> frozenset[int]:
        return frozenset(i for test in self.tests for i in test.ids)

    @property
    def texts(self) -> frozenset[str]:
        return frozenset(text for test in self.tests for text in test.texts)

    @property
    def descendants(self) -> bool:
        return any(test.descendants for test in self.tests)

    @property
    def source(self) -> bool:
        return any(test.source for test in self.tests)

    @property
    def pick(self) -> str:
        return next((scan.pick for scan in self.scans if scan.pick), "any")

    @property
    def absent(self) -> bool:
        return all(scan.need == "absent" for scan in self.scans)


@dataclass
class Limits:
    """Inclusive limits on the days from one date to another, or on an age."""

    low: float | None = None
    high: float | None = None
    detail: str = ""
    said: tuple[str, ...] = ()  # the dates, with "first" or "last"
    about: tuple[str, ...] = ()  # the same without those words
    nodes: Nodes = field(default_factory=list)

    def turned(self) -> "Limits":
        """The same window, counted from the other date."""
        low, high = (None if days is None else -days for days in (self.high, self.low))
        return replace(self, low=low, high=high, said=self.said[::-1], about=self.about[::-1])

    def narrow(self, low: float | None, high: float | None, test: Value) -> None:
        self.low = max((x for x in (self.low, low) if x is not None), default=None)
        self.high = min((x for x in (self.high, high) if x is not None), default=None)
        self.nodes.append(test.node)


@dataclass(frozen=True)
class Measure:
    action: str  # "counts", or "takes the mean of age over"
    units: str  # "patients"
    node: exp.Expr | None

    @property
    def text(self) -> str:
        return f"{self.action} {self.units}"


@dataclass
class Facts:
    measures: list[Measure]
    groups: list[str]
    windows: list[Limits] = field(default_factory=list)  # about a date, and the date that it is counted from
    ages: list[Limits] = field(default_factory=list)  # about the date at which the age is taken
    filters: dict[str, Nodes] = field(default_factory=dict)
    verbatim: dict[str, Nodes] = field(default_factory=dict)  # conditions for which there are no plain words
    cases: dict[str, Nodes] = field(default_factory=dict)  # tests within a figure, which drop no rows
    tested: dict[str, frozenset[object]] = field(default_factory=dict)  # what each filter and case looks at
    reads: list[frozenset[object]] = field(default_factory=list)  # the same for every condition


def subjects_of(model: Model, naming: Naming) -> list[Subject]:
    tests = [test for test in concept_tests(model) if test.main and not test.negated]
    found: dict[object, Subject] = {}
    for scan in model.scans:
        if scan.personal and scan.table != "person":
            own = [test for test in tests if test.scan is scan]
            own = [test for test in own if test.selects] or own
            key = (scan.table, scan.need == "absent", frozenset((test.ids, test.texts) for test in own))
            subject = found.setdefault(key, Subject([], [], noun_of(scan)))
            subject.scans.append(scan)
            subject.tests += own
    subjects = list(found.values())
    nouns = [subject.label for subject in subjects]
    for subject in subjects:
        names = [naming.name(i) for i in naming.widest(subject.ids)] + sorted(t.strip("%") for t in subject.texts)
        if len(names) == 1 or (names and nouns.count(subject.label) > 1):
            head = names[0] + " (or other)" * (len(names) > 1)
            subject.label = head if head.lower().endswith(subject.label) else f"{head} {subject.label}"
    labels = [subject.label for subject in subjects]
    for subject in subjects:
        if subject.absent and labels.count(subject.label) > 1:
            subject.label = f"excluding {subject.label}"
    return subjects


def facts_of(model: Model, subjects: list[Subject], naming: Naming, dialect: str) -> Facts:
    labels = {scan: subject.label for subject in subjects for scan in subject.scans}
    tests = concept_tests(model)
    phrasing = Phrasing(model, labels, tests, naming, dialect)
    shown = {part for _, value in model.result.columns for part in _figures(value)}
    figures = [aggregate for aggregate in model.aggregates if aggregate.value in shown]
    within_keys = {part for figure in figures for key in figure.keys for part in key.walk()}
    figures = [figure for figure in figures if figure.value not in within_keys]
    keys = [key for figure in figures for key in figure.keys]
    windows: dict[tuple[Value, ...], Limits] = {}
    ages: dict[object, Limits] = {}
    facts = Facts(
        measures=[Measure(*_measure(model, figure, phrasing), figure.value.node) for figure in figures],
        groups=list(dict.fromkeys(phrasing.key(key) for key in keys)),
    )
    defining = {test.test for subject in subjects for test in subject.tests}
    left_out = cuts(model)
    for condition in model.conditions:
        test = condition.value
        facts.reads.append(_tested(test))
        if not condition.selects:
            # Labels of groups are left to the SQL; a test that decides who counts is not.
            if any(test in figure.value.walk() or _filters(figure, test) for figure in figures):
                words = phrasing.say(test) or phrasing.quote(test)
                facts.cases.setdefault(words, []).append(test.node)
                facts.tested[words] = _tested(test)
        elif _is_link(test) or (len(test.scans) == 1 and defining.issuperset(parts(test, "or"))):
            continue
        elif test in left_out:
            words = f"without {naming.concepts(left_out[test])}, with all descendants"
            facts.filters.setdefault(words, []).append(test.node)
            facts.tested[words] = _tested(test)
        elif model.compares_years(test):
            facts.verbatim.setdefault(phrasing.quote(test), []).append(test.node)
        elif (bounds := bounds_of(test)) and has_words(bounds[0].later, bounds[0].earlier):
            for bound in bounds:
                _add_window(windows, bound, labels)
        elif age := age_limit(test):
            limits = ages.setdefault(
                (age.at, frozenset(test.scans)), Limits(about=(date_label(age.at, labels, picks=False),))
            )
            limits.narrow(age.low, age.high, test)
            limits.detail, limits.said = "date" if age.exact else "year", (date_label(age.at, labels),)
        elif is_pick(test) and any(scan.pick for scan in test.scans):
            continue
        elif words := phrasing.say(test):
            facts.filters.setdefault(words, []).append(test.node)
            facts.tested[words] = _tested(test)
        else:
            facts.verbatim.setdefault(words := phrasing.quote(test), []).append(test.node)
            facts.tested[words] = _tested(test)
    facts.windows, facts.ages = _distinct(windows.values()), _distinct(ages.values())
    return facts


def _tested(test: Value) -> frozenset[object]:
    """The stored columns and the aggregates in a test. Two tests of the same ones are about the same thing."""
    columns = {(domain_of(part.scan), part.name) for part in test.walk() if part.op == "column" and part.scan}
    return frozenset({*columns, *(part.op for part in test.walk() if part.serial)})


def _figures(value: Value) -> list[Value]:
    """The aggregates that a column shows, also through a UNION or a running total."""
    found = [part for part in value.walk(within_row=True) if part.serial]
    passed = [part for part in found if part.op == "either" or part.name == "window"]
    return found + [figure for part in passed for arg in part.args for figure in _figures(arg)]


def _filters(figure: Aggregate, test: Value) -> bool:
    return figure.value.node is not None and any(node is test.node for node in figure.value.node.walk())


def _measure(model: Model, figure: Aggregate, phrasing: Phrasing) -> tuple[str, str]:
    value = figure.value
    if figure.counts:
        if counts_patients(model, figure):
            return "counts", "patients"
        if counted_rows(model, figure):
            return "counts", "records"
        return "counts", f"distinct values of {phrasing.key(value.args[0])}" if figure.distinct else "rows"
    rows = figure.rows
    over = (
        "groups"
        if not rows.persons
        else "records"
        if model.dependencies.loose(rows.persons, rows.grain)
        else "patients"
    )
    if value.op == "avg" and figure.of_flags:
        return "gives a share of", over
    subject = phrasing.key(value.args[0]) if value.args else "rows"
    return f"takes the {_STATISTICS.get(value.op, value.op)} of {subject} over", over if value.personal else "rows"


def _is_link(test: Value) -> bool:
    """A join on ids only says which rows belong together; whether they must exist is said with the subject."""
    inner = test.args[0] if test.op == "not" else test
    if inner.op == "exists" or not test.scans:
        return inner.op in ("exists", "boolean") or (test.op == "eq" and test.args[0] == test.args[1])
    if inner.op == "is":
        return is_person(inner.args[0]) or (test is inner and all(scan.need == "absent" for scan in test.scans))
    if inner.op not in ("eq", "member"):
        return False
    sides = [[column.name for column in stored(side)] for side in inner.args]
    linked = all(sides) and all("_id" in name for side in sides for name in side)
    return all(map(is_person, inner.args)) or (linked and test is inner and "visit_occurrence_id" not in sides[0])


def _add_window(windows: dict[tuple[Value, ...], Limits], bound: Bound, labels: Mapping[Scan, str]) -> None:
    dates = (bound.later, bound.earlier)
    later, earlier = (date_label(date, labels, picks=False) for date in dates)
    said = tuple(date_label(date, labels) for date in dates)
    if later == earlier:
        # Two records of one kind: the one that the query reads second is "another".
        second = [s for s in labels if s in bound.later.scans + bound.earlier.scans][-1] in bound.later.scans
        other = date_label(bound.later, labels, picks=False, article="another")
        later, earlier = (other, earlier) if second else (later, other)
        said = (other, said[1]) if second else (said[0], other)
    step = {"year": 365, "month": 365 / 12}.get(bound.calendar, 1)
    days = bound.days - step if bound.strict and math.isclose(bound.days % 1, 0) else bound.days
    if limits := windows.get(dates[::-1]):
        limits.narrow(-days, None, bound.test)
    else:
        limits = windows.setdefault(dates, Limits(said=said, about=(later, earlier)))
        limits.narrow(None, days, bound.test)
    limits.detail = limits.detail or bound.calendar


def _distinct(found: Iterable[Limits]) -> list[Limits]:
    """A step that is read twice states its limits twice."""
    return list({(limits.about, limits.low, limits.high, limits.detail): limits for limits in found}.values())
