"""From the sketch of a question to its plan: loose limits find their place and references are settled."""

from dataclasses import replace
from datetime import date
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.grammar.references import References, limited, normal
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.soundness import check
from clues_core.cohort.plan import Plan, required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    DEATH,
    EVERYONE,
    Adherent,
    Age,
    All,
    Anchor,
    AnnualPrevalence,
    CountPatients,
    CountRecords,
    Criterion,
    Enrolled,
    Events,
    Has,
    Measure,
    Not,
    Observed,
    OnRecords,
    Period,
    Range,
    Rate,
    Share,
    Stratum,
    Summary,
    Survival,
    Top,
    Trait,
    When,
    Window,
    all_of,
    conjuncts,
    find,
    negate,
    rewrite,
)

PER_RECORD = ("duration", "episode", "gap", "value")


def assemble(s: Sketch, choices: Choices, today: date) -> Plan:
    measure: Measure = s.measure or CountPatients()
    cohort = rewrite(all_of(*s.cohort), _one_age)
    new_users = any(events.first or events.washout is not None for events in required_records(cohort))
    if isinstance(measure, Rate) and not measure.recurrent:
        measure = _with_look_back(measure, None if new_users else s.washout, choices)
    if s.washout is not None and (new_users or not isinstance(measure, Rate) or measure.recurrent):
        cohort = _with_washout(cohort, s.washout)
    groups = list(dict.fromkeys(s.groups))
    dated = ("year", "month") if not s.change else ("year",)
    if (s.change or s.trend) and not any(g.by in dated for g in groups):
        groups.append(Stratum("year", Reference(dated=False)))
    if isinstance(measure, Share) and s.share != "stated":
        measure, cohort = _share(s, measure, cohort, groups, choices, today)
    else:
        measure, cohort = _place_limits(s, measure, cohort, choices)
    own = _own_records(measure)
    numerator = measure.numerator if isinstance(measure, Share) else EVERYONE
    # Only windows may refer to the numerator's records: the denominator's ages must not depend on them.
    timed = References(required_records(cohort) + required_records(numerator), choices)
    cohort, numerator = timed.windows(cohort), timed.windows(numerator)
    cohort = _presuppose(cohort, numerator, s, choices)
    if own is not None:
        measure = replace(measure, events=timed.events(own))  # type: ignore[arg-type]
    if isinstance(measure, Share):
        measure = replace(
            measure,
            numerator=_date_criteria(
                numerator, References(required_records(cohort) + required_records(numerator), choices)
            ),
        )
    plan = _date_everything(Plan(measure, cohort, tuple(groups), s.change), s, choices)
    observed = s.observed_only
    if observed is None and any(find(plan, Events)) and not isinstance(plan.measure, Rate):
        observed = choices.pick("observation") == "yes"
    plan = rewrite(replace(plan, observed_only=bool(observed)), lambda p: normal(p) if type(p) is Anchor else p)
    # An age or an observation time reads best after the record that dates it.
    ordered = sorted(conjuncts(plan.cohort), key=lambda c: isinstance(c, Age | Observed) - isinstance(c, Trait))
    plan = replace(plan, cohort=all_of(*ordered))
    check(plan)
    return plan


def _one_age(part: Any) -> Any:
    """ "Over 40 but under 60" is one range; as two, each could be met at a different record."""
    if not isinstance(part, All):
        return part
    items: list[Criterion] = []
    for item in part.items:
        at = next((i for i, o in enumerate(items) if isinstance(item, Age) and _same_date(o, item)), None)
        if at is None or not isinstance(item, Age) or not isinstance(other := items[at], Age):
            items.append(item)
            continue
        shared = [_overlap(a, b) for a in other.ranges for b in item.ranges]
        shared = [r for r in shared if r.low is None or r.high is None or r.low <= r.high]
        if not shared:
            raise Declined("No age meets both age limits. Join them with “or”.")
        items[at] = Age(tuple(shared), other.at if item.at == UNDATED else item.at)
    return all_of(*items)


def _same_date(other: Criterion, age: Age) -> bool:
    return isinstance(other, Age) and (other.at == age.at or UNDATED in (other.at, age.at))


