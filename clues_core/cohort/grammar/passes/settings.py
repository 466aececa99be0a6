"""What a request says of its own design. Each setting changes the plan, or holds of it already, or is declined."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.edits import CLEAN_DAYS
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.passes.time_at_risk import horizon
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.plan import required_records, takes_time
from clues_core.errors import Declined
from clues_core.records.definition import (
    DEATH,
    INPATIENT,
    Anchor,
    CountPatients,
    CountRecords,
    Events,
    Exit,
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
    Top,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)


def estimator(d: Draft, choices: Choices) -> Draft:
    """A rate, survival and a length of follow-up censor anyway. A share with a horizon becomes a risk."""
    how, measure = d.design.censoring, d.measure
    if not how or isinstance(measure, Rate) or getattr(measure, "quantity", "") == "follow-up":
        return d
    if isinstance(measure, Summary) and (measure.quantity, measure.statistics) == ("time-to", ("median",)):
        assert isinstance(measure.at, Anchor) and measure.events
        measure = Survival(measure.at, measure.events, median=True)
    if isinstance(measure, Survival) and how != "competing":
        return replace(d, measure=measure)
    if isinstance(measure, Share) and horizon(measure):
        return replace(d, share="cumulative")
    stay = d.numerator.events if isinstance(d.numerator, Has) else Events(())
    if how == "competing" and stay.topics == (INPATIENT,) and any(w.days and w.days.high for w in stay.windows):
        choices.notes.append("Those who die first stay in the denominator, so death competes. Nobody is censored.")
        return replace(d, design=replace(d.design, censoring=""))
    raise Declined("Censoring and competing risks need an outcome and a horizon, as in “the 5-year risk of stroke”.")


def estimated(d: Draft, choices: Choices) -> Draft:
    if isinstance(d.measure, Risk):
        at_death = (DEATH,) in d.design.censors and d.design.censoring != "competing"
        return d.with_measure(competing=False) if d.design.censoring == "censoring" or at_death else d
    if d.design.censoring and isinstance(d.measure, Share) and "risk_estimate" not in choices.made:
        raise Declined("This share cannot be estimated with censoring. Ask for “the 5-year risk of …”.")
    return d


def repeats(d: Draft, _: Choices) -> Draft:
    stated, measure = d.design.episodes, d.measure
    if stated is None:
        return d
    named, clean = stated
    several = [has for has in conjuncts(d.cohort) if isinstance(has, Has) and (has.count.low or 0) > 1]
    if isinstance(measure, CountPatients) and clean and len(several) == 1 and named in ((), several[0].events.topics):
        (has,) = several
        if has.events.topics[0].domain == "condition" and not (has.apart or any(find(d.cohort, Anchor))):
            return d.rewritten(lambda part: replace(part, washout=clean) if part == has.events else part)
    if not isinstance(measure, Rate | CountRecords) or named not in ((), measure.events.topics):
        raise Declined("Repeat episodes are counted in a rate or a count of them, as in “the rate of pneumonia”.")
    if clean and any(topic.domain == "drug" for topic in measure.events.topics):
        raise Declined("It is unclear what the episodes are of. Name the outcome, as in “the rate of pneumonia”.")
    if clean is None:
        clean = CLEAN_DAYS * all(topic.domain == "condition" for topic in measure.events.topics)
    if isinstance(measure, CountRecords):
        old, new = measure.events, replace(measure.events, washout=clean or None)
        measure, strata = rewrite((measure, d.strata), lambda part: new if part == old else part)
        return replace(d, measure=measure, strata=strata)
    return d.with_measure(recurrent=True, clean=clean)


def first_outcome(d: Draft, _: Choices) -> Draft:
    """ "Only the first" is of the outcome in a rate, and otherwise of the record that patients enter on."""
    named, measure = d.design.first, d.measure
    if named is None:
        return d
    if isinstance(measure, Rate) and named in ((), measure.events.topics) and d.design.episodes is None:
        later = (Window(measure.start, Range(1)),) if measure.start else ()
        events = replace(measure.events, windows=(*measure.events.windows, *later))
        return d.with_measure(events=events if later else replace(events, first=True), recurrent=False)
    outcome = [has.events.topics for has in find(d.numerator, Has)] + [getattr(measure, "outcome", Events(())).topics]
    once = d.follows or (
        isinstance(measure, Summary) and isinstance(measure.at, Anchor) and measure.at.which == "first"
    )
    if not once or named not in ((), *outcome, *(events.topics for events in required_records(d.cohort))):
        raise Declined("It is unclear whose first record is meant. Put “first” before the term.")
    return d


def first_entry(d: Draft, choices: Choices) -> Draft:
    if (d.design.first is not None or d.design.index) and d.per_entry:
        choices.made.pop("out_of", None)
        return d.with_measure(of="patients")
    return d


def _is_a_kind(one: Topic, of: Topic, choices: Choices) -> bool:
    drugs = one.is_set and of.is_set and one.domain == of.domain == "drug"
    return bool(drugs and choices.facts and choices.facts.contains(of, one))


def declared_index(d: Draft, _: Choices) -> Draft:
    domain, start = d.design.index, getattr(d.measure, "start", None)
    entered = start.events if isinstance(start, Anchor) and start.events.topics else d.index
    named = {(topic.domain, topic.name) for topic in d.design.index_topics}
    fits = entered and any(t.domain == domain and (not named or (domain, t.name) in named) for t in entered.topics)
    if domain and not fits:
        raise Declined("The question counts from another record than the index that it declares. Name one of them.")
    if domain and d.measured and d.measured.topics[0].domain == domain and not isinstance(d.measure, Rate | Top):
        raise Declined("Every such record would be measured. Put “first” before it in the question itself.")
    return d


def same_day(d: Draft, _: Choices) -> Draft:
    if not d.design.same_day:
        return d
    if isinstance(d.measure, Rate | Summary):
        return d.with_measure(same_day=True)
    if not any(w.days and 0 in (w.days.low, w.days.high) for w in find((d.cohort, d.measure), Window)):
        raise Declined("Say which window holds that day, as in “on or after their diagnosis”.")
    return d


def without_day_0(d: Draft, _: Choices) -> Draft:
    """It is left out of the measure's own window."""

    def change(part: Any) -> Any:
        days = part.days if isinstance(part, Window) else None
        if not days or (days.low == 0) == (days.high == 0):
            return part
        return replace(part, days=Range(1, days.high) if days.low == 0 else Range(days.low, -1))

    if not d.design.without_day_0:
        return d
    if not any(window.days for window in find(d.measure, Window)):
        raise Declined("Say which window lacks that day, as in “1 to 365 days before”.")
    return replace(d, measure=rewrite(d.measure, change))


