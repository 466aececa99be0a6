"""Rules for measures that follow patients through time, and for how long they do."""

from dataclasses import replace

from clues_core.cohort.edits import CLEAN_DAYS
from clues_core.cohort.grammar import amounts
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import BASELINE, Reference
from clues_core.cohort.grammar.measures import records
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.timing import anchor, timing
from clues_core.cohort.grammar.visits import reason
from clues_core.records.definition import (
    DISCHARGE,
    INPATIENT,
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
    find,
)


@rule
def stated_risk(c: Cursor, s: Sketch) -> Measure | None:
    """As a description has it: "the Aalen-Johansen risk of X at 365 days after ..., with death competing"."""
    outcome = records(c) if c.take("the aalen johansen risk of") else None
    days = amounts.span(c) if outcome and c.take("at") else None
    start = anchor(c) if days and c.take("after") else None
    if not (outcome and days and start):
        return None
    competing = c.take(", with death competing")
    return Risk(start, outcome.events, days, competing) if competing or c.take(", with death censoring") else None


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
    stay = None if tie else _stay(c)
    if days is None:
        days = int(c.choices.pick("readmitted", open=True))
    s.cohort.append(Has(stay or Events((INPATIENT,), windows=(tie,) if tie else ())))
    s.share = "event"
    c.note(measure_takes_time=True)
    again = Has(Events((INPATIENT,), windows=(Window(Anchor(Events((DISCHARGE,)), "any"), Range(1, days)),)))
    return Share(again, of="entries" if c.choices.pick("out_of", open=True) == "entries" else "patients")


@rule
def _stay(c: Cursor) -> Events | None:
    found = records(c, time=False) if c.take("<after>|for|of") else None
    return found.events if found and found.events.topics == (INPATIENT,) else None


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
    if s.share in ("risk", "cumulative") and c.take("<death_competes>"):
        s.share = "cumulative"
        return any(w.days and w.days.high for w in find((s.measure, *s.windows), Window)) or None
    if not isinstance(s.measure, Rate | Survival):
        return None
    if c.take("[both] (<all_follow_up>)"):
        s.ends.append("period")
    elif c.take("[both] <on_treatment>"):
        s.ends.append("treatment")
    elif c.sees("both") and c.take("both") and (window := timing(c, side="after")):
        s.windows.append(window)
    elif c.take("(with|over) [a|an]") and (days := amounts.span(c)) and c.take("[of] (<follow_up>|time at risk)"):
        s.windows.append(Window(BASELINE, Range(0, days)))
    else:
        return None
    return True


@rule
def rate_detail(c: Cursor, s: Sketch) -> bool | None:
    """As a description has them."""
    if isinstance(s.measure, Survival) and s.measure.outcome.stopped is not None and c.take("<own_drug>"):
        s.measure = replace(s.measure, own_drug=True)
        return True
    if not isinstance(rate := s.measure, Rate):
        return None
    if c.take("with a clean window of") and (days := amounts.span(c)) is not None:
        s.measure = replace(rate, recurrent=True, clean=days)
    elif c.take("<every_episode>"):
        days = amounts.least_span(c)
        if days and not c.take("apart"):
            return None
        s.measure = replace(rate, recurrent=True, clean=days - 1 if days else CLEAN_DAYS)
    elif c.take("not counting the first") and (days := amounts.span(c)) is not None and c.take("of observation"):
        s.measure = replace(rate, look_back=days)
    elif c.take("<same_day_too>"):
        s.measure = replace(rate, same_day=True)
    elif c.take("until") and (found := records(c)):
        s.measure = replace(rate, until=(*rate.until, found.events))
    else:
        return None
    return True