def _overlap(a: Range, b: Range) -> Range:
    lows, highs = [r.low for r in (a, b) if r.low is not None], [r.high for r in (a, b) if r.high is not None]
    return Range(max(lows, default=None), min(highs, default=None), a.shown_strictly and b.shown_strictly)


def _with_washout(cohort: Criterion, days: int) -> Criterion:
    new = [events for events in required_records(cohort) if events.first or events.washout is not None]
    if len(new) != 1:
        raise Declined("It is unclear what the washout applies to. Say “new users of … with a 365-day washout”.")
    return rewrite(cohort, lambda part: replace(part, first=False, washout=days) if part == new[0] else part)


def _with_look_back(rate: Rate, stated: int | None, choices: Choices) -> Rate:
    days = next((d for d in (rate.events.washout, stated) if d is not None), None)
    return replace(
        rate, events=replace(rate.events, washout=(int(choices.pick("look_back")) if days is None else days) or None)
    )


def _own_records(measure: Measure) -> Events | None:
    return measure.events if isinstance(measure, CountRecords | Summary | Top | Rate | AnnualPrevalence) else None


def _limit_last(criterion: Criterion, period: Period | None, windows: list[Window]) -> Criterion:
    """Gives loose limits to the last record that the criterion names."""
    if period is None and not windows:
        return criterion
    items = list(conjuncts(criterion))
    for at in reversed(range(len(items))):
        item = items[at]
        inner = item.item if isinstance(item, Not) else item
        # On "no record in this window" a further limit would let more patients in, not fewer.
        if isinstance(inner, Adherent) or (isinstance(item, Not) and any(find(item, Window))):
            break
        if isinstance(inner, OnRecords):
            inner = replace(inner, events=limited(inner.events, period, windows))
            items[at] = negate(inner) if isinstance(item, Not) else inner
            return all_of(*items)
        if any(find(item, Has)):
            break
    raise Declined("It is unclear what the time limit applies to. Put it right after the record that it limits.")


def _place_limits(s: Sketch, measure: Measure, cohort: Criterion, choices: Choices) -> tuple[Measure, Criterion]:
    if isinstance(measure, Rate | AnnualPrevalence):
        if s.period and measure.period:
            raise Declined("The question gives two periods. Keep one.")
        measure = replace(measure, period=s.period or measure.period)
        if not s.windows:
            return measure, cohort
        if isinstance(measure, Rate) and len(s.windows) == 1 and _from_then_on(s.windows[0]):
            return replace(measure, start=s.windows[0].anchor), cohort
        raise Declined("A rate can start at a record (“after diagnosis”), but takes no other window. Ask for the risk.")
    if isinstance(measure, Survival) and any(window.anchor_date == "end" for window in s.windows):
        raise Declined("Survival is counted from the start of a record. For a hospital stay, say “after discharge”.")
    if (own := _own_records(measure)) is not None:
        return replace(measure, events=limited(own, s.period, s.windows)), cohort  # type: ignore[arg-type]
    if isinstance(measure, Share):
        return replace(measure, numerator=_limit_last(measure.numerator, s.period, s.windows)), cohort
    dated = [item for item in conjuncts(cohort) if isinstance(item, Has) and item.events.plain]
    if s.period and len(dated) > 1 and choices.pick("scope", open=True, among=("last", "each")) == "each":
        cohort = all_of(*(_limit_last(c, s.period, []) if c in dated[:-1] else c for c in conjuncts(cohort)))
    return measure, _limit_last(cohort, s.period, s.windows)


def _from_then_on(window: Window) -> bool:
    return window in (Window(window.anchor, Range(0)), Window(window.anchor, Range(1)))


