"""What a follow-up can change in a definition. Each takes one without groups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from clues_core.cohort.arms import side_by_side
from clues_core.cohort.entry import checked
from clues_core.cohort.plan import Plan, dating_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    CALENDAR,
    INDEX,
    QUALIFIED,
    Age,
    Alive,
    Anchor,
    AnnualPrevalence,
    CountEntries,
    CountPatients,
    CountRecords,
    Criterion,
    Definition,
    Enrolled,
    Entry,
    Events,
    Exit,
    Has,
    Index,
    Observed,
    OnRecords,
    Period,
    Rate,
    Risk,
    Rule,
    Share,
    Stratum,
    Summary,
    Survival,
    Top,
    Topic,
    Trait,
    When,
    Window,
    conjuncts,
    find,
    rewrite,
)


def _with(d: Definition, **changes: Any) -> Definition:
    """Unchecked, since the concept sets are brought in line at the end."""
    return d.model_copy(update=changes)


def finished(d: Definition, **changes: Any) -> Definition:
    return checked(**dict(d) | changes)


def each_group(d: Definition, change: Callable[[Definition], Definition]) -> Definition:
    arms = [change(arm) for arm in d.arms()]
    if d.groups and (len(set(map(_marks, arms))) < len(set(map(_marks, d.arms()))) or _loses_a_mark(d.arms(), arms)):
        raise Declined("That changes what sets the groups apart. Ask the whole question anew.")
    changed = together(arms) if d.groups else arms[0]
    if changed == d:
        raise Declined("That changes nothing in the earlier question.")
    return changed


def together(arms: Sequence[Definition]) -> Definition:
    parts = tuple((arm.cohort, arm.measure, arm.strata, arm.cohorts) for arm in arms)
    used = {(topic.domain, topic.name) for topic in find(parts, Topic)}
    sets = dict.fromkeys(own for arm in arms for own in arm.concept_sets if (own.domain, own.name) in used)
    shared = {"concept_sets": list(sets), "cohorts": list(dict.fromkeys(own for arm in arms for own in arm.cohorts))}
    if len({(replace(arm.cohort, name=""), arm.measure) for arm in arms}) < len(arms):
        raise Declined("Two of the groups would be the same patients.")
    whole = side_by_side([finished(arm, **shared) for arm in arms]) if len(arms) <= 10 else None
    if whole is None:
        raise Declined("With this change the groups cannot be measured alike. Ask the whole question anew.")
    return whole


def _marks(arm: Definition) -> frozenset[object]:
    """What a group's name can speak of."""
    topics = [(topic.domain, topic.name, topic.strength) for topic in find((arm.cohort, arm.measure), Topic)]
    limits = [(e.period, e.value, e.length) for e in find(arm.cohort, Events)]
    ages = [age.ranges for age in find(arm.cohort, Age)]
    return frozenset((*topics, *ages, *find(arm.cohort, Trait), *(one for own in limits for one in own if one)))


def _loses_a_mark(old: Sequence[Definition], new: Sequence[Definition]) -> bool:
    shared = frozenset.intersection(*map(_marks, old))
    return any(_marks(before) - shared - _marks(after) for before, after in zip(old, new, strict=True))


def kind_of(item: Criterion) -> str:
    """What a criterion on the person is about. Another of the same kind takes its place."""
    traits = {trait.trait for trait in find(item, Trait)}
    return "" if any(find(item, Has)) else "age" if any(find(item, Age)) else traits.pop() if len(traits) == 1 else ""


def without(d: Definition, unwanted: Callable[[Criterion], bool]) -> Definition:
    """Less the criteria for which `unwanted` is true. A rule that loses a part loses its name, which said more."""
    rules: list[Rule] = []
    for rule in d.cohort.rules:
        kept = [item for item in conjuncts(rule.criterion) if not unwanted(item)]
        rules += [rule] if len(kept) == len(conjuncts(rule.criterion)) else map(Rule, kept)
    return _with(d, cohort=replace(d.cohort, rules=tuple(rules)))


