"""Decision impact: the answer with each decision changed in turn."""

from collections.abc import Callable, Collection
from dataclasses import replace

from clues_core.authors.planner.planner import Planner
from clues_core.cohort.compile import compile_definition
from clues_core.cohort.recovery import definition_of
from clues_core.errors import Declined
from clues_core.evidence.shared_scans import Bound, run_together, table_of
from clues_core.evidence.table_changes import differ, largest_change
from clues_core.records import Decision, Interpretation, Table
from clues_core.records.definition import Brands, CountPatients, Definition, Survival, Top
from clues_core.records.evidence import CellChange, Impact, Lever, Outcome
from clues_core.review.disclosure import WITHHELD
from clues_core.review.labels import column_label
from clues_core.warehouse import Warehouse

Mask = Callable[[Table], Table]
Choice = tuple[str, str]


def headline(whole: Definition) -> tuple[Definition, str]:
    """What gives the one figure that stands for a result, and what that figure is where it is not the whole."""
    measure = whole.measure
    remark = "The figure is the total, without the breakdown." if whole.strata else ""
    if isinstance(measure, Top | Brands):
        measure, remark = CountPatients(), "The figure is the number of patients behind the list."
    if isinstance(measure, Survival) and measure.days is None and not measure.median:
        measure, remark = replace(measure, days=365), f"The figure is survival at one year. {remark}".strip()
    return whole.model_copy(update={"measure": measure, "strata": (), "change": False}), remark


def _total(whole: Definition) -> Definition:
    return headline(whole.arms()[0])[0]


def variants(
    planner: Planner, reading: Interpretation, form: Callable[[Definition], Definition] = _total
) -> tuple[list[Bound], dict[Choice, int | str]]:
    """The distinct definitions in this form, the reading's own first, and each choice's place or why it has none."""
    plans: list[Bound] = []

    def place(choice: Choice | None) -> int:
        definition = planner.variant(reading, *choice) if choice else definition_of(reading)
        found = form(definition), next(iter(planner.bound(definition).bindings.values()))
        if found not in plans:
            plans.append(found)
        return plans.index(found)

    place(None)
    places: dict[Choice, int | str] = {}
    for decision in _decisions(reading):
        for option in decision.options:
            choice = decision.key, option.value
            try:
                places[choice] = 0 if option.value == decision.value else place(choice)
            except Declined as refusal:
                places[choice] = str(refusal)
    return plans, places


def impact(
    planner: Planner, warehouse: Warehouse, reading: Interpretation, mask: Mask, settled: Collection[str] = ()
) -> Impact:
    plans, places = variants(planner, reading, lambda whole: whole)
    short = [(_total(whole), binding) for whole, binding in plans]
    distinct = [plan for at, plan in enumerate(short) if plan not in short[:at]]
    counted = run_together(distinct, warehouse)
    totals = [counted[distinct.index(plan)] for plan in short]
    # Equal totals can hide a breakdown that is not equal.
    tables = [
        total if plan == brief else table_of(compile_definition(*plan).sql("duckdb"), warehouse)
        for plan, brief, total in zip(plans, short, totals, strict=True)
    ]
    true, shown = [total.rows[0][0] for total in totals], [mask(total).rows[0][0] for total in totals]
    units, masked = [column_label(total.columns[0]) for total in totals], [mask(table) for table in tables]
    changes = [largest_change(masked[0], table) for table in masked]
    changes = [
        _safe(c, masked[0], mask) if c and (c.row or shown[at] == shown[0]) else None for at, c in enumerate(changes)
    ]
    ranked = []
    for decision in _decisions(reading):
        found = [places[decision.key, option.value] for option in decision.options]
        outcomes = tuple(
            Outcome(value=o.value, label=o.label, problem=at)
            if isinstance(at, str)
            else Outcome(value=o.value, label=o.label, answer=shown[at], unit=units[at], change=changes[at])
            for o, at in zip(decision.options, found, strict=True)
        )
        ran = [at for at in found if isinstance(at, int)]
        figures = [figure for at in ran if isinstance(figure := true[at], int | float)]
        cells = [o.change.size for o in outcomes if o.change and o.change.column == totals[0].columns[0]]
        swing = max([max(figures, default=0) - min(figures, default=0), *cells])
        moves = any(differ(results[0], results[at]) for at in ran for results in (totals, tables))
        lever = Lever(
            key=decision.key,
            question=decision.label,
            chosen=decision.value,
            outcomes=outcomes,
            moves=moves,
            settled=decision.key in settled,
        )
        ranked.append((swing, lever))
    levers = tuple(lever for _, lever in sorted(ranked, key=lambda pair: (not pair[1].moves, -pair[0])))
    whole = definition_of(reading)
    remark = " ".join([headline(whole)[1], *(f"The group shown is “{g.name}”." for g in whole.groups[:1])]).strip()
    return Impact(answer=shown[0], unit=units[0], levers=levers, remark=remark)


def _safe(change: CellChange, table: Table, mask: Mask) -> CellChange:
    """Side by side, two counts tell their difference."""
    if (change.column, "count") not in zip(table.columns, table.kinds, strict=True):
        return change
    # As its second column, it does not join a series of counts.
    apart = Table(columns=("", "difference"), rows=(("", change.size),), kinds=("label", "count"))
    return change if mask(apart).rows[0][1] == change.size else change.replace(after=WITHHELD)


def _decisions(reading: Interpretation) -> list[Decision]:
    # The width of an age group changes the breakdown and never the total.
    return [d for d in reading.decisions if len(d.options) > 1 and d.key != "age_width"]
