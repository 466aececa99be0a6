"""What only the grammar can leave wrong in a plan. A definition checks the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from clues_core.cohort.facts import Facts
from clues_core.cohort.grammar.events import Phrase, Reference
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.plan import Plan, required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    CALENDAR,
    DEATH,
    DISCHARGE,
    INPATIENT,
    Age,
    Alive,
    Anchor,
    AnyOf,
    Criterion,
    Enrolled,
    Events,
    Has,
    Not,
    Observed,
    Period,
    Range,
    Rate,
    Risk,
    Share,
    Summary,
    Survival,
    Topic,
    Trait,
    Window,
    conjuncts,
    find,
)


def check(plan: Plan, facts: Facts | None) -> None:
    """Without facts, the plan is that of a description, which is taken as it stands."""
    if any(find(plan, Reference)):
        raise Declined("It is unclear which record a date refers to. Name it, as in “after their first stroke”.")
    if facts and (fault := next(_never_meant(plan, facts), None)):
        raise Undated(fault)


def _never_meant(plan: Plan, facts: Facts) -> Iterator[str]:
    """Plans that would run and give a plausible number, but come of a misreading far more often than of a wish."""
    for faults in (_of_dates, _of_outcomes, _of_deaths, _of_records):
        yield from faults(plan, required_records(plan.cohort))
    if len({item for item in conjuncts(plan.cohort) if isinstance(item, Trait) and item.trait == "sex"}) > 1:
        yield "Nobody is of both sexes. Ask “by sex”."
    if any({Trait("sex", "male"), Trait("sex", "female")} <= set(one.items) for one in find(plan.cohort, AnyOf)):
        yield "Everybody is of one sex or the other. Ask “by sex”."
    for domain in {topic.domain for topic in find(plan, Topic) if topic.name}:
        if Not(Has(Events((Topic(domain),)))) in conjuncts(plan.cohort):
            yield "Any record at all would be ruled out. Say which term is meant."
    if _rules_out_a_class_of_the_outcome(plan, facts):
        yield "Nobody in this cohort could have the outcome. An incidence leaves out earlier cases anyway."
    for items in (conjuncts(plan.cohort), _asked(plan)):
        ever = [item.events for item in items if isinstance(item, Has) and item == Has(Events(item.events.topics))]
        dating = {anchor.events.topics for anchor in find(plan, Anchor)} if items != _asked(plan) else set()
        if any(Has(replace(events, first=True)) in items and events.topics not in dating for events in ever):
            yield "It is unclear what came first. Say “… before …”."
    for item in (item.item for item in conjuncts(plan.cohort) if isinstance(item, Not)):
        if len(each := conjuncts(item)) > 2 and all(isinstance(one, Has) and one.events.plain for one in each):
            yield "Only those with all of them would be left out. Join them with “or”."
    asked, rules = _asked(plan), set(conjuncts(plan.cohort))
    plain = [item for item in asked if isinstance(item, Has) and item.events.plain]
    if len(asked) > 1 and rules.intersection(plain) and rules.difference(asked):
        yield "It is unclear whom the share is out of. Say “Among patients with …, what percentage …?”."
    that_day = [t for e in required_records(plan.cohort) if _of_one_day(e) for t in e.topics if t.domain == "drug"]
    for has in plain:
        if any(facts.contains(wider, topic) for wider in that_day for topic in has.events.topics):
            yield "Use at any time would count, and not only on that day. Give the date with each drug."
    for has in find(plan, Has):
        if has.events.first and len(has.events.topics) == 1 and (has.count.low or 0) > 1 and has.unit == "records":
            yield "Nobody has more than one first record. Say “their second …”."
    for item in conjuncts(plan.cohort):
        never = tuple(find(item, Topic))
        if isinstance(item, Has) and Not(item) in conjuncts(plan.cohort):
            yield "The same records would be both required and ruled out."
        lacked = [one.item for one in conjuncts(plan.cohort) if isinstance(one, Not) and one != item]
        if item == Not(Has(Events(never))) and any(isinstance(o, Has) and o.events.topics == never for o in lacked):
            yield "The same records would be ruled out both for a time and for ever. Say it once."
        for events in required_records(plan.cohort) if item == Not(Has(Events(never))) else ():
            if all(any(a == b or facts.contains(a, b) for a in never) for b in events.topics):
                yield "The same records would be both required and ruled out. Say when they are ruled out."


def _of_one_day(events: Events) -> bool:
    return bool(events.ongoing or (events.period and events.period.start == events.period.end))


def _asked(plan: Plan) -> tuple[Criterion, ...]:
    return conjuncts(plan.measure.numerator) if isinstance(plan.measure, Share) else ()


def _of_dates(plan: Plan, required: list[Events]) -> Iterator[str]:
    named = {topic.domain for events in required for topic in events.topics if topic.name}
    dating = named | {topic.domain for anchor in find(plan, Anchor) for topic in anchor.events.topics if topic.name}
    if any(Anchor(Events((Topic(domain),))) in find(plan, Anchor) for domain in dating):
        yield "A date would be that of the patient's first record of any kind. Name the term that it is of."
    items = (*conjuncts(plan.cohort), *_asked(plan))
    once = [item.events for item in items if isinstance(item, Has) and item == Has(item.events)]
    ended = {topic.domain for topic in find(plan.measure, Topic) if topic.name and isinstance(plan.measure, Summary)}
    bare = [e for e in once for domain in named if e.topics == (Topic(domain),) and (e.plain or e.first)]
    few = "condition" in named and any(Has(Events((Topic("condition"),)), Range(n)) in items for n in (2, 3))
    if bare or few or any(e.first and e.topics == (Topic(domain),) for e in once for domain in ended):
        yield "Any record at all would be required, beside one that is named. Say which term is meant."
    for events in required:
        own = [w.days for w in events.windows if w.anchor == Anchor(Events(events.topics)) and w.days]
        if own and events.stopped is None and all(days.low == 0 and days.high for days in own):
            yield "A record would be counted from itself. Say what the length of time is of."
    for events in find(plan, Events):
        for window in (w for w in events.windows if w.days and w.anchor.events.topics == events.topics):
            if any(inner.days == window.days for inner in window.anchor.events.windows):
                yield "A repeat would be counted from a repeat. Say “at least 2 … within … of each other”."
    for events in find(plan, Events):
        if any(w.span == "overlaps" and set(events.topics) < set(w.anchor.events.topics) for w in events.windows):
            yield "A prescription would overlap itself. Name the two drugs once, as in “took A and B at the same time”."
    pairs = [pair for events in find(plan, Events) for pair in permutations(events.windows, 2)]
    for one, other in pairs:
        low, high = (one.days or Range()).low, (other.days or Range()).high
        both = low is not None and high is not None and low >= high and Range(0, 0) not in (one.days, other.days)
        if both and replace(one, days=other.days, anchor=other.anchor) == other and _one_date(one, other):
            yield "A record would have to be both before and after the same date. Say which."
    outcomes = [events for events in find(plan, Events) if events.topics[0].domain != "drug"]  # a drug can be added
    for one, other in (pair for events in outcomes for pair in permutations(events.windows, 2)):
        drug = one.anchor.events.topics[0].domain == "drug" and _one_date(one, other)
        if drug and one.days is None and other.days and other.days.low == 0 and one.anchor != other.anchor:
            yield "A record would have to be both during the drug and soon after its start. Ask for a rate."
    m = plan.measure
    if isinstance(m, Summary) and m.events and isinstance(m.at, Anchor):
        repeats = Phrase(m.events).repeat
        if repeats and m.at.events.topics != repeats.events.topics:
            yield "It is unclear what the time is counted from. Say “from their first … to …”."
    if isinstance(m, Summary) and "total" in m.statistics and any(find(plan.cohort, Enrolled)):
        yield "Observed time cannot be cut to a period. A rate in that period shows its person-years."
    yearly = (events for stratum in plan.strata if stratum.by == "year" for events in find(stratum, Events))
    if any(events.topics[0].domain == "measurement" and is_one_year(events.period) for events in yearly):
        yield "A breakdown by year would have one year. Give the last year too, or say “onwards”."
    by_date = {
        s.at.events for s in plan.strata if s.by in CALENDAR and isinstance(s.at, Anchor) and s.at.which == "any"
    }
    if any(isinstance(i, Has) and (i.count.low or 0) > 1 and i.events in by_date for i in conjuncts(plan.cohort)):
        yield "That number of records would be over all time, and not in each interval. Name one, as in “in 2020”."
    if any(e.ongoing and any(w.days and w.days.high is None for w in e.windows) for e in find(plan, Events)):
        yield "Only use on the last day of the data would count. Say “took … before and took it after”."
    for age in (item for item in conjuncts(plan.cohort) if isinstance(item, Age) and isinstance(item.at, Anchor)):
        if any(apart(dated.ages, age.ranges) for dated in find(age.at, Events) if dated.ages):
            yield "Nobody is of both ages at one record. Say “aged 18 or older today”, or name the other date."
    if any(_of_one_day(e) and any(w.days and (w.days.low or 0) < 0 for w in e.windows) for e in find(plan, Events)):
        yield "Only the records of one day would count. Give the look-back's own dates."
    left = Anchor(Events((DISCHARGE,)), "any")
    stayed = [w.days for e in find(plan, Events) if e.topics == (INPATIENT,) for w in e.windows if w.anchor == left]
    if any(days and days.high == 0 and days.low for days in stayed):
        yield "Nearly every stay begins soon before its own discharge. Say “readmitted within …”."
    if any(events.ongoing and events.period for events in find(plan, Events)):
        yield "A record would be taken both today and on another date. Leave out “currently”."
    if {Anchor(Events((INPATIENT,)), "any"), Anchor(Events((INPATIENT,)))} <= set(find(plan, Anchor)):
        yield "One record would be in any stay, and another in the first. Say “admitted with …” and “during the stay”."
    taken = [events for events in find(_asked(plan), Events) if events.ongoing and events.topics[0].domain == "drug"]
    ever = [e for item in _asked(plan) if isinstance(item, Not) for e in find(item, Events) if e.plain]
    if taken and any(events.topics[0].domain == "drug" for events in ever) and any(find(plan.cohort, Enrolled)):
        yield "Use at any time would count, and not only on that day. Give the date with each drug."
    stays = {events for events in required if events.topics[0].domain == "visit" and events.windows}
    if any(events.period and replace(events, period=None) in stays for events in stays):
        yield "It is unclear which visits the period is of. Put it right after them."


def apart(one: Sequence[Range], other: Sequence[Range]) -> bool:
    """Whether nobody could be of both ages."""
    pairs = [(a, b) for a in one for b in other]
    return all(any(x.high is not None and x.high < (y.low or 0) for x, y in (pair, pair[::-1])) for pair in pairs)


def _one_date(one: Window, other: Window) -> bool:
    last = any(window.anchor.which == "last" for window in (one, other))
    return one.anchor.events.topics == other.anchor.events.topics and not last


def is_one_year(period: Period | None) -> bool:
    return bool(period and period.start and period.end and period.start.year == period.end.year)


def _rules_out_a_class_of_the_outcome(plan: Plan, facts: Facts) -> bool:
    outcome = plan.measure.events if isinstance(plan.measure, Rate) else getattr(plan.measure, "outcome", None)
    never = [e for e in find(plan.cohort, Events) if e.plain and Not(Has(e)) in conjuncts(plan.cohort)]
    wider = [topic for events in never for topic in events.topics if topic.is_set and not topic.minus]
    return bool(outcome and all(one.is_set and any(facts.contains(w, one) for w in wider) for one in outcome.topics))


def _of_outcomes(plan: Plan, required: list[Events]) -> Iterator[str]:
    measure = plan.measure
    if isinstance(measure, Rate | Risk):
        outcome = measure.events if isinstance(measure, Rate) else measure.outcome
        lacked = [has.events for item in conjuncts(plan.cohort) if isinstance(item, Not) for has in find(item, Has)]
        from_then = [e.topics for e in lacked if [w.days for w in e.windows] in ([Range(0)], [Range(1)])]
        if outcome.topics in from_then or Not(Has(Events(outcome.topics))) in conjuncts(plan.cohort):
            yield "Nobody in this cohort could have the outcome. Say “with no prior …”."
        start = measure.start.events if measure.start else None
        if start is None and any(find(tuple(i for i in conjuncts(plan.cohort) if isinstance(i, AnyOf)), Has)):
            yield "Time before patients qualify would count. Follow them from one kind of record."
        had = start is not None and any(events.topics == outcome.topics for events in (start, *required))
        if _is_a_repeat(outcome) and not (had or (start and getattr(measure, "recurrent", False))):
            yield "Those who never had it would be at risk of a repeat. Say “after their first …”."
        for events in (events for events in required if events.topics == outcome.topics and events != start):
            later = any(w.anchor == measure.start and w.days and (w.days.low or 0) > 0 for w in events.windows)
            if later or (events.plain and start and start.topics != events.topics):
                yield "Everyone in this cohort would have the outcome. Name it once, as in “the rate of a stroke”."
    if isinstance(measure, Survival) and measure.outcome in required and measure.outcome.topics[1:]:
        yield "Everyone in this cohort would have the outcome. Name it once, as in “stroke-free survival”."
    if any(isinstance(i, Has) and Not(Has(Events(i.events.topics))) in conjuncts(plan.cohort) for i in _asked(plan)):
        yield "Nobody in this cohort could have the outcome. Say until when they had none, as in “before 2019”."
    if len(_asked(plan)) > 1 and any(isinstance(item, Enrolled) for item in _asked(plan)):
        yield "It is unclear whom the figure is out of. Say “Among patients observed on …”."
    if any(trait.trait == stratum.by for trait in find(_asked(plan), Trait) for stratum in plan.strata):
        yield "It is unclear what the percentage of each group is of. Say “What percentage had …, by sex?”."
    if isinstance(measure, Risk) and measure.outcome.ages:
        yield "It is unclear whose age is meant. Say “among patients aged … at diagnosis”."
    for events in find(measure, Events) if isinstance(measure, Share) else ():
        if events.period and events.period.start == events.period.end and events.topics[0].domain == "condition":
            yield "Only the diagnoses of one day would count. Ask for “the prevalence on” that day."
    again = {events.topics for events in required if Phrase(events).repeat}
    if any(isinstance(i, Has) and Phrase(i.events).repeat and i.events.topics in again for i in _asked(plan)):
        yield "Everyone in this cohort would have a repeat. Name it once."
    later = any(w.days and w.days.low in (0, 1) and w.days.high for events in required for w in events.windows)
    turned = later and all(isinstance(item, Observed) and item.before for item in _asked(plan))
    if _asked(plan) and (turned or all(_implied(item, plan, required) for item in _asked(plan))):
        yield "It is unclear whom the percentage is out of. Say “Among patients with …, what percentage had …”."
    dated = isinstance(measure, Share) and measure.follow_up and any(has.events.period for has in find(measure, Has))
    if dated and any(stratum.by in CALENDAR for stratum in plan.strata):
        yield "It is unclear which record the period is of. Put it right after that record."


def _implied(item: Criterion, plan: Plan, required: list[Events]) -> bool:
    """Whether everyone in the cohort meets it."""
    if not (isinstance(item, Has) and item == Has(item.events)):
        return item in conjuncts(plan.cohort)
    had = [*required, *(window.anchor.events for events in required for window in events.windows)]
    ever = replace(item.events, first=False).plain and any(events.topics == item.events.topics for events in had)
    return ever or item.events in had


def _of_records(plan: Plan, required: list[Events]) -> Iterator[str]:
    m = plan.measure
    starts = [getattr(m, "start", None), m.follow_up.anchor if isinstance(m, Share) and m.follow_up else None]
    if any(isinstance(start, Anchor) and start.events.ongoing for start in starts):
        yield "Patients would be followed from the record that ran on that day. Say “on treatment”, or give a period."
    if isinstance(m, Survival) and isinstance(m.start, Anchor) and m.start.events.topics == (DEATH,):
        yield "Patients would be followed from their death. Ask for “the survival after …”."
    if any(e.first and _is_a_repeat(e) and all((w.days or Range()).low == 1 for w in e.windows) for e in required):
        yield "A first record would have to follow itself. Name each group in full."
    undated = any(events.plain and events.topics[0].domain == "procedure" for events in required)
    if getattr(m, "of", "") == "entries" and undated and DISCHARGE in find(m, Topic):
        yield "Any later discharge would count. Name the admissions, as in “after an admission for …”."
    if not required and any(isinstance(item, AnyOf) and DISCHARGE in find(item, Topic) for item in _asked(plan)):
        yield "It would be out of everyone. Say “What percentage of patients admitted for … died or were readmitted?”."
    if any(events.ongoing and events.topics[0].domain == "measurement" for events in find(plan, Events)):
        yield "A lab value is of one day. Say “their last …”."
    repeated = {item.events.topics for item in _asked(plan) if isinstance(item, Has) and _is_a_repeat(item.events)}
    if any(events.value and events.topics in repeated for events in required):
        yield "A repeat would be counted from the first test, whatever its result. Name the result that it follows."
    latest = {a.events.topics for a in find(_asked(plan), Anchor) if a.which == "last" and a.events.plain}
    if any(events.period and events.period.end and events.topics in latest for events in required):
        yield "The last record of all would be taken, even a later one. Say “their last … in 2020”."
    named = {topic.domain for topic in find(plan, Topic) if topic.name}
    if any(has.within and has.events.topics == (Topic(domain),) for has in find(plan, Has) for domain in named):
        yield "Any record at all would count as a repeat. Name the term."
    own = m.events if isinstance(m, Summary) and m.events and m.events.plain else Events(())
    quantity = getattr(m, "quantity", "")
    if quantity == "records" and any(e.topics == own.topics and e.period and e.period.start for e in required):
        yield "Records of any time would be counted. Give the period with them too."
    fatal = any(e.topics == (DEATH,) and any(w.anchor.events.topics == own.topics for w in e.windows) for e in required)
    if quantity == "duration" and fatal:
        yield "Their earlier stays would count too, and not only the one in which they died."


def _is_a_repeat(events: Events) -> bool:
    return any(window.anchor == Anchor(Events(events.topics)) and window.days for window in events.windows)


def _of_deaths(plan: Plan, required: list[Events]) -> Iterator[str]:
    died, items = Has(Events((DEATH,))), conjuncts(plan.cohort)
    later = [w for w in find(plan.measure, Window) if w.days and (w.days.low or 0) >= 0 and w.days.high]
    follows = isinstance(plan.measure, Rate | Risk | Survival) or later
    if Not(died) in (*items, *_asked(plan)) and (follows or any(isinstance(item, Enrolled) for item in items)):
        yield "It is unclear when the patients are to be alive. Give the date, as in “alive on 1 July 2020”."
    lived = [has.events for item in items if isinstance(item, Not) for has in find(item, Has)]
    if Alive("end") in items and any(events.topics == (DEATH,) and events.period for events in lived):
        yield "Patients would be alive on one date and have their age on another. Give the date of the age."
    asked = [item.events for item in _asked(plan) if isinstance(item, Has)]
    ends = [
        w.days.high for events in (*required, *asked) if events.topics == (DEATH,) for w in events.windows if w.days
    ]
    if any(high is not None and high < 0 for high in ends):
        yield "Patients would have died before a record of theirs. Say “died and never had …”."
    at_once = any(e.topics == (DEATH,) and [w.days for w in e.windows] == [Range(0, 0)] for e in required)
    if at_once and DEATH in find(plan.measure, Topic):
        yield "Everyone in this cohort would have died on that day. Say “counting that day too”."
    if died in items and isinstance(plan.measure, Rate | Risk):
        yield "Only those who died would be followed. To allow for death, say “with death as a competing risk”."
    for events in find(plan.measure, Events):
        if events.topics == (DEATH,) and events.period and events.period.start == events.period.end:
            yield "Only the deaths of one day would count. Put the date right after what it is of."