def unit(d: Draft, _: Choices) -> Draft:
    """An age is in years anyway."""
    said, measure = d.design.unit, d.measure
    if isinstance(measure, Summary | Survival) and measure.of_time:
        return d.with_measure(unit=said) if said else d
    if said and (said, getattr(measure, "quantity", "")) != ("year", "age"):
        raise Undated(f"Only a length of time can be given in {said}s.")
    return d


def switch_within(d: Draft, choices: Choices) -> Draft:
    if (days := d.design.switch) is None:
        return d

    def soon(part: Any) -> Any:
        old = part.windows[0].anchor.events.topics if isinstance(part, Events) and part.first and part.windows else ()
        if not old or any(topic.domain != "drug" for topic in (*old, *part.topics)):
            return part
        after = Window(Anchor(Events(old), "any"), Range(None, days), anchor_date="end")
        return replace(part, windows=(*part.windows, after))

    cohort, measure = rewrite((d.cohort, d.measure), soon)
    if "switch" not in choices.made or (cohort, measure) == (d.cohort, d.measure):
        raise Declined("Say from which drug to which, as in “switched from warfarin to apixaban”.")
    return replace(d, cohort=cohort, measure=measure)


def discharged_alive(d: Draft, _: Choices) -> Draft:
    if not d.design.survivors:
        return d
    stays = [events for events in required_records(d.cohort) if events.topics == (INPATIENT,)]
    if not stays:
        raise Declined("Name the stays, as in “after a heart failure admission”.")
    stay = next((a for a in find(d.measure, Anchor) if a.events == stays[0]), Anchor(stays[0]))
    return replace(d, cohort=all_of(d.cohort, Not(Has(Events((DEATH,), windows=(Window(stay, None, "inside"),))))))