def narrowed(d: Definition, items: Sequence[Criterion]) -> Definition:
    new = [Rule(item) for item in items if item not in conjuncts(d.cohort.criterion)]
    return _with(d, cohort=replace(d.cohort, rules=(*d.cohort.rules, *new)))


def restricted(d: Definition, items: Sequence[Criterion], *, later: bool) -> Definition:
    """Narrowed as the whole question would be: nobody counts before they meet a criterion that is met `later`."""
    measure, entry = d.measure, d.cohort.entry
    ends = [item.period.end for item in find(d.cohort, Enrolled) if item.period.end]
    if isinstance(measure, Share) and ends:
        by_then = Period(None, ends[0])
        items = rewrite(tuple(items), lambda p: replace(p, period=by_then) if isinstance(p, Events) and p.plain else p)
    first = next((item for item in items if isinstance(item, Has)), None)
    if isinstance(measure, Rate | AnnualPrevalence) and first and entry is None and measure.start is None:
        rate = isinstance(measure, Rate)
        items = [item for item in items if item != Has(first.events)]
        start = QUALIFIED if rate and any(find(tuple(items), Has)) else INDEX
        cohort = replace(d.cohort, entry=Entry((first.events,)), exit=Exit() if rate else None)
        d = _with(d, cohort=cohort, measure=replace(measure, start=start))
    elif later and isinstance(measure, Rate | Risk | Survival) and measure.start == INDEX and not d.cohort.repeats:
        d = _with(d, measure=replace(measure, start=QUALIFIED))
    return narrowed(d, items)


def age_date(d: Definition) -> When | None:
    """When this definition takes ages, if that is settled."""
    dates = [age.at for age in find((d.cohort, d.measure), Age)] + [s.at for s in d.strata if s.by == "age"]
    years = [item.period.end.year for item in find(d.cohort, Enrolled) if item.period.end]
    yearly = isinstance(d.measure, AnnualPrevalence) or (isinstance(d.measure, Rate) and d.cohort.entry is None)
    return next(iter([*dates, *years]), "yearly" if yearly else None)


def broken_down(
    d: Definition, strata: Sequence[Stratum], lasts: Callable[[Events], bool], *, at_entry: bool = False
) -> Definition:
    """By year, a share counts the records of earlier years too if what they record `lasts`, unless it is `at_entry`."""
    measure, new = d.measure, []
    case = measure.numerator if isinstance(measure, Share) and not any(find(measure, Index)) else None
    if any(s.by == "year" for s in strata) and not at_entry and isinstance(case, Has) and case == Has(case.events):
        period = next((item.period for item in find(d.cohort, Enrolled)), case.events.period)
        start = INDEX if d.cohort.entry else None
        carried = not case.events.period.start if case.events.period else lasts(case.events)
        measure = AnnualPrevalence(replace(case.events, period=None), carried, period, measure.per, start)  # type: ignore[union-attr]
        d = without(d, lambda item: isinstance(item, Enrolled | Alive))
        d = _with(d, cohort=rewrite(d.cohort, lambda p: replace(p, at="yearly") if isinstance(p, Age) else p))
    if isinstance(measure, CountPatients) and not at_entry and any(s.by in CALENDAR and s.at == INDEX for s in strata):
        d = _at_every_record(d)
    own = dating_records(measure)
    for stratum in strata:
        if stratum.by in CALENDAR and isinstance(measure, Rate | AnnualPrevalence):
            new.append(replace(stratum, at=None))
        else:
            new.append(replace(stratum, at=Anchor(own, "any")) if own and stratum.at else stratum)
    replaced = {s.by for s in new} | (set(CALENDAR) if any(s.by in CALENDAR for s in new) else set())
    return _with(d, measure=measure, strata=(*(s for s in d.strata if s.by not in replaced), *new))


def _at_every_record(d: Definition) -> Definition:
    """Those who took a drug count in each month in which they did, unless something hangs from their first."""
    entry = d.cohort.entry
    if entry is None or entry.which != "first" or entry.atlas or any(find((d.cohort.rules, d.strata), Window)):
        return d
    once = any(events.first for events in entry.events) or any(find(d.cohort.rules, Observed))
    return d if once else _with(d, cohort=replace(d.cohort, entry=replace(entry, which="all")))


