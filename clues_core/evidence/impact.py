"""Decision impact: the answer with each decision changed in turn."""

from collections.abc import Callable, Collection
from dataclasses import replace

from clues_core.authors.planner.planner import Planner
from clues_core.cohort.saved import definition_of
from clues_core.errors import Declined
from clues_core.evidence.shared_scans import Bound, run_together
from clues_core.records import Decision, Interpretation, Table
from clues_core.records.definition import Brands, CountPatients, Definition, Survival, Top
from clues_core.records.evidence import Impact, Lever, Outcome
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


def variants(planner: Planner, reading: Interpretation) -> tuple[list[Bound], dict[Choice, int | str]]:
    """The distinct definitions, the reading's own first, and for each choice its place or why it has none."""
    plans: list[Bound] = []

    def place(choice: Choice | None) -> int:
        definition = planner.variant(reading, *choice) if choice else definition_of(reading)
        found = headline(definition)[0], next(iter(planner.bound(definition).bindings.values()))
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
    plans, places = variants(planner, reading)
    tables = run_together(plans, warehouse)
    true, shown = [table.rows[0][0] for table in tables], [mask(table).rows[0][0] for table in tables]
    units = [table.columns[0].replace("_", " ") for table in tables]
    ranked = []
    for decision in _decisions(reading):
        found = [places[decision.key, option.value] for option in decision.options]
        outcomes = tuple(
            Outcome(value=o.value, label=o.label, problem=at)
            if isinstance(at, str)
            else Outcome(value=o.value, label=o.label, answer=shown[at], unit=units[at])
            for o, at in zip(decision.options, found, strict=True)
        )
        answers = [true[at] for at in found if isinstance(at, int)]
        figures = [a for a in answers if isinstance(a, int | float)]
        swing = max(figures, default=0) - min(figures, default=0)
        moves = swing > 1e-9 * max(map(abs, figures), default=0) or 0 < len(figures) < len(answers)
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
    return Impact(answer=shown[0], unit=units[0], levers=levers, remark=headline(definition_of(reading))[1])


def _decisions(reading: Interpretation) -> list[Decision]:
    # The width of an age group changes the breakdown and never the total.
    return [d for d in reading.decisions if len(d.options) > 1 and d.key != "age_width"]