def start_of_time(d: Draft, _: Choices) -> Draft:
    """Time at risk starts on the day after the index anyway, but a share and a death count that day too."""
    said, measure = d.design.start, d.measure
    waits = takes_time(d.cohort) or len(required_records(d.cohort)) > 1
    if said == "qualify" and not (waits or any(seen.after for seen in find(d.cohort, Observed))):
        raise Declined("Say when the landmark is, as in “among those alive and observed 90 days after diagnosis”.")
    if said == "late" and (not isinstance(measure, Rate) or any(map(str.isdigit, d.ends))):
        raise Declined("It is unclear where the length of follow-up is counted from. Say “from day 31 to day 365”.")
    if said in ("", "late"):
        return d
    if isinstance(measure, Share) and (window := measure.follow_up) and window.days:
        later = replace(window, days=replace(window.days, low=max(window.days.low or 0, 1)))
        d = replace(d, measure=rewrite(measure, lambda part: later if part == window else part))
        return replace(d, share="cumulative", qualified=True) if said == "qualify" else d
    readmitted = said == "next day" and any(w.days and w.days.low == 1 for w in find(d.numerator, Window))
    if isinstance(measure, Rate) or readmitted or (isinstance(measure, Survival) and said == "qualify"):
        return replace(d, qualified=d.qualified or said == "qualify")
    raise Declined("That start of follow-up fits a rate, or a risk with a horizon.")


def until_the_outcome(d: Draft, choices: Choices) -> Draft:
    """Follow-up that ends with the outcome counts no second one. Earlier cases of an acute one are still at risk."""
    measure, design = d.measure, d.design
    outcome = getattr(measure, "outcome", None) or (measure.events if isinstance(measure, Rate) else None)
    own = [topics for topics in design.censors if outcome and set(topics) <= set(outcome.topics)]
    design = replace(design, censors=tuple(topics for topics in design.censors if topics not in own))
    if design.until == "diagnosis" and not (outcome and outcome.topics[0].domain == "condition"):
        raise Declined("Name the diagnosis at which follow-up ends.")
    if not (isinstance(measure, Rate) and (own or design.until)):
        return replace(d, design=design)
    if design.episodes is not None:
        raise Declined("Follow-up that ends at the outcome has no repeat episodes. Keep one of the two.")
    chronic = choices.facts and choices.facts.course(measure.events.topics).chronic
    return replace(d, design=design, only_first=True) if chronic else replace(d, design=replace(design, first=()))


def censored(d: Draft, choices: Choices) -> Draft:
    design, measure = d.design, d.measure
    if design.as_assigned and "treatment" in d.ends:
        raise Declined("Follow-up would both end with treatment and go on after it. Keep one of the two.")
    if not (design.censors or design.last_day):
        return d
    if isinstance(measure, Rate) and not design.censors and design.last_day:
        period = measure.period or Period()
        if period.start and period.start > design.last_day:
            raise Declined("Follow-up would end before the period begins.")
        return d.with_measure(period=replace(period, end=min(period.end or design.last_day, design.last_day)))
    start = measure.start if isinstance(measure, Rate | Risk | Survival) else None
    if start is None:
        raise Declined("Such censoring needs a rate, a risk or survival that is counted from a record.")
    pairs = [(one, own) for topics in design.censors for one in topics for own in start.events.topics]
    if any(one == own or _is_a_kind(one, own, choices) or _is_a_kind(own, one, choices) for one, own in pairs):
        raise Declined("Follow-up would end at the very record that it starts at.")
    exit = d.exit or Exit()
    censors = (*exit.censors, *map(Events, design.censors))
    cut = Period(None, design.last_day) if design.last_day else None
    return replace(d, exit=replace(exit, censors=censors, period=cut))
