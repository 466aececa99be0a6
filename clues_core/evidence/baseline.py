"""Table 1: age, sex, prior observation, the named covariates and the commonest earlier conditions and drugs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from clues_core.cohort.describe.protocol import covariate_words
from clues_core.cohort.sources import Scale
from clues_core.errors import Declined
from clues_core.evidence.at_risk import ageless
from clues_core.evidence.tables import Tables
from clues_core.records import Cell, Notice
from clues_core.records.comparisons import Baseline, Characteristic
from clues_core.records.definition import (
    INDEX,
    Age,
    Anchor,
    Brands,
    Cohort,
    CountPatients,
    Covariate,
    Definition,
    Events,
    Has,
    Measure,
    Not,
    Range,
    Rule,
    Share,
    Summary,
    Top,
    Topic,
    Trait,
    Window,
    find,
)
from clues_core.review.disclosure import WITHHELD
from clues_core.review.estimates import standardised_difference

_COMMONEST = 8
_NAMED = "Covariates"
_MANY = 0.05
_EVERY_CONCEPT = 1_000_000
Spread = tuple[float, float]  # a mean and its standard deviation


def baseline(tables: Tables, definition: Definition) -> Baseline:
    if isinstance(definition.measure, Brands):
        raise Declined("A list of brands comes from the vocabulary, so it has no patients to describe.")
    groups = definition.groups or (definition.cohort,)
    counted = {"groups": (), "measure": CountPatients(), "strata": (), "change": False, "covariates": ()}
    arms = [definition.replace(cohort=_members(group), concept_sets=definition.all_sets, **counted) for group in groups]
    counts = [int(tables.true(arm).rows[0][0] or 0) for arm in arms]
    # Half of a group that is not small must not be small either, or each masked cell could be only one number.
    hidden = [
        tables.hides(count) or tables.hides(count // 2) or tables.total_tells(own)
        for count, own in zip(counts, definition.arms(), strict=True)
    ]
    table = _Rows(tables, [None if masked else arm for arm, masked in zip(arms, hidden, strict=True)], counts)
    indexed = all(arm.cohort.entry for arm in arms)
    rows, remarks = list(table.people(indexed=indexed)), list(_remarks(groups, indexed=indexed))
    for covariate in definition.covariates:
        try:
            parts = table.parts(Share(Has(covariate.events)))
            rows += table.named(covariate, parts)
            if indexed and not covariate.events.windows:
                remarks.append(f"The row of {_name(covariate)} counts records after entry too.")
            if table.often_starts_at_entry(covariate, parts):
                remarks.append(f"Many first have {_name(covariate)} on the day of entry, which its row leaves out.")
            if table.warns_of(covariate):
                remarks.append(f"The data on {_name(covariate)} come with a warning. Ask about them to see it.")
        except Declined as refusal:
            remarks.append(f"There is no row for {_name(covariate)}. {refusal}")
    for domain in ("condition", "drug"):
        try:
            rows += table.commonest(domain, indexed=indexed)
        except Declined as refusal:
            remarks.append(f"No {domain}s are listed. {refusal}")
    if any(isinstance(value, str) for row in rows for value in row.values):
        remarks.append("A masked cell is a small count, or would reveal one.")
    return Baseline(
        groups=tuple(group.name or "All" for group in groups),
        patients=tuple(WITHHELD if masked else count for count, masked in zip(counts, hidden, strict=True)),
        rows=tuple(rows),
        remarks=tuple(remarks),
    )


def _members(group: Cohort) -> Cohort:
    """Each patient once. An age in each year limits person-time, not who is in the cohort."""
    rules = [kept for rule in group.rules for kept in ageless(rule)]
    rules += [Rule(Not(Has(events))) for events in group.until]
    return Cohort(group.entry, tuple(rules), "first" if group.repeats else group.keep)


def _name(covariate: Covariate) -> str:
    return " or ".join(f"“{topic.name}”" for topic in covariate.events.topics)


def _label(covariate: Covariate) -> str:
    words = covariate_words(covariate)
    return words[0].upper() + words[1:]


def _measures(covariate: Covariate) -> Iterator[Measure]:
    events = covariate.events
    yield Share(Has(events))
    if covariate.figure == "count":
        yield Summary(("mean", "sd"), "records", events=events)
    if covariate.figure == "last":
        last = Events(events.topics, windows=(Window(Anchor(events, "last"), Range(0, 0)),))
        yield Summary(("mean", "sd"), "value", events=last)


def _remarks(groups: Sequence[Cohort], *, indexed: bool) -> Iterator[str]:
    yield "It describes everyone who meets the rules, whether or not they add to the answer."
    if any(age.at == "yearly" for age in find(tuple(groups), Age)):
        yield "An age in each calendar year limits only a patient's time, so patients of every age are described."
    if not indexed:
        yield "Not everyone has an index date, so conditions and drugs are those recorded at any time."
    elif any(group.repeats for group in groups):
        yield "Each patient is described at their first entry."
    for group in (group for group in groups if group.until):
        yield f"Here, “{group.name}” is those who never leave that group."
    if len(groups) > 1:
        yield f"Standardised differences (SMD) are against “{groups[-1].name}”; beyond ±0.1 is usually taken as unlike."


class _Rows:
    """A group that is masked as a whole has no definition here, and is never queried."""

    def __init__(self, tables: Tables, arms: Sequence[Definition | None], counts: Sequence[int]) -> None:
        self._tables, self._arms, self._counts = tables, arms, counts

    def people(self, *, indexed: bool) -> Iterator[Characteristic]:
        if indexed:
            yield self._mean("Age at entry, years", Summary(("mean", "sd"), "age", INDEX))
        else:
            yield self._mean("Age at the end of the data, living or not", Summary(("mean", "sd"), "age", "end"))
        yield self._share("Patients", "Female", self.parts(Share(Trait("sex", "female"))))
        if indexed and "observation_period" in self._tables.warehouse.tables:
            try:
                yield self._mean("Prior observation, days", Summary(("mean", "sd"), "history", INDEX))
            except Declined:  # the table is empty
                return

    def named(self, covariate: Covariate, parts: Sequence[int]) -> list[Characteristic]:
        _, *summaries = _measures(covariate)
        found = [self._share(_NAMED, _label(covariate.replace(figure="any")), parts)]
        # A mean would give away a masked number of patients who have any.
        masked = [isinstance(value, str) for value in found[0].values]
        for summary in summaries:
            unit = "".join({s.name for arm in self._with(summary) for s in self._own_scales(arm, covariate)})
            label = _label(covariate) + f", {unit}" * bool(unit)
            found.append(self._mean(label, summary, masked).replace(section=_NAMED))
        return found

    def often_starts_at_entry(self, covariate: Covariate, before: Sequence[int]) -> bool:
        """An indication is often first recorded with the prescription, and would seem to be rare."""
        events = covariate.events
        days = next((window.days for window in events.windows), None)
        if not (days and days.high == -1):
            return False
        with_the_day = replace(events, windows=(Window(INDEX, Range(days.low, 0)),))
        by_then = self.parts(Share(Has(with_the_day)))
        gains = ((most - least, whole) for least, most, whole in zip(before, by_then, self._counts, strict=True))
        return any(gain > _MANY * whole and not self._tables.hides(gain) for gain, whole in gains)

    def parts(self, share: Measure) -> list[int]:
        return [int(rows[0][1] or 0) if rows else 0 for rows in self._each(share)]

    def _own_scales(self, arm: Definition, covariate: Covariate) -> list[Scale]:
        scales = self._tables.binding(arm).scales
        return [scales[topic, ""] for topic in covariate.events.topics if covariate.figure == "last"]

    def warns_of(self, covariate: Covariate) -> bool:
        def warnings(measure: Measure) -> set[Notice]:
            return {n for arm in self._with(measure) for n in self._tables.planner.bound(arm).notices if not n.note}

        return any(warnings(measure) - warnings(CountPatients()) for measure in _measures(covariate))

    def _with(self, measure: Measure) -> list[Definition]:
        return [arm.replace(measure=measure) for arm in self._arms if arm]

    def commonest(self, domain: str, *, indexed: bool) -> list[Characteristic]:
        records = Events((Topic(domain),), windows=(Window(INDEX, Range(None, -1)),) * indexed)  # type: ignore[arg-type]
        by_ingredient = domain == "drug" and self._has_ingredients(records)
        # Of two concepts with one name, the commoner is kept.
        found = [
            {str(row[0]): int(row[1] or 0) for row in reversed(rows)}
            for rows in self._each(Top(records, _EVERY_CONCEPT, ingredients=by_ingredient))
        ]
        # The order goes by what is shown, since it could tell which masked count is the larger.
        rank: dict[str, float] = {}
        for counts, whole in zip(found, self._counts, strict=True):
            for name in sorted(counts, key=counts.__getitem__, reverse=True)[: 2 * _COMMONEST]:
                if not self._tables.hides(counts[name]):
                    near_all = self._tables.hides(counts[name], whole)
                    rank[name] = max(rank.get(name, 0), 1 if near_all else counts[name] / whole)
        section = f"{domain.capitalize()}s {'before entry' if indexed else 'at any time'}"
        names = sorted(rank, key=lambda name: (-rank[name], name))[:_COMMONEST]
        return [self._share(section, name, [counts.get(name, 0) for counts in found]) for name in names]

    def _has_ingredients(self, records: Events) -> bool:
        try:
            for arm in self._with(Top(records, 1, ingredients=True)):
                self._tables.binding(arm)
        except Declined:
            return False
        return True

    def _each(self, measure: Measure) -> list[tuple[tuple[Cell, ...], ...]]:
        return [self._tables.true(arm.replace(measure=measure)).rows if arm else () for arm in self._arms]

    def _mean(self, label: str, measure: Measure, hidden: Sequence[bool] = ()) -> Characteristic:
        values: list[Cell] = []
        spreads: list[Spread | None] = []
        for arm, rows, kept_back in zip_longest(self._arms, self._each(measure), hidden):
            mean, sd, patients = rows[0] if rows else (None, None, 0)
            masked = arm is None or kept_back or self._tables.hides(int(patients or 0))
            known = isinstance(mean, int | float) and isinstance(sd, int | float) and not masked
            spreads.append((round(float(mean or 0), 2), round(float(sd or 0), 2)) if known else None)
            values.append(WITHHELD if masked else spreads[-1] and spreads[-1][0])
        details = tuple(spread and spread[1] for spread in spreads)
        return _row("Patients", label, values, details, spreads, counted=False)

    def _share(self, section: str, label: str, parts: Sequence[int]) -> Characteristic:
        values: list[Cell] = []
        spreads: list[Spread | None] = []
        for arm, part, whole in zip(self._arms, parts, self._counts, strict=True):
            values.append(self._tables.shown(part, whole) if arm else WITHHELD)
            share = part / whole if whole and values[-1] == part else None
            spreads.append(None if share is None else (share, math.sqrt(share * (1 - share))))
        details = tuple(spread and round(100 * spread[0], 2) for spread in spreads)
        return _row(section, label, values, details, spreads, counted=True)


def _row(
    section: str,
    label: str,
    values: Sequence[Cell],
    details: tuple[float | None, ...],
    spreads: Sequence[Spread | None],
    *,
    counted: bool,
) -> Characteristic:
    *others, last = spreads
    differences = tuple(standardised_difference(own, last) if own and last else None for own in others)
    return Characteristic(
        section=section, label=label, values=tuple(values), details=details, counted=counted, differences=differences
    )