def _share(
    s: Sketch, measure: Share, cohort: Criterion, groups: list[Stratum], choices: Choices, today: date
) -> tuple[Measure, Criterion]:
    numerator, period, windows = measure.numerator, s.period, s.windows
    numerator = rewrite(numerator, _one_age)
    if len(windows) == 2 and windows[0].anchor == Reference() and windows[1].days in (Range(0), Range(1)):
        windows = [replace(windows[1], days=windows[0].days)]  # "the 1-year mortality after a stroke"
    prevalence = s.share in ("prevalence", "point", "lifetime") and not windows
    years = [g for g in groups if g.by == "year"]
    if years and (prevalence or (s.share != "risk" and not required_records(cohort))):
        if not isinstance(numerator, Has) or numerator.count != Range(1) or windows or numerator.events.windows:
            raise Declined("A share by calendar year takes one kind of record, as in “annual prevalence of asthma”.")
        carried = s.share == "lifetime" or (prevalence and choices.pick("prevalent", open=True) == "carried")
        events = replace(numerator.events, period=None)
        return AnnualPrevalence(events, carried, period or numerator.events.period, measure.per), cohort
    if s.share == "risk" and not windows and required_records(cohort):
        windows = [Window(Reference(), Range(0 if numerator == Has(Events((DEATH,))) else 1))]
    if not prevalence:
        return replace(measure, numerator=_limit_last(numerator, period, windows)), cohort
    if period is None and s.share != "point":
        if s.share == "lifetime" or choices.pick("denominator", open=True, among=("all", "observed")) == "all":
            return measure, cohort
        return measure, all_of(cohort, Enrolled(Period(date(today.year, 1, 1), today)))
    period = period or Period(today, today)
    if s.share == "point" and period.start != period.end:
        raise Declined("A point prevalence needs one day, as in “on 2015-07-01”.")
    carried = s.share == "lifetime" or period.start == period.end or choices.pick("prevalent", open=True) == "carried"
    window = Period(None, period.end) if carried else period
    if window != Period():
        numerator = rewrite(
            numerator, lambda p: replace(p, events=limited(p.events, window, [])) if isinstance(p, Has) else p
        )
    if choices.pick("denominator", open=True, among=("observed", "all")) == "observed":
        cohort = all_of(cohort, Enrolled(period))
    s.age_at = s.age_at or (period.end or today).year
    return replace(measure, numerator=numerator), cohort


def _presuppose(cohort: Criterion, numerator: Criterion, s: Sketch, choices: Choices) -> Criterion:
    """ "Never took aspirin before their stroke" is said of patients who had a stroke."""
    known = {events.topics for events in required_records(cohort) + required_records(numerator)}
    needed = []
    for part in (cohort, *([] if s.share == "stated" else [numerator])):
        for item in conjuncts(part):
            inner = item.item if isinstance(item, Not) else item
            for timing in inner.events.windows if isinstance(inner, OnRecords) else ():
                events = timing.anchor.events
                if events.topics in known or (part is cohort and item is inner):
                    continue
                if part is numerator and s.share == "patients":
                    order = ("all", "anchored") if item is inner else ("anchored", "all")
                    if choices.pick("denominator", open=True, among=order) == "all":
                        continue
                needed.append(Has(events))
    return all_of(*needed, cohort)


def _date_criteria(criterion: Criterion, references: References, at: When | None = None) -> Criterion:
    def settle(part: Any) -> Any:
        if isinstance(part, Age):
            undated = isinstance(part.at, Reference) and not part.at.dated
            return replace(part, at=references.age_date(at if at and undated else part.at))
        if isinstance(part, Observed) and part.anchor:
            return replace(part, anchor=references.anchor(part.anchor))
        return part

    return rewrite(criterion, settle)


