"""Rules for measures that follow patients through time, and for how long they do."""

from dataclasses import replace

from clues_core.cohort.grammar import amounts, periods
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import BASELINE, Phrase, Reference
from clues_core.cohort.grammar.measures import records
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.timing import anchor, timing
from clues_core.cohort.grammar.topics import topics
from clues_core.cohort.grammar.visits import reason
from clues_core.cohort.plan import is_entry_event, required_records, takes_time
from clues_core.records.definition import (
    CALENDAR,
    DEATH,
    DISCHARGE,
    INPATIENT,
    Age,
    Anchor,
    Events,
    Has,
    Measure,
    Range,
    Rate,
    Risk,
    Share,
    Survival,
    Window,
    all_of,
    find,
)
from clues_core.records.definition.measures import stops

_SAYS_MOST = ("competing", "censoring", "any")  # of what remarks say about deaths


@rule
def stated_risk(c: Cursor, s: Sketch) -> Measure | None:
    """As a description has it: "the Aalen-Johansen risk of X at 365 days after ..., with death competing"."""
    outcome = records(c) if c.take("the aalen johansen risk of") else None
    days = amounts.span(c) if outcome and c.take("at") else None
    start = anchor(c) if days and c.take("after") else None
    if not (outcome and days and start):
        return None
    if c.take(", with death censoring"):
        return Risk(start, outcome.events, days, False)
    competing = c.take(", with death competing") or outcome.events == Events((DEATH,))
    return Risk(start, outcome.events, days, True) if competing else None


@rule
def readmission(c: Cursor, s: Sketch) -> Measure | None:
    """ "the 30-day readmission rate after a heart failure admission" is out of admissions."""
    c.take("<the>")
    days = amounts.span(c)
    if not c.take("[all cause] [hospital] <readmission> rate|rate of [hospital] <readmission>"):
        return None
    if days is None and (c.sees("within|at") and c.take("within|at")):
        days = amounts.span(c)
    tie = reason(c)
    stay = _stay(c) if not tie or c.sees("<after>") else None
    cause = (tie,) if tie and stay else ()
    if days is None:
        days = int(c.choices.pick("readmitted", open=True))
    if stay and stay.first:
        stay, s.design = replace(stay, first=False), replace(s.design, first=())
    s.cohort.append(Has(stay or Events((INPATIENT,), windows=(tie,) if tie else ())))
    s.share = "event"
    c.note(measure_takes_time=True)
    again = Has(Events((INPATIENT,), windows=(Window(Anchor(Events((DISCHARGE,)), "any"), Range(1, days)), *cause)))
    return Share(again, of="entries" if c.choices.pick("out_of", open=True) == "entries" else "patients")


@rule
def _stay(c: Cursor) -> Events | None:
    found = records(c, time=False) if c.take("<after>|for|of") else None
    if not found or found.events.topics != (INPATIENT,):
        return None
    return replace(found.events, period=found.events.period or periods.period(c))


@rule
def time_at_risk(c: Cursor, s: Sketch) -> bool | None:
    """ "on treatment", "over all follow-up"; and after a stated window, the other time at risk to show beside it."""
    if s.share in ("risk", "cumulative") and c.take("at|by|after"):
        days = amounts.span(c)
        start = anchor(c) if days and c.take("from") else Reference()
        if not (days and start):
            return None
        s.windows[:0] = [Window(start, Range(0, days))]
        return True
    if c.sees("<on_treatment>|not counting the first|<every_episode>|with a §number days time at risk"):
        as_rate(c, s)
    if not isinstance(s.measure, Rate | Survival) and s.share not in ("risk", "cumulative"):
        return None
    if isinstance(s.measure, Share) and not (c.last == "." and c.sees("on treatment")):
        return None
    if c.last in ("and", "versus") or c.sees("both"):
        s.design = replace(s.design, each_time=True)
    if c.take("[both] (<all_follow_up>)"):
        s.ends.append("period")
    elif c.take("[both] <on_treatment>"):
        s.ends.append("treatment")
        s.design = replace(s.design, grace=_grace(c) or s.design.grace)
    elif c.sees("both") and c.take("both") and (window := timing(c, side="after")):
        s.windows.append(window)
    elif c.take("(with|over) [a|an]") and (days := amounts.span(c)) and c.take("[of] (<follow_up>|time at risk)"):
        s.windows.append(Window(BASELINE, Range(0, days)))
    else:
        return None
    return True


def as_rate(c: Cursor, s: Sketch) -> None:
    """A "rate" that could have been a share is one per person-time."""
    if s.rate and isinstance(s.measure, Share):
        c.choices.made.pop("rate", None)
        _take_rate(s, s.rate)


def _take_rate(s: Sketch, rate: Rate) -> None:
    per = getattr(s.measure, "per", 100)
    s.measure, s.share = rate if per == 100 else replace(rate, per=per), ""


