"""Who can be counted at all: the living, the observed, and the sex in which an outcome occurs."""

from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import is_entry_event, normal, required_records
from clues_core.records.definition import (
    DEATH,
    EVERYONE,
    Age,
    Alive,
    Anchor,
    AnnualPrevalence,
    CountPatients,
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
    Topic,
    Trait,
    Window,
    all_of,
    conjuncts,
    find,
)


def observed_in_period(d: Draft, choices: Choices) -> Draft:
    """A share in a calendar period is out of those who were observed in it, and who qualified by its end."""
    if not (choices.facts and choices.facts.observed and isinstance(d.measure, Share)) or d.share == "stated":
        return d
    period = next((item.period for item in conjuncts(d.cohort) if isinstance(item, Enrolled)), None)
    if period is None:
        if Has(Events((DEATH,))) in conjuncts(d.cohort) and DEATH in find(d.numerator, Topic):
            return d  # a share of deaths is out of all of them
        periods = {_period_of(has.events, d.today) for has in find(d.numerator, Has)}
        period = periods.pop() if len(periods) == 1 else None
        if period and period.end and not period.start and not d.index and any(find(d.cohort, Age)):
            period = Period(period.end, period.end)  # those who were of that age then
        if period and d.age_day and period.end == d.age_day:  # the years before that day are only a look-back
            period = Period(d.age_day, d.age_day)
        # A prevalence has had its own choice of denominator.
        if period is None or period.start is None or d.share in ("prevalence", "point", "lifetime"):
            return d
        whole = throughout(period, d, choices)
        d = replace(
            d, cohort=all_of(d.cohort, Enrolled(period, whole)), age_at=d.age_at or (period.end or d.today).year
        )
    stretch = period.start and period.start != period.end
    asked = d.numerator.item if isinstance(d.numerator, Not) else d.numerator
    happened = isinstance(asked, Has) and asked.events.plain and not choices.lifelong
    happened = happened and all(topic.domain not in ("condition", "observation") for topic in find(asked, Topic))
    if stretch and happened and choices.pick("made_when", open=True) == "then":
        then = _by(asked, period) if asked != Has(Events((DEATH,))) else Has(Events((DEATH,), period=period))
        d = d.with_measure(numerator=then if asked is d.numerator else Not(then))
    d = _had_it_then(d, period, choices)
    if period.end is None or period.end >= d.today:
        return d
    illness = isinstance(d.numerator, Has) and d.numerator == Has(Events(d.numerator.events.topics))
    illness = illness and all(topic.domain == "condition" for topic in find(d.numerator, Topic))
    if illness and d.share in ("patients", "prevalence", "lifetime"):
        labels = {"by": "Recorded by then", "ever": "Recorded at any time"}
        if choices.pick("on_the_day", open=True, among=labels) == "by":
            d = d.with_measure(numerator=_by(d.numerator, Period(None, period.end)))
    return replace(d, cohort=all_of(*(_by(item, Period(None, period.end)) for item in conjuncts(d.cohort))))


def in_their_year(d: Draft, choices: Choices) -> Draft:
    """The share of "warfarin users in 2019" who had a bleed had it in that year."""
    case, required = d.numerator, required_records(d.cohort)
    dated = [
        e for e in required if e.period and e.period.start and e.period.end and e == Events(e.topics, period=e.period)
    ]
    if not (
        choices.facts and d.share == "patients" and isinstance(case, Has) and case.events.plain and len(dated) == 1
    ):
        return d
    lasts = (
        case.events.topics[0].domain in ("condition", "observation")
        and not choices.facts.course(case.events.topics).acute
    )
    if (
        dated[0].topics[0].domain != "drug"
        or lasts
        or any((case.events.topics, how) in d.manners for how in ("ever", "had"))
    ):
        return d
    then = replace(case, events=replace(case.events, period=dated[0].period))
    return d.with_measure(numerator=then) if choices.pick("made_when", open=True) == "then" else d


