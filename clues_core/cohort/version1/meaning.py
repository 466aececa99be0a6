"""The conventions of version 1, where today's defaults differ."""

from collections.abc import Sequence
from dataclasses import replace

from clues_core.cohort.entry import define
from clues_core.cohort.plan import Plan
from clues_core.records import ConceptSet, Definition
from clues_core.records.definition import CALENDAR, AnnualPrevalence, Enrolled, Events, Observed, Rate, Survival, find


def as_version_1(plan: Plan, sets: Sequence[ConceptSet]) -> Definition:
    measure = plan.measure
    if isinstance(measure, Rate) and not measure.recurrent and measure.events.washout is not None:
        measure = replace(measure, events=replace(measure.events, washout=None), look_back=measure.events.washout)
    strata = tuple(replace(stratum, complete=stratum.by not in CALENDAR) for stratum in plan.strata)
    spans_periods = (
        isinstance(measure, Rate | Survival | AnnualPrevalence)
        or getattr(measure, "quantity", "") in ("history", "follow-up")
        or any(stratum.by == "follow-up" for stratum in strata)
        or any(find(plan, Observed))
        or any(enrolled.throughout for enrolled in find(plan, Enrolled))
        or any(events.washout is not None for events in find(plan, Events))
    )
    return define(replace(plan, measure=measure, strata=strata, periods_as_recorded=spans_periods), sets, exact=True)
