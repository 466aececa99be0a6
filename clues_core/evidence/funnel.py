"""Attrition: how many patients and records are left after each criterion."""

from dataclasses import replace

from clues_core.authors.planner.planner import Planner
from clues_core.cohort.plan import (
    EVERYONE,
    Age,
    AnnualPrevalence,
    CountRecords,
    Criterion,
    Events,
    Has,
    Plan,
    Rate,
    Share,
    Summary,
    Survival,
    all_of,
    conjuncts,
)
from clues_core.cohort.references import entries
from clues_core.evidence.impact import Mask, headline
from clues_core.evidence.together import run_together
from clues_core.records import Cell, Interpretation, Table
from clues_core.records.evidence import Funnel, FunnelStep
from clues_core.review.disclosure import WITHHELD
from clues_core.warehouse import Warehouse

_LAST_STEPS = {
    "patients": "… who have a value",
    "denominator": "… who were observed in the period",
    "numerator": "Numerator: … who have the record",
    "events": "Numerator: events in their time at risk",
}


def funnel(planner: Planner, warehouse: Warehouse, reading: Interpretation, mask: Mask) -> Funnel:
    plan, bound = planner.variant(reading, None)
    binding, measure, words = next(iter(bound.bindings.values())), plan.measure, planner.describer
    steps: list[tuple[str, Criterion]] = [("All patients", EVERYONE)]
    own = [Has(measure.events)] if isinstance(measure, CountRecords) else []
    numerator = measure.numerator if isinstance(measure, Share) else EVERYONE
    for prefix, part in (("… who ", all_of(plan.cohort, *own)), ("Numerator: … who ", numerator)):
        for item in _criteria(part):
            if (narrower := all_of(steps[-1][1], item)) != steps[-1][1]:
                steps.append((prefix + words.criterion(item), narrower))
    counted = next(iter(entries(all_of(*own, plan.cohort, numerator))), None)
    if counted and any(s.table.name.endswith("_era") for topic in counted.topics for s in binding.selectors[topic]):
        counted = None  # eras are not records
    plans = [Plan(cohort=cohort, observed_only=plan.observed_only) for _, cohort in steps]
    if counted:
        plans += [replace(p, measure=CountRecords(_records(counted, p.cohort))) for p in plans]
    final = isinstance(measure, Summary | Rate | AnnualPrevalence)
    plans += [headline(plan)[0]] * final
    true = run_together([(p, binding) for p in plans], warehouse)
    tables = [mask(table) for table in true]
    figures: list[Cell] = [table.rows[0][0] for table in tables]
    found = [
        FunnelStep(label=label, persons=figures[i], records=figures[len(steps) + i] if counted else None)
        for i, (label, _) in enumerate(steps)
    ]
    if isinstance(measure, Share):
        found = _beside_denominator(found, [table.rows[0][0] for table in true], mask)
    if final:
        last = dict(zip(tables[-1].columns, tables[-1].rows[0], strict=True))
        found += [FunnelStep(label=label, persons=last[name]) for name, label in _LAST_STEPS.items() if name in last]
    remark = "Follow-up starts from these patients." if isinstance(measure, Survival) else headline(plan)[1]
    records_of = words.events(Events(counted.topics), many=True) if counted else ""
    return Funnel(steps=tuple(found), records_of=records_of, remark=remark)


def _beside_denominator(steps: list[FunnelStep], true: list[Cell], mask: Mask) -> list[FunnelStep]:
    """As in the answer, a numerator a few short of its denominator is masked."""
    whole = max(i for i, step in enumerate(steps) if not step.label.startswith("Numerator"))
    masked = list(steps)
    for part in range(whole + 1, len(steps)):
        pair = Table(columns=("numerator", "denominator"), rows=((true[part], true[whole]),), kinds=("count", "count"))
        for i, shown in zip((part, whole), mask(pair).rows[0], strict=True):
            if shown != steps[i].persons:
                masked[i] = steps[i].replace(persons=shown, records=steps[i].records and WITHHELD)
    return masked


def _criteria(criterion: Criterion) -> list[Criterion]:
    """Having a record at all is a step of its own, before the limits on it."""
    found: list[Criterion] = []
    for item in conjuncts(criterion):
        if isinstance(item, Has):
            found.append(Has(Events(item.events.topics)))
        if not (isinstance(item, Age) and item.at == "yearly"):
            found.append(item)
    return found


def _records(counted: Events, cohort: Criterion) -> Events:
    """All records of the topic, until the step that limits them."""
    return counted if counted in entries(cohort) else Events(counted.topics)