def at_risk_in_period(d: Draft, choices: Choices) -> Draft:
    """The "cumulative incidence in 2020" of a lasting illness is out of those who did not have it yet."""
    case, facts = d.numerator, choices.facts
    period = case.events.period if isinstance(case, Has) and case == Has(case.events) else None
    if not (facts and isinstance(case, Has) and period and period.start) or any(
        w.days for w in case.events.windows if not getattr(w.anchor, "optional", False)
    ):
        return d
    topics = case.events.topics
    new = d.share in ("risk", "cumulative") or "onset" in choices.made
    if (
        not new
        or topics[0].domain != "condition"
        or facts.course(topics).acute
        or topics in [e.topics for e in find(d.cohort, Events)]
    ):
        return d
    if choices.pick("earlier_cases", open=True) == "in":
        return d
    earlier = Events(topics, period=Period(None, period.start - timedelta(days=1)))
    return replace(d, cohort=all_of(d.cohort, Not(Has(earlier))))


def _had_it_then(d: Draft, period: Period, choices: Choices) -> Draft:
    """In a share of 2020, those "taking a statin", "in hospital" or "with influenza" were so in that year."""
    if not (period.start and period.end and period.start != period.end) or choices.ever:
        return d
    for has in (item for item in conjuncts(d.cohort) if isinstance(item, Has) and item == Has(item.events)):
        events, likely = has.events, _is_of_the_period(has.events, d, choices)
        if likely is None or events != Events(events.topics, windows=tuple(filter(is_tie, events.windows))):
            continue
        if choices.pick("users_when", open=True, among=None if likely else ("by", "then")) == "then":
            d = d.rewritten(partial(_dated, events, period))
    return d


def _dated(events: Events, period: Period, part: object) -> object:
    if isinstance(part, Has | Anchor) and part.events == events:
        return replace(part, events=replace(events, period=period))
    return part


def _is_of_the_period(events: Events, d: Draft, choices: Choices) -> bool | None:
    """Whether that is the likelier reading, or None where nobody would mean it."""
    domain, asked = events.topics[0].domain, {t for has in find(d.numerator, Has) for t in has.events.topics}
    facts = choices.facts
    wider = (
        t
        for t in asked
        if t.domain == domain and (domain == "visit" or (facts and facts.contains(t, events.topics[0])))
    )
    lacked = any(find(d.numerator, Not)) and any(wider)
    stay = any(is_tie(window) and window.anchor.events.topics == events.topics for window in find(d.cohort, Window))
    if lacked or stay or asked & set(events.topics):  # the answer would be given, or the stay for it is dated
        return None
    lately = not (choices.past or (events.topics, "ever") in d.manners)
    if domain in ("drug", "visit"):
        return lately and (domain == "visit" or events.topics in d.states or choices.users)
    course = choices.facts.course(events.topics) if choices.facts and domain == "condition" else None
    return lately and course.recurs_often if course and course.acute else None  # an MI of long ago still counts


def known_when_counted(d: Draft, choices: Choices) -> Draft:
    """Those "with COPD and observed on 30 June" had it by then."""
    days = [i.period.end for i in conjuncts(d.cohort) if isinstance(i, Enrolled) and i.period.end]
    years = [i.at for i in conjuncts(d.cohort) if isinstance(i, Alive) and isinstance(i.at, int)]
    by_now = d.listed or (d.index and is_entry_event(d.index)) or choices.says("(have|has) (had|been)")
    years = years or ([] if by_now else list(d.age_years))
    days = days or [d.age_day if d.age_day and d.age_day.year == year else date(year, 12, 31) for year in years]
    if not (choices.facts and len(days) == 1 and d.measure == CountPatients()) or choices.lifelong or days == [d.today]:
        return d
    ill = [i for i in conjuncts(d.cohort) if isinstance(i, Has) and i.events.topics[0].domain == "condition"]
    return replace(d, cohort=all_of(*(_by(i, Period(None, days[0])) if i in ill else i for i in conjuncts(d.cohort))))


