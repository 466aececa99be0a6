"""Groups against each other, crude and directly standardised. The database counts; no patient's row leaves it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clues_core.cohort.compile.groups import shared_patients
from clues_core.evidence.at_risk import ageless
from clues_core.evidence.tables import Tables
from clues_core.records import Table
from clues_core.records.comparisons import Comparison, Estimate, GroupFigure
from clues_core.records.definition import (
    INDEX,
    Age,
    Anchor,
    Born,
    CountPatients,
    Definition,
    Events,
    Index,
    Rate,
    Risk,
    Share,
    Stratum,
    Summary,
    Survival,
    Trait,
    When,
    find,
)
from clues_core.review import estimates
from clues_core.review.estimates import Measured
from clues_core.review.intervals import stated_bounds
from clues_core.review.labels import column_label

_BAND = 10  # years of age
_LEAST_KEPT = 0.7  # of each group, in the strata that all groups have
_LEAST_PATIENTS = 5  # of each group in a stratum. A share of fewer is often 0 or 1, with no variance
_FEW_STRATA = 6  # with fewer, a standardised figure can be solved for one stratum's count
_ONCE_EACH = ("age", "year", "history", "follow-up", "time-to", "records", "covered", "adherence", "observed")
_DESCRIPTIVE = "This describes the groups. They may differ in other ways, so it does not show a cause."


def comparable(definition: Definition) -> bool:
    """Whether each group has one figure with an interval."""
    measure = definition.measure
    if not definition.groups:
        return False
    if isinstance(measure, Summary):
        several = any(group.repeats for group in definition.groups) or any(
            anchor.which == "any" for anchor in find(measure.at, Anchor)
        )
        once = measure.quantity in _ONCE_EACH or (measure.combines and not measure.by_visit)
        return "mean" in measure.statistics and once and not several
    if isinstance(measure, Survival):
        return bool(measure.days) and not measure.median
    by_years = any(stratum.by == "years-since" for stratum in definition.strata)
    return isinstance(measure, Share | Rate | Risk) and not by_years


def compare(tables: Tables, definition: Definition) -> Comparison | None:
    """Over all strata of any breakdown. None unless the definition is `comparable`."""
    if not comparable(definition):
        return None
    measure = definition.measure
    measure = replace(measure, statistics=("mean", "sd")) if isinstance(measure, Summary) else measure
    whole = definition.replace(measure=measure, strata=(), change=False)
    names, totals = [group.name for group in whole.groups], [tables.true(arm) for arm in whole.arms()]
    hidden = [
        _is_masked(tables, total) or tables.total_tells(arm)
        for total, arm in zip(totals, definition.arms(), strict=True)
    ]
    crude = [next(iter(_measured(tables, arm, t).values()), None) for arm, t in zip(whole.arms(), totals, strict=True)]
    by = confounders(whole)
    adjusted, remarks = _standardised(tables, whole, by) if by and all(crude) and not any(hidden) else ([], [])
    scale = 1 if isinstance(measure, Summary) else getattr(measure, "per", 100)
    remarks += ["The figures are those of each whole group, without the breakdown."] * bool(definition.strata)
    remarks += ["A masked figure rests on a small count, or would reveal one."] * any(hidden)
    remarks += _dependence(tables, whole)
    return Comparison(
        unit=column_label(totals[0].columns[0]),
        crude=_figures(names, crude, hidden, scale),
        standardised=_figures(names, adjusted, hidden, scale) if adjusted else (),
        standardised_for=" and ".join(stratum.by for stratum in by) if adjusted else "",
        remarks=(_DESCRIPTIVE, *remarks),
    )


def _is_masked(tables: Tables, total: Table) -> bool:
    shown = tables.mask(total).rows
    return len(shown) != len(total.rows) or any(seen[0] != row[0] for seen, row in zip(shown, total.rows, strict=True))


def _measured(tables: Tables, arm: Definition, table: Table) -> dict[tuple[object, ...], Measured]:
    """By the labels of the strata. One without a figure is left out."""
    measure, width, found = arm.measure, len(arm.strata), dict[tuple[object, ...], Measured]()
    sizes = {}
    if isinstance(measure, Risk | Survival):
        sizes = {row[:width]: row[width] for row in tables.true(arm.replace(measure=CountPatients())).rows}
    for row, bounds in zip(table.rows, stated_bounds(table), strict=True):
        key = row[:width]
        value, *behind = (cell if isinstance(cell, int | float) else None for cell in row[width:])
        if value is None:
            continue
        if isinstance(measure, Risk | Survival):
            # An estimate of 0 or 100% has no interval of its own, so it takes that of a plain share.
            size = int(sizes.get(key) or 1)
            plain = estimates.share(round(value / 100 * size), size)
            found[key] = (
                estimates.censored_share(value / 100, bounds[0] / 100, bounds[1] / 100, size) if bounds else plain
            )
        elif behind[0] is None or not behind[1]:
            continue
        elif isinstance(measure, Summary):
            found[key] = estimates.mean(value, behind[0], int(behind[1]))
        elif isinstance(measure, Rate):
            found[key] = estimates.rate(int(behind[0]), behind[1])
        else:
            found[key] = estimates.share(int(behind[0]), int(behind[1]))
    return found


def confounders(d: Definition) -> tuple[Stratum, ...]:
    """Age and sex, less what sets the groups apart or is itself measured."""
    sexes = {frozenset(t for t in find(group, Trait) if t.trait == "sex") for group in d.groups}
    ages = {
        frozenset([*(a.ranges for a in find(g, Age)), *find(g, Born), *(e.ages for e in find(g, Events) if e.ages)])
        for g in d.groups
    }
    of_age = getattr(d.measure, "quantity", "") == "age" or any(find(d.measure, Age)) or any(find(d.measure, Born))
    of_sex = any(trait.trait == "sex" for trait in find(d.measure, Trait))
    by_age = [Stratum("age", _age_date(d), _BAND)] * (len(ages) == 1 and not of_age)
    return (*by_age, *[Stratum("sex")] * (len(sexes) == 1 and not of_sex))


def _age_date(d: Definition) -> When:
    if isinstance(d.measure, Rate):
        return "yearly"
    indexed = any(find(d.measure, Index)) and not any(group.repeats for group in d.groups)
    return INDEX if indexed else "end"


def _standardised(tables: Tables, d: Definition, by: tuple[Stratum, ...]) -> tuple[list[Measured], list[str]]:
    """The standard population is all groups together, in the strata that each of them has."""
    what = " and ".join(stratum.by for stratum in by)
    arms = d.replace(strata=by).arms()
    results = [tables.true(arm) for arm in arms]
    groups = [_measured(tables, arm, table) for arm, table in zip(arms, results, strict=True)]
    least = 0 if isinstance(d.measure, Rate) else _LEAST_PATIENTS
    common = [key for key in groups[0] if all(key in group and group[key].size >= least for group in groups)]
    kept = [sum(g[key].size for key in common) / (sum(stratum.size for stratum in g.values()) or 1) for g in groups]
    if min(kept) < _LEAST_KEPT:
        return [], [f"The groups are too small, or overlap too little in {what}, to be standardised."]
    if len(common) < _FEW_STRATA and any(tables.mask(table).rows != table.rows for table in results):
        return [], [f"Figures standardised for {what} could reveal a small count, and are not shown."]
    weights = [sum(group[key].size for group in groups) for key in common]
    dates: dict[object, str] = {"yearly": "age in each calendar year", INDEX: "age at entry", "end": "year of birth"}
    strata = " and ".join(f"{_BAND}-year bands of {dates[s.at]}" if s.by == "age" else "sex" for s in by)
    remark = f"Standardised directly to all groups together, by {strata}."
    remark += " Strata that some group lacks, or nearly lacks, are left out." if min(kept) < 1 - 1e-9 else ""
    return [estimates.standardised([group[key] for key in common], weights) for group in groups], [remark]


def _figures(
    names: Sequence[str], found: Sequence[Measured | None], hidden: Sequence[bool], scale: float
) -> tuple[GroupFigure, ...]:
    shown = [None if masked else figure for figure, masked in zip(found, hidden, strict=True)]
    last, rows = shown[-1], []
    for name, own, masked in zip(names, shown, hidden, strict=True):
        row = GroupFigure(name=name, figure=_rounded(own.scaled(scale) if own else None), masked=masked)
        if own and last and name != names[-1]:
            ratio, difference = estimates.ratio(own, last), estimates.difference(own, last, scale)
            row = row.replace(ratio=_rounded(ratio), difference=_rounded(difference))
        rows.append(row)
    return tuple(rows)


def _rounded(estimate: Estimate | None) -> Estimate | None:
    """With every digit, a weighted sum could be taken apart."""
    return estimate and Estimate(**{name: float(f"{value:.5g}") for name, value in estimate})


def _dependence(tables: Tables, d: Definition) -> Iterator[str]:
    """What the intervals assume and this comparison does not meet."""
    measure = d.measure
    if getattr(measure, "recurrent", False) or getattr(measure, "of", "") == "entries":
        yield "A patient can count more than once. The intervals ignore that, and may be too narrow."
    if any(group.until for group in d.groups):
        yield "A patient's time counts in one group up to the first record, and in the other from then on."
    elif len({frozenset(age for age in find(group, Age) if age.at == "yearly") for group in d.groups}) > 1:
        yield "A patient can add time to several groups, by their age in each year. The intervals ignore that."
    elif _overlap(tables, d):
        yield "Some patients are in more than one group. The intervals take the groups as separate."


def _overlap(tables: Tables, d: Definition) -> bool:
    groups = [replace(one, rules=tuple(kept for rule in one.rules for kept in ageless(rule))) for one in d.groups]
    counts = d.replace(measure=CountPatients(), groups=groups)
    return bool(tables.warehouse.lookup(shared_patients(counts, tables.binding(counts)))[0][0])