def rate_over_time(c: Cursor, s: Sketch) -> None:
    """No share fits a "rate" of new cases, one while on a drug, or one of patients who take time to qualify."""
    if isinstance(s.measure, Rate) and s.design.censoring == "competing":  # only a risk has a competing event
        s.measure, s.share = Share(Has(s.measure.events)), "cumulative"
    if not (c.choices.facts and s.rate and isinstance(s.measure, Share)):
        return
    if any(w.days and w.days.high in (0, -1) for w in s.rate.events.windows):  # "the rate of prior stroke"
        return
    treated = any(w.span == "inside" and all(t.domain == "drug" for t in w.anchor.events.topics) for w in s.windows)
    endless = all(w.days and w.days.low is not None and w.days.high is None for w in s.windows)
    later = s.rate.events.first or s.design.censoring or any(map(takes_time, s.cohort))
    later = later or any(Phrase(window.anchor.events).repeat for window in s.windows)

    topics = s.rate.events.topics
    recurs = topics[0].domain == "visit" or (topics[0].domain == "condition" and c.choices.facts.course(topics).acute)
    ill = any(events.topics[0].domain == "condition" for events in required_records(all_of(*s.cohort)))
    since = bool(s.windows or (ill and recurs)) and topics[0].domain == "condition" and not s.period
    annual = recurs and any(
        group.by in (CALENDAR if s.measure.per == 100 else ("year",)) for group in s.groups
    )  # a share of each would lose the repeats

    def followed(events: Events) -> bool:
        if s.share == "risk":  # of death
            dated = events.period and not events.first
            return events.topics[0].domain != "visit" and not (dated or any(g.by == "year" for g in s.groups))
        return events.topics[0].domain == "drug" and is_entry_event(events)

    ages = any(find(tuple(s.cohort), Age)) or any(group.by == "age" for group in s.groups)
    dated = s.period or s.cohort[1:] or any(group.by in CALENDAR for group in s.groups) or c.choices.says("§year")
    since = since or (topics == (DEATH,) and ages and not dated)  # the dead have no age at the end of the data
    if treated or (endless and later):
        as_rate(c, s)
    elif _counts_each_visit(c, s) or (
        endless and (annual or since or (not s.period and any(map(followed, required_records(all_of(*s.cohort))))))
    ):
        c.choices.made.pop("rate", None)  # with no horizon, a share mostly tells how long they are seen
        if c.choices.pick("rate", open=True, among=("incidence", "share")) == "incidence":
            _take_rate(s, s.rate)


def _counts_each_visit(c: Cursor, s: Sketch) -> bool:
    """The "ER visit rate" of those with asthma does. The "admission rate" of those with pneumonia is a share."""
    facts, said = c.choices.facts, c.choices.says("rate|rates") and not c.choices.says("<quantity> <unit> <visit>")
    if not (facts and said and s.rate and all(topic.domain == "visit" for topic in s.rate.events.topics)) or s.period:
        return False
    starts = [*required_records(all_of(*s.cohort)), *(window.anchor.events for window in s.windows)]
    kinds = [(events.topics[0].domain, facts.course(events.topics).acute) for events in starts if events.topics]
    return bool(kinds) and all(domain != "visit" and not acute for domain, acute in kinds)


@rule
def _grace(c: Cursor) -> int | None:
    days = amounts.span(c) if c.take("and") else None
    return days if c.take("more") else None


@rule
def setting(c: Cursor, s: Sketch) -> bool | None:
    """The plain words of a remark on the design."""
    design = s.design
    if c.take("<death_competes>|with death competing"):
        design = replace(design, censoring="competing")
    elif c.take("with [death] censoring"):
        said = "censoring" if "death" in c.since(c.at - 2) else "any"
        design = replace(design, censoring=min(design.censoring or said, said, key=_SAYS_MOST.index))
    elif c.take("censoring at") and (found := topics(c, None)):
        design = replace(design, censors=(*design.censors, found))
    elif c.take("censoring on") and (day := periods.moment(c)):
        design = replace(design, last_day=day[1])
    elif c.take("until the (outcome|diagnosis)"):
        design = replace(design, until=c.last)
    elif c.take("entering on their first (diagnosis|prescription|procedure|visit)"):
        design = replace(design, index={"diagnosis": "condition", "prescription": "drug"}.get(c.last, c.last))
        design = replace(design, index_topics=topics(c, None) or design.index_topics)
    elif c.take("as assigned"):
        design = replace(design, as_assigned=True)
    elif c.take("starting (the next day|once they qualify|late)"):
        design = replace(design, start="next day" if c.last == "day" else c.last)
    elif c.take("<every_episode>"):
        days = amounts.least_span(c)
        if days and not c.take("apart"):
            return None
        earlier = design.episodes[1] if design.episodes else None
        design = replace(design, episodes=(topics(c, None) or (), days - 1 if days else earlier))
    elif c.take("counting only the first"):
        design = replace(design, first=topics(c, None) or ())
    elif c.take("switching within") and (days := amounts.span(c)) is not None and c.take("of the last supply"):
        design = replace(design, switch=days)
    elif c.take("not counting that day"):
        design = replace(design, without_day_0=True)
    elif c.take("<same_day_too>"):
        design = replace(design, same_day=True)
    elif c.sees("in (weeks|months|years) (.|,|?)") or (c.sees("in (weeks|months|years)") and c.last in (",", ".")):
        c.advance()
        design = replace(design, unit=c.word.removesuffix("s"))
        c.advance()
    elif c.take("leaving out stays that end in death"):
        design = replace(design, survivors=True)
    else:
        return None
    if s.measure is None:
        return None
    s.design = design
    return True


@rule
def rate_detail(c: Cursor, s: Sketch) -> bool | None:
    """As a description has them."""
    if isinstance(s.measure, Share | Risk | Survival) and stops(s.measure) and c.take("<own_drug>"):
        s.measure = replace(s.measure, own_drug=True)
        return True
    if not isinstance(rate := s.measure, Rate):
        return None
    if c.take("with a clean window of") and (days := amounts.span(c)) is not None:
        s.measure = replace(rate, recurrent=True, clean=days)
    elif c.take("not counting the first") and (days := amounts.span(c)) is not None and c.take("of observation"):
        s.measure = replace(rate, look_back=days)
    elif c.take("until") and (found := records(c)):
        s.measure = replace(rate, until=(*rate.until, found.events))
    else:
        return None
    return True