def per_user(d: Draft, choices: Choices) -> Draft:
    """Nobody means the prescriptions of one drug per patient, whether they take it or not."""
    events = d.measured if getattr(d.measure, "quantity", "") == "records" else None
    if not (choices.facts and events and all(t.domain == "drug" and t.name for t in events.topics)):
        return d
    labels = {"users": "Those who have one", "all": "All patients"}
    if (
        d.cohort != EVERYONE
        or events.windows
        or choices.of_everyone
        or choices.pick("denominator", open=True, among=labels) == "all"
    ):
        return d
    return replace(d, cohort=all_of(d.cohort, Has(events)))


def present_for_records(d: Draft, choices: Choices) -> Draft:
    """The visits per patient in 2019 are those of the patients who were there to have any."""
    m = d.measure
    period = m.events.period if isinstance(m, Summary) and m.quantity == "records" and m.events else None
    if not (choices.facts and choices.facts.observed and period and period.start and period.end):
        return d
    own = Has(Events(m.events.topics)) if isinstance(m, Summary) and m.events else None  # "per admitted patient"
    items = [
        _by(item, period if item == own and not choices.past else Period(None, period.end))
        for item in conjuncts(d.cohort)
    ]
    return d if any(find(d.cohort, Enrolled)) else replace(d, cohort=all_of(*items, Enrolled(period)))


def _period_of(events: Events, today: date) -> Period | None:
    """Their own, the day on which they last, or that of "the last HbA1c of 2022"."""
    if events.ongoing and events.ongoing != today:
        return Period(events.ongoing, events.ongoing)
    picked = (w.anchor.events.period for w in events.windows if w.anchor.events.topics == events.topics)
    return events.period or next(picked, None)


def aged_when_observed(d: Draft, choices: Choices) -> Draft:
    """ "Children observed in 2022" were children then, unless a record dates their age."""
    periods = [item.period for item in conjuncts(d.cohort) if isinstance(item, Enrolled)]
    years = {period.end.year if period.start and period.end else None for period in periods}
    living = Not(Has(Events((DEATH,)))) in conjuncts(d.cohort) and not (periods or d.age_day or d.follows)
    if choices.facts and living and not (d.age_at or (d.index and is_entry_event(d.index))):
        return replace(d, age_at="end")  # and "living patients over 65" are that old now
    lacked = set() if years or d.age_day else _years_without(d)
    years = years or lacked or {d.age_day.year if d.age_day else None}
    on_a_day = d.age_day or any(period.start == period.end for period in periods)
    by_then = d.index and d.index.period and not d.index.period.start  # such a record can be from any earlier year
    known = periods and d.index and d.index.plain and d.index.topics[0].domain == "condition" and not d.follows
    dated = d.index and (is_entry_event(d.index) or not (on_a_day or by_then or lacked or known))
    if not choices.facts or d.age_at or d.yearly or dated or len(years) != 1:
        return d
    return replace(d, age_at=years.pop())


def _years_without(d: Draft) -> set[int | None]:
    """Where no other record has a date, "aged 40 to 75 with no statin in 2023" is an age in 2023."""
    periods = set(find(tuple(item for item in conjuncts(d.cohort) if isinstance(item, Not)), Period))
    if d.follows or d.listed or any(find((*required_records(d.cohort), d.measure), Period)):
        return set()
    return {p.end.year if p.start and p.end and p.start.year == p.end.year else None for p in periods}


def throughout(period: Period, d: Draft, choices: Choices) -> bool:
    """Those who are observed to the end of a period have not died in it, so that is no denominator for deaths."""
    bounded = period.start and period.end and period.start != period.end and DEATH not in find(d.numerator, Topic)
    return bool(choices.facts and bounded) and choices.pick("in_period", open=True) == "throughout"