def in_period(d: Definition, period: Period | None, carried: Callable[[Events], bool] = lambda _: False) -> Definition:
    """Another period in place of the one that it has, with all that was derived from that one.

    A share that had none counts the `carried` records from before it too.
    """
    found = list(dict.fromkeys(find((d.cohort, d.measure, d.strata), Period)))
    stated = [p for p in found if p.start] or found
    if len(stated) > 1:
        raise Declined("The earlier question has several periods. Change the one that you mean in the form.")
    if not stated:
        return _limited(d, period, carried) if period else d
    (old,), end = stated, period and period.end
    new = {Period(None, old.end): Period(None, end) if end else None, old: period}

    def change(part: Any) -> Any:
        if isinstance(part, Events | Rate | AnnualPrevalence) and part.period in new:
            return replace(part, period=new[part.period])
        if isinstance(part, Age | Alive | Stratum | Summary) and old.end and part.at == old.end.year:
            return replace(part, at=end.year if end else "end")
        return replace(part, period=period) if isinstance(part, Enrolled) and period else part

    changed = _rewritten(d, change)
    return changed if period else without(changed, lambda item: isinstance(item, Enrolled))


def own_records(d: Definition) -> Events | None:
    """Those that the measure counts, lists or takes an amount from."""
    measure = d.measure
    if isinstance(measure, CountRecords | Top) or (isinstance(measure, Summary) and measure.at is None):
        return measure.events
    return measure.events if isinstance(measure, AnnualPrevalence) and measure.tally else None


def with_records(d: Definition, old: Events, new: Events) -> Definition:
    """Records are named again in each breakdown and each date, and must stay the same records."""

    def change(part: Any) -> Any:
        return new if part == old else part

    measure, strata = rewrite((d.measure, d.strata), change)
    cohort = d.cohort if old == own_records(d) else _unnamed(rewrite(d.cohort, change), d.cohort)
    return _with(d, cohort=cohort, measure=measure, strata=strata)


def with_parts(d: Definition, new: Mapping[Any, Any]) -> Definition:
    """Each part is replaced wherever it stands."""
    return _rewritten(d, lambda part: new.get(part, part))


def _limited(d: Definition, period: Period, carried: Callable[[Events], bool]) -> Definition:
    measure, entry = d.measure, d.cohort.entry
    if isinstance(measure, Rate | AnnualPrevalence):
        return _with(d, measure=replace(measure, period=period))
    own = (
        measure.events if isinstance(measure, CountRecords | Top | Summary) and not any(find(measure, Index)) else None
    )
    if own and own.windows and getattr(measure, "combines", False):
        raise Declined("The period could be that of the start or of the tests. Ask the whole question anew.")
    if own:
        return with_records(d, own, replace(own, period=period))
    if isinstance(measure, Share) and any(find(measure, Has)) and not any(find(measure, Index)):
        # Out of those who were observed in it, and who qualified by its end.
        by_then = Period(None, period.end) if period.end else None
        cohort = rewrite(d.cohort, lambda p: replace(p, period=by_then) if isinstance(p, Events) and p.plain else p)

        def dated(part: Any) -> Any:
            if not isinstance(part, Has):
                return part
            return replace(part, events=replace(part.events, period=by_then if carried(part.events) else period))

        measure = rewrite(measure, dated)
        return narrowed(_with(d, cohort=cohort, measure=measure), [Enrolled(period)])
    if entry is None:
        return narrowed(d, [Enrolled(period)])
    on_records = [c for c in conjuncts(d.cohort.criterion) if isinstance(c, OnRecords)]
    undated = [c for c in on_records if replace(c.events, value=None).plain]
    others = [c.events for c in undated if c.events != entry.events[0] or not isinstance(c, Has)]
    behind = entry.events[0].topics[0].domain == "visit" and all(e.topics[0].domain == "condition" for e in others)
    if isinstance(measure, CountPatients) and entry.events[0].plain and others and not behind:
        if (
            entry.events[0].topics[0].domain == "condition"
            and len(others) == 1
            and others[0].topics[0].domain in ("measurement", "visit", "death")
        ):
            return with_records(d, others[0], replace(others[0], period=period))  # and not the illness behind it
        raise Declined("The period could be that of several records. Name one, as in “only asthma in 2020”.")
    # An age at the first diagnosis is not one at the first of those in the period.
    ever = isinstance(measure, Summary) and measure.at == INDEX and entry.which == "first" and not entry.atlas
    events = tuple(replace(e, period=period, first=e.first or (ever and e.washout is None)) for e in entry.events)
    return _with(d, cohort=replace(d.cohort, entry=replace(entry, events=events)))