def _date_everything(plan: Plan, s: Sketch, choices: Choices) -> Plan:
    """Settles the dates of the ages, the breakdowns and the measure, and requires the records that they rest on."""
    measure, cohort = plan.measure, plan.cohort
    yearly = isinstance(measure, Rate | AnnualPrevalence)
    own = None if yearly or isinstance(measure, Top) else _own_records(measure)
    per_record = isinstance(measure, CountRecords) or (isinstance(measure, Summary) and measure.quantity in PER_RECORD)
    if isinstance(measure, Summary) and measure.quantity in ("time-to", "records"):
        own = None
    named = [
        a.events
        for a in find((measure, plan.strata, s.age_at), Anchor)
        if a.events.topics and not _in_timing(a, measure)
    ]
    required = required_records(cohort) or ([] if own else named)
    references = References(([own] if own else []) + required, choices)

    # Where a row is a record, or a patient in a year, the age that goes with it is the age at that record.
    row = Anchor(own, "any") if own and per_record else None
    groups = [g if yearly and g.by == "year" else _date_group(g, references, row, choices) for g in plan.strata]
    row = row or next(
        (g.at for g in groups if g.by in ("year", "month") and isinstance(g.at, Anchor) and not yearly), None
    )
    age_at = "yearly" if yearly else s.age_at
    undated = [c for c in conjuncts(cohort) if isinstance(c, Age) and isinstance(c.at, Reference) and not c.at.dated]
    moved = None
    if row and row.which == "any" and len(undated) == 1 and not row.events.ages and not age_at:
        if choices.pick("age_at", open=True, among=("record", "end")) == "record":
            moved = replace(row.events, ages=undated[0].ranges)
            cohort = all_of(*(c for c in conjuncts(cohort) if c is not undated[0]))
        else:
            age_at = "end"
    cohort = _date_criteria(cohort, references, age_at)
    groups = [_date_age_group(g, references, age_at or row, choices) for g in groups]
    measure = _date_measure(measure, references, s.age_at, bool(required_records(cohort)))
    groups = [Stratum("year") if yearly and g.by == "year" else g for g in groups]
    if isinstance(measure, AnnualPrevalence) and Stratum("year") not in groups:
        groups.append(Stratum("year"))
    have = required_records(cohort)
    anchors = [g.at for g in groups] + [getattr(measure, name, None) for name in ("at", "start")]
    needed = [
        Has(a.events) for a in anchors if isinstance(a, Anchor) and a.events != own and not _implied(a.events, have)
    ]
    plan = replace(plan, measure=measure, cohort=all_of(*needed, cohort), strata=tuple(dict.fromkeys(groups)))
    return rewrite(plan, lambda p: moved if p == row.events else p) if moved and row else plan


def _in_timing(anchor: Anchor, measure: Measure) -> bool:
    return any(timing.anchor is anchor for timing in find(measure, Window))


def _implied(events: Events, have: list[Events]) -> bool:
    return any(e == events or (events.plain and set(e.topics) <= set(events.topics)) for e in have)


def _date_group(group: Stratum, references: References, row: Anchor | None, choices: Choices) -> Stratum:
    if group.by == "age" or not isinstance(group.at, Anchor):
        return group
    at = group.at
    unsaid = isinstance(at, Reference) and not at.said
    if row and unsaid and group.by != "follow-up" and at.events.topics in ((), row.events.topics):
        return replace(group, at=row)
    which = "first" if group.by == "follow-up" else "any"
    if group.by in ("year", "month") and unsaid:
        which = choices.pick("year_of", open=True)
    return replace(group, at=references.anchor(at, which, last=True))


def _date_age_group(group: Stratum, references: References, at: When | None, choices: Choices) -> Stratum:
    if group.by != "age" or group.at is None:
        return group
    undated = isinstance(group.at, Reference) and not group.at.dated
    width = group.width or int(choices.pick("age_width"))
    return Stratum("age", references.age_date(at if at and undated else group.at, once=True), width)


def _date_measure(measure: Measure, references: References, age_at: When | None, has_entry: bool) -> Measure:
    if isinstance(measure, Summary):
        measure = replace(measure, statistics=measure.statistics or ("mean",))
        if measure.quantity == "age" and measure.at is not None:
            undated = isinstance(measure.at, Reference) and not measure.at.dated
            return replace(measure, at=references.age_date(age_at if age_at and undated else measure.at, once=True))
        if isinstance(measure.at, Anchor):
            return replace(measure, at=references.anchor(measure.at))
    if isinstance(measure, Survival):
        return replace(measure, start=references.anchor(measure.start))
    # In "the incidence of stroke among patients with AF", time at risk starts with the AF.
    if isinstance(measure, Rate) and (measure.start or (has_entry and not measure.recurrent)):
        return replace(measure, start=references.anchor(measure.start or Reference()))
    return measure