def _by(item: Criterion, period: Period) -> Criterion:
    if isinstance(item, Has) and item.events.topics[0].domain == "condition" and _is_only_prior(item.events):
        item = replace(item, events=replace(item.events, windows=()))
    undated = isinstance(item, Has) and not (item.events.period or item.events.ongoing or item.events.windows)
    if not (isinstance(item, Has) and undated) or item.events.topics == (DEATH,):
        return item
    return replace(item, events=replace(item.events, period=period))


def _is_only_prior(events: Events) -> bool:
    return not events.period and all(
        getattr(w.anchor, "optional", False) and w.days == Range(None, -1) for w in events.windows
    )


def living(d: Draft, choices: Choices) -> Draft:
    """The dead do not go on ageing."""
    dates = [age.at for age in find((d.cohort, d.measure), Age)] + [s.at for s in d.strata if s.by == "age"]
    dates += [d.measure.at] if isinstance(d.measure, Summary) else []
    at = next((at for at in dates if isinstance(at, int) or at == "end"), None)
    about_death = DEATH in [topic for events in required_records(d.cohort) for topic in events.topics]
    about_death = about_death or DEATH in find(d.measure, Topic)
    stated = any(isinstance(item, Alive | Enrolled) for item in conjuncts(d.cohort))
    if not choices.facts or at is None or stated or (about_death and at == "end"):
        return d
    cohort = all_of(d.cohort, Alive(at if isinstance(at, int) else "end"))
    day = d.age_day if d.age_day and d.age_day.year == at else None
    if day and (day.month, day.day) != (1, 1) and Not(Has(Events((DEATH,)))) not in conjuncts(cohort):
        cohort = all_of(cohort, Not(Has(Events((DEATH,), period=Period(None, day - timedelta(days=1))))))
    # Where the age or its date is itself in doubt, that is the choice to offer.
    doubt = choices.made.keys() & {"age_at", "elderly", "young", "middle_aged", "reproductive"}
    if choices.facts.observed and choices.pick("living", open=not doubt) == "observed":
        first = d.today.replace(year=at, month=1, day=1) if isinstance(at, int) else d.today
        last = first if at == "end" else first.replace(month=12, day=31)
        cohort = all_of(cohort, Enrolled(Period(day or first, day or last)))
    return replace(d, cohort=cohort)


def one_sex(d: Draft, choices: Choices) -> Draft:
    """Prostate cancer is out of men."""
    measure, outcome = d.measure, None
    if isinstance(measure, Share) and isinstance(measure.numerator, Has) and measure.numerator.count.low:
        outcome = measure.numerator.events if d.share != "stated" else None
    elif isinstance(measure, Rate | AnnualPrevalence | Risk):
        outcome = measure.outcome if isinstance(measure, Risk) else measure.events
    said = any(t.trait == "sex" for t in find(d.cohort, Trait)) or any(stratum.by == "sex" for stratum in d.strata)
    if not (choices.facts and outcome) or said or not (sex := choices.facts.course(outcome.topics).only_sex):
        return d
    if choices.pick("one_sex", open=True, among=("all", "sex") if choices.of_everyone else None) == "all":
        return d
    return replace(d, cohort=all_of(Trait("sex", sex), d.cohort))


def newly_diagnosed(d: Draft, choices: Choices) -> Draft:
    """A first record soon after observation starts may be an old case."""
    new = [e for e in required_records(d.cohort) if e.first and all(t.domain == "condition" for t in e.topics)]
    if not (choices.facts and choices.facts.observed) or len(new) != 1 or any(find(d.cohort, Observed)):
        return d
    if new[0] != Events(new[0].topics, first=True, period=new[0].period, ages=new[0].ages):
        return d
    if choices.pick("new_case", open=True) == "first":
        return d
    return replace(d, cohort=all_of(d.cohort, Observed(normal(Anchor(new[0])), before=365)))