def swapped(d: Definition, old: Topic, new: Topic, holds: Callable[[Topic], bool]) -> Definition:
    """The new term keeps the old one's limits, such as a dose, and leaves out those of its parts that it `holds`."""

    def change(part: Any) -> Any:
        if not isinstance(part, Topic) or (part.domain, part.name) != (old.domain, old.name):
            return part
        return replace(part, name=new.name, minus=tuple(filter(holds, part.minus)), table=new.table)

    return _rewritten(d, change)


def widened(d: Definition, old: Topic, new: Sequence[Topic]) -> Definition:
    """Wherever the old term stood, any of the new ones will do."""

    def change(part: Any) -> Any:
        if not (isinstance(part, Events) and old in part.topics):
            return part
        topics = (topic for own in part.topics for topic in (new if own == old else [own]))
        return replace(part, topics=tuple(dict.fromkeys(topics)))

    return _rewritten(d, change)


def _rewritten(d: Definition, change: Callable[[Any], Any]) -> Definition:
    cohort, measure, strata = rewrite((d.cohort, d.measure, d.strata), change)
    return _with(d, cohort=_unnamed(cohort, d.cohort), measure=measure, strata=strata)


def _unnamed(new: Any, old: Any) -> Any:
    """A changed rule's name would no longer be true."""
    return replace(new, rules=tuple(rule if rule in old.rules else Rule(rule.criterion) for rule in new.rules))


def those_counted(d: Definition, *, numerator: bool) -> Definition:
    """The patients whom the answer was about, as a cohort."""
    measure = d.measure
    if isinstance(measure, Share) and numerator:
        d = narrowed(d, conjuncts(measure.numerator))
    elif isinstance(measure, CountRecords | Summary) and measure.events and measure.events == own_records(d):
        d = narrowed(d, [Has(measure.events)])
    elif isinstance(measure, Rate | AnnualPrevalence | Risk) and numerator:
        raise Declined("Those with the outcome are not a cohort yet. Ask how many had it, and follow that up.")
    elif isinstance(measure, Rate | AnnualPrevalence) and measure.period:
        d = narrowed(d, [Enrolled(measure.period)])
    d = _with(d, cohort=rewrite(d.cohort, lambda p: replace(p, at="end") if getattr(p, "at", "") == "yearly" else p))
    return _with(d, measure=CountPatients(), strata=(), change=False)


def measured(d: Definition, plan: Plan) -> Definition:
    """The cohort under the plan's measure."""
    measure, cohort = plan.measure, d.cohort
    exit = None
    if isinstance(measure, Rate | Risk | Survival):
        exit = plan.exit if plan.exit and plan.exit != Exit() else cohort.exit or plan.exit
        later = any(isinstance(item, Has) and (item.count.low or 0) > 1 for item in conjuncts(cohort.criterion))
        measure = replace(measure, start=QUALIFIED) if later and measure.start == INDEX else measure
    single = cohort.repeats and any(find(measure, Index)) and not isinstance(measure, CountEntries)
    cohort = replace(cohort, exit=exit, keep="first" if single else cohort.keep)
    return narrowed(
        _with(d, cohort=cohort, measure=measure, strata=plan.strata, change=plan.change), conjuncts(plan.cohort)
    )
