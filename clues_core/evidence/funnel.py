"""Attrition: how many patients and records are left after the entry and after each rule."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from clues_core.authors.planner.planner import Planner
from clues_core.cohort.describe import Describer, fits_a_sentence
from clues_core.cohort.entry import flatten, index_as_anchor, leading_traits, simplified
from clues_core.cohort.plan import required_records
from clues_core.cohort.recovery import definition_of
from clues_core.cohort.sources import Binding
from clues_core.evidence.at_risk import ageless, count_followed, follow_up_steps
from clues_core.evidence.impact import Mask, headline
from clues_core.evidence.shared_scans import run_together, side_by_side
from clues_core.records import Cell, Interpretation, Table
from clues_core.records.definition import (
    QUALIFIED,
    AnnualPrevalence,
    Cohort,
    CountEntries,
    CountPatients,
    CountRecords,
    Criterion,
    Definition,
    Entry,
    Events,
    Has,
    Index,
    Rate,
    Risk,
    Rule,
    Share,
    Summary,
    Survival,
    all_of,
    conjuncts,
    find,
)
from clues_core.records.evidence import Funnel, FunnelStep
from clues_core.review.disclosure import WITHHELD
from clues_core.warehouse import Warehouse

_AT_RISK = Rate | Risk | Survival
_LAST_STEPS = {  # by the measure, the column of its result that has the step
    Summary: ("patients", "… who have a value"),
    AnnualPrevalence: ("numerator", "Numerator: … who have the record"),
    Rate: ("events", "Numerator: events in their time at risk"),
    Risk: ("events", "Numerator: events in their time at risk"),
}


@dataclass(frozen=True)
class _Step:
    label: str
    cohort: Cohort
    numerator: tuple[Criterion, ...] = ()  # the part of it that is met so far
    stays: bool = False  # it counts those who have a stay, and is shown only if that leaves somebody out


def funnel(planner: Planner, warehouse: Warehouse, interpretation: Interpretation, mask: Mask) -> Funnel:
    whole = definition_of(interpretation)
    binding = next(iter(planner.bound(whole).bindings.values()))
    found = [_of_one(arm, binding, warehouse, mask) for arm in whole.arms()]
    if not whole.groups:
        return found[0]
    groups = zip(whole.groups, found, strict=True)
    steps = tuple(step.replace(group=group.name) for group, own in groups for step in own.steps)
    kinds = " or ".join(dict.fromkeys(own.records_of for own in found if own.records_of))
    return found[0].replace(steps=steps, records_of=kinds)


def _of_one(whole: Definition, binding: Binding, warehouse: Warehouse, mask: Mask) -> Funnel:
    measure = whole.measure
    steps = list(_steps(whole))
    counts = [_count(whole, step) for step in steps]
    counted = _counted(whole)
    if counted and any(s.table.name.endswith("_era") for t in counted.topics for s in binding.selectors.get(t, ())):
        counted = None  # eras are not records
    records = [_records(count, counted) for count in counts] if counted else []
    final = [headline(whole)[0]] if type(measure) in _LAST_STEPS else []
    true = run_together([(d, binding) for d in (*counts, *records, *final)], warehouse)
    true[: len(counts)] = [
        _numerator(t) if isinstance(d.measure, Share) else t for d, t in zip(counts, true, strict=False)
    ]
    shown = [mask(table) for table in true]
    found = [
        FunnelStep(
            label=step.label,
            persons=shown[i].rows[0][0],
            records=shown[len(steps) + i].rows[0][0] if counted else None,
            numerator=bool(step.numerator),
        )
        for i, step in enumerate(steps)
    ]
    persons, later = [table.rows[0][0] for table in true[: len(steps)]], list(follow_up_steps(whole))
    if steps[-1].stays and persons[-1] == persons[-2]:
        del found[-1], persons[-1]
    followed = side_by_side([(d, binding) for _, d in later], warehouse, count_followed) if later else []
    for (label, _), table in zip(later, followed, strict=True):
        lead = "At risk: " if isinstance(measure, _AT_RISK) and table is followed[-1] else ""
        found.append(FunnelStep(label=lead + label, persons=mask(table).rows[0][0]))
        persons.append(table.rows[0][0])
    name, label = _LAST_STEPS.get(type(measure), ("", ""))
    if final and name in true[-1].columns:
        at = true[-1].columns.index(name)
        found.append(FunnelStep(label=label, persons=shown[-1].rows[0][at], numerator=name != "patients"))
        persons += [] if isinstance(measure, Rate) and measure.recurrent else [true[-1].rows[0][at]]
    found = _beside_denominator(found, persons, mask)
    remark = "" if isinstance(measure, Survival) else headline(whole)[1]
    if isinstance(measure, Share) and measure.of == "entries":
        remark = f"These are patients. The answer counts their entries. {remark}".strip()
    records_of = Describer().events(Events(counted.topics), many=True) if counted else ""
    return Funnel(steps=tuple(found), records_of=records_of, remark=remark)


def _steps(whole: Definition) -> Iterator[_Step]:
    cohort, measure, words = whole.cohort, whole.measure, Describer()
    rules = [kept for rule in cohort.rules for kept in ageless(rule)]
    rules += [Rule(Has(measure.events))] if isinstance(measure, CountRecords) else []
    entry, sentence = cohort.entry, fits_a_sentence(whole)
    implied = entry and flatten(whole) and entry.events[0] in required_records(simplified(cohort.criterion))
    entered_at = None if implied or not entry else leading_traits([rule.criterion for rule in rules])
    seen: list[Criterion] = []
    step = _Step("All patients", Cohort())
    yield step

    def narrowed(criterion: Criterion, name: str = "") -> Iterator[tuple[str, Criterion]]:
        for item in [criterion] if name else _criteria(criterion):
            if name or item not in seen:
                seen.append(item)
                yield name or f"… who {words.criterion(index_as_anchor(item, whole) if sentence else item)}", item

    for at in range(len(rules) + 1):
        if entry and at == entered_at:
            for label, narrower in _entries(entry, words):
                step = _Step(label, replace(step.cohort, entry=narrower))
                seen += map(Has, narrower.events[:1] if len(narrower.events) == 1 else ())
                yield step
        for label, item in narrowed(rules[at].criterion, rules[at].name) if at < len(rules) else ():
            own = entry if any(find(item, Index)) else step.cohort.entry
            step = _Step(label, Cohort(own, (*step.cohort.rules, Rule(item))))
            yield step
    if entry and entry.atlas and cohort.exit and isinstance(measure, CountPatients | CountEntries):
        within = " and reaches into the period" * bool(cohort.exit.period)
        yield _Step(f"… with a stay that does not end before it starts{within}", cohort, stays=True)
    for label, item in narrowed(measure.numerator) if isinstance(measure, Share) else ():
        step = _Step(f"Numerator: {label}", cohort, (*step.numerator, item))
        yield step


def _entries(entry: Entry, words: Describer) -> Iterator[tuple[str, Entry]]:
    """Having a record at all is a step of its own, before the limits on it."""
    unlimited = tuple(dict.fromkeys(Events(events.topics) for events in entry.events))
    for events in dict.fromkeys((unlimited, entry.events)):
        yield f"… who {' or '.join(words.criterion(Has(e)) for e in events)}", Entry(events, entry.which)
    if entry.observed:
        before, after = entry.observed_before or 0, entry.observed_after or 0
        days = f"{before} observed days before such a record and {after} after"
        yield f"… with {days if before or after else 'such a record under observation'}", replace(entry, having=None)
    if entry.having:
        yield f"… with such a record {words.having(entry.having)}", entry


def _criteria(criterion: Criterion) -> Iterator[Criterion]:
    for item in conjuncts(criterion):
        if isinstance(item, Has) and item.count.low:
            yield Has(Events(item.events.topics))
        yield item


def _count(whole: Definition, step: _Step) -> Definition:
    cohort = step.cohort if step.stays else replace(step.cohort, exit=None)
    # These are known only once all rules have been applied.
    if step.numerator and (cohort.keep != "all" or QUALIFIED in find(step.numerator, Index)):
        return whole.model_copy(update={"measure": Share(all_of(*step.numerator)), "strata": (), "change": False})
    cohort = replace(cohort, rules=(*cohort.rules, *map(Rule, step.numerator)))
    return whole.model_copy(update={"cohort": cohort, "measure": CountPatients(), "strata": (), "change": False})


def _numerator(table: Table) -> Table:
    return Table(columns=("patients",), rows=((table.rows[0][table.columns.index("numerator")],),), kinds=("count",))


def _counted(whole: Definition) -> Events | None:
    """The records that are counted beside the patients."""
    if (plan := flatten(whole)) is None:
        return None
    own = [Has(plan.measure.events)] if isinstance(plan.measure, CountRecords) else []
    numerator = [plan.measure.numerator] if isinstance(plan.measure, Share) else []
    return next(iter(required_records(all_of(*own, plan.cohort, *numerator))), None)


def _records(count: Definition, counted: Events) -> Definition:
    """All records of the topic, until the step that limits them."""
    limited = (plan := flatten(count)) and counted in required_records(plan.cohort)
    return count.model_copy(update={"measure": CountRecords(counted if limited else Events(counted.topics))})


def _beside_denominator(steps: list[FunnelStep], true: list[Cell], mask: Mask) -> list[FunnelStep]:
    """As in the answer, a numerator a few short of its denominator is masked."""
    whole = max(i for i, step in enumerate(steps) if not step.numerator)
    masked = list(steps)
    for part in range(whole + 1, len(true)):
        pair = Table(columns=("numerator", "denominator"), rows=((true[part], true[whole]),), kinds=("count", "count"))
        for i, shown in zip((part, whole), mask(pair).rows[0], strict=True):
            if shown != steps[i].persons:
                masked[i] = steps[i].replace(persons=shown, records=steps[i].records and WITHHELD)
    return masked
