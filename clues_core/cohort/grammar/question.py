"""The top rule: a question is one measure and any further blocks, in any order."""

from dataclasses import replace
from itertools import pairwise

from clues_core.cohort.grammar import amounts, drug_use, follow_up, frequencies, groups, measures, periods
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.implied import is_a_start
from clues_core.cohort.grammar.lists import record_list
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.grammar.phrases import end_of, names_events
from clues_core.cohort.grammar.population import Population, narrow, population
from clues_core.cohort.grammar.products import stated_gap
from clues_core.cohort.grammar.qualifiers import washout
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.summaries import dose_unit, summary
from clues_core.cohort.grammar.timing import timing, when
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.plan import is_entry_event
from clues_core.errors import Declined
from clues_core.records.definition import (
    Age,
    Anchor,
    AnnualPrevalence,
    AnyOf,
    CountPatients,
    CountRecords,
    Has,
    Period,
    Range,
    Rate,
    Share,
    Stratum,
    Summary,
    Window,
    all_of,
    conjuncts,
    find,
    negate,
)

_MEASURES = (
    drug_use.stated_list, drug_use.strengths, drug_use.first_treatment, drug_use.persistence,
    follow_up.readmission, follow_up.stated_risk, frequencies.per_people,
    frequencies.rate, frequencies.share, frequencies.survival, frequencies.prevalence,
    summary, measures.count, measures.top,
    measures.distribution, measures.brands, measures.specialty,
)  # fmt: skip


def question(c: Cursor) -> Sketch | None:
    """The sketch of the whole text, or None unless every word was read."""
    s = Sketch()
    while not c.done:
        if c.sees("<varying>"):
            c.note(varies=True)
        if not (_rule(c, s) or _measure(c, s) or _block(c, s) or _frame(c, s)):
            return None
    follows = s.share in ("risk", "cumulative") or (s.share == "prevalence" and s.period) or isinstance(s.measure, Rate)
    if follows and any(w.days and w.days.high is not None and w.days.high <= 0 != w.days.low for w in s.windows):
        return None  # nobody is at risk before the start, so the limit is of something else
    if c.context.how is not None and not (c.context.varies or s.change):
        c.at = c.context.how
        return None
    s.moment, s.age_day, s.manners = c.context.moment, c.context.age_day, c.context.manners
    s.states, s.onsets, s.state_day = c.context.states, c.context.onsets, c.context.state_day
    s.all_along = any(end_of("<all_along>", c.since(0), at) for at in range(c.at))
    s.conjoined = ("", "and") in pairwise(c.since(0))  # a term has no word
    follow_up.rate_over_time(c, s)
    if s.age_at and s.measure is None and not any(find(tuple(s.cohort), Age)) and all(g.by != "age" for g in s.groups):
        return None  # the age is what is asked for
    if s.measure is None and s.groups and c.since(0)[:2] in (["", "in"], ["", "among"]) and s.cohort[1:]:
        return None  # in "pneumonia in COPD patients by year", the year is that of the term named first
    if s.measure is None and s.cohort:
        s.measure = CountPatients()
    if c.context.compares and not s.groups:
        refusal = Declined if isinstance(s.measure, CountPatients) else Undated
        raise refusal("Say what to compare by, as in “by sex”, or ask once for each group.")
    return s if s.measure is not None else None


@rule
def _rule(c: Cursor, s: Sketch) -> bool | None:
    """A line of a request that was read by parts. An item of a list gives its name to the rule."""
    name, left_out = c.typed, c.sees("§unless")
    if not c.take("§rule|§unless"):
        return None
    c.note(listed=bool(name), excluding=left_out)
    found = population(c)
    c.note(listed=False, excluding=False)
    if found is None or not c.take("."):
        return None
    whole = found.criterion
    if left_out:
        whole = all_of(*map(negate, whole.items if isinstance(whole, AnyOf) and whole.at_least == 1 else (whole,)))
    s.cohort.append(whole)
    s.lines += [(name, whole)] * bool(name)
    return True


def _ask(c: Cursor) -> bool:
    """An asking verb. Two of them promise more than a figure."""
    if c.sees("how (do|does)"):
        c.note(how=c.at)
    if c.sees("compare"):
        c.note(compares=True)
    return c.take("<ask>")


@rule
def _measure(c: Cursor, s: Sketch) -> bool | None:
    if s.measure is not None:
        return None
    _ask(c)
    change = c.sees("[the] <change> (in|of)") and c.take("[the] <change> (in|of)")
    if c.sees("how (did|has|have|do)"):
        c.note(how=c.at)
    trend = c.take("[the] [<annual>] (trend|trends) (in|of)|how (did|has|have|do)")
    for read in (*_MEASURES, *([measures.bare_records] if trend else [])):
        if (found := read(c, s)) is not None:
            s.measure, s.change, s.trend = found, s.change or change, trend
            return True
    return None


def _block(c: Cursor, s: Sketch) -> bool:
    if (found := groups.breakdown(c)) is not None:
        s.groups += found
    elif not s.yearly_day and (day := periods.yearly_day(c)):
        s.yearly_day = day
        s.groups.append(Stratum("year", UNDATED))
    elif follow_up.time_at_risk(c, s) or follow_up.rate_detail(c, s) or follow_up.setting(c, s):
        pass
    elif s.gap is None and (gap := stated_gap(c)) is not None:
        s.gap = gap
    elif c.take("<as_recorded>"):
        s.periods_as_recorded = True
    elif (subject := _among(c, s)) is not None:
        s.among(subject)
    elif isinstance(s.measure, Share) and s.share == "patients" and _dates_a_group(c, s):
        return False
    elif s.period is None and (period := periods.period(c) or _series_span(c, s)) is not None:
        _date(s, period)
    elif s.age_at is None and (at := _age_date(c, s)) is not None:
        s.age_at = at  # type: ignore[assignment]
    elif c.last != "and" and (limit := timing(c, side="after")) is not None:
        s.windows.append(_with_dated_anchor(c, limit) or limit)
    elif (s.cohort or s.rate or s.windows or isinstance(s.measure, Rate)) and (days := washout(c)) is not None:
        s.washout = days
    elif any(g.by == "age" for g in s.groups) and (width := groups.band_width(c, noun=True)) is not None:
        s.groups = groups.with_width(s.groups, width)
    elif c.take("[with|include|including] [the] <change>"):
        s.change = True
    elif isinstance(s.measure, Summary) and s.measure.quantity == "dose" and (unit := dose_unit(c)):
        s.measure = replace(s.measure, micrograms=unit == "mcg")
    elif _restated(c, s):
        pass
    elif c.sees("<only_observed>|<all_records>"):
        s.observed_only = c.take("<only_observed>") or not c.take("<all_records>")
    else:
        return bool(_scale(c, s) or _more_statistics(c, s) or _more_clauses(c, s) or _fronted(c, s))
    return True


@rule
def _with_dated_anchor(c: Cursor, limit: Window) -> Window | None:
    """In "within 14 days of an ER visit in 2019", the year is most likely that of the visit."""
    at, days = limit.anchor, limit.days or Range()
    named = isinstance(at, Anchor) and at.events.topics and not at.events.period and None not in (days.low, days.high)
    period = periods.period(c) if named and c.choices.facts else None
    if not (isinstance(at, Anchor) and period):
        return None
    first = at.events.first or (is_a_start(at, c.choices) and not at.events.windows)
    return replace(limit, anchor=replace(at, events=replace(at.events, period=period, first=first)))


def _date(s: Sketch, period: Period) -> None:
    """In "Among newly diagnosed patients in 2021, ...", the year is that of the diagnosis."""
    *others, last = conjuncts(all_of(*s.cohort)) or (None,)
    if (
        s.measure is None
        and not s.lines
        and isinstance(last, Has)
        and is_entry_event(last.events)
        and not last.events.period
    ):
        s.cohort[:] = [*others, replace(last, events=replace(last.events, period=period))]
    else:
        s.period, s.period_first = period, not s.cohort


def _dates_a_group(c: Cursor, s: Sketch) -> bool:
    """In "by year of diagnosis from 2011 to 2023", the years are not those of the outcome."""
    named = bool(s.groups) and s.groups[-1].by == "year" and s.groups[-1].at not in (None, UNDATED)
    return named and c.last not in (",", ".", "?") and c.sees("(from|between|since) §year")


@rule
def _series_span(c: Cursor, s: Sketch) -> Period | None:
    """ "in each month of 2021"."""
    return periods.bare(c) if s.groups and c.last in ("month", "quarter") and c.take("of") else None


def _restated(c: Cursor, s: Sketch) -> bool:
    """Words that only repeat what a block has said: examples of age bands, or the verb of a trend."""
    banded = any(g.by == "age" and g.width in (5, 10) for g in s.groups)
    return (banded and c.take("<band_examples>")) or (s.trend and c.take("change|changed|evolve|evolved|trend"))


@rule
def _among(c: Cursor, s: Sketch) -> Population | None:
    if (s.cohort or s.share == "patients") and c.last == "and":  # "in A and in B" are two groups
        return None
    led = c.take("<among>|by|(found|seen) in|<happened> (to|for|in|on)")
    led = led or (isinstance(s.measure, CountRecords) and c.take("to"))
    if not led and (s.measure is not None or s.cohort):
        return None
    return population(c)


@rule
def _more_clauses(c: Cursor, s: Sketch) -> bool | None:
    """Clauses that a block has parted from their noun: "How many patients, by sex, have asthma?"."""
    found = Population()
    if (s.measure and c.sees("<except>")) or (
        isinstance(s.measure, CountPatients)
        and (s.cohort or s.groups)
        and not c.sees("<or>")
        and c.last not in ("", "?", ".", ";")
    ):
        narrow(c, found)
    if not found.clauses:
        return None
    s.among(found)
    return True


@rule
def _fronted(c: Cursor, s: Sketch) -> bool | None:
    """What can open a question: "Excluding men, ...", or a term as a heading, as in "asthma: how many?"."""
    if s.measure is not None or s.cohort:
        return None
    if c.take("excluding|except [for]|apart from|not counting|ignoring"):
        excluded = population(c)
        if excluded is None or not c.take(","):
            return None
        s.cohort.append(negate(excluded.criterion))
        return True
    start = c.at
    listed = record_list(c, None) if not c.sees("<nouns>|<noun>") else None
    if listed is None or any(found.noun == "many" or not found.events.topics[0].name for found in listed.phrases):
        return None
    if any(
        names_events(term) for term in c.terms_since(start)
    ):  # "hip fractures by quarter" asks for them, not for patients
        return None
    if listed.phrases[-1].noun and c.sees("count|counts"):  # in "aspirin prescription counts", of prescriptions
        return None
    s.cohort.append(listed.criterion(c, negated=False))
    return True


@rule
def _age_date(c: Cursor, s: Sketch) -> object | None:
    """ "... at first diagnosis", where it stands apart from the age that it dates."""
    if c.sees("<ask> [the] age"):
        _ask(c)
    told = c.take("[the] age")
    about_age = (
        told or any(g.by == "age" for g in s.groups) or (isinstance(s.measure, Summary) and s.measure.quantity == "age")
    )
    return when(c) if about_age and not c.sees("<any_time>") else None


@rule
def _scale(c: Cursor, s: Sketch) -> bool | None:
    """ "per 100,000 women", "per 1,000 person-years"."""
    if not isinstance(s.measure, Share | AnnualPrevalence | Rate) or not c.take("per|out of"):
        return None
    per = amounts.integer(c, 1)
    timed = c.which("person_time")
    c.take("at risk|of <follow_up>" if timed else "at risk")
    if (per is None and not timed) or (timed and not (s.rate or isinstance(s.measure, Rate))):
        return None
    if timed:
        follow_up.as_rate(c, s)
        s.measure = replace(s.measure, unit=timed)  # type: ignore[arg-type]
    s.measure = replace(s.measure, per=per or 1)
    if (subject := population(c)) is not None:
        s.among(subject)
    return True


@rule
def _more_statistics(c: Cursor, s: Sketch) -> bool | None:
    if not isinstance(s.measure, Summary):
        return None
    if s.measure.statistics in (("min",), ("max",)) and c.last == "," and c.choices.facts:
        return None  # "lowest eGFR, median" is a median of each patient's lowest
    c.take("<statistics>|on")
    named = groups.statistics(c)
    if named is None:
        return None
    each = s.measure.quantity == "covered" and s.measure.statistics == ("total",)  # the median of each patient's total
    s.measure = replace(s.measure, statistics=named if each else tuple(dict.fromkeys(s.measure.statistics + named)))
    return True


def _frame(c: Cursor, s: Sketch) -> bool:
    """Words and marks that carry no meaning of their own where they stand between blocks."""
    if (s.measure is not None or c.sees("find out") or not c.sees("list|find|what|which")) and _ask(c):
        return True
    if s.measure is None and c.sees("(for|in|on|to) how many"):
        c.note(passive=True)
        return c.take("for|in|on|to")
    if s.measure is None and c.sees("on average [,] (how|what)"):
        return c.take("on average")
    if isinstance(s.measure, Summary) and s.measure.statistics in ((), ("mean",)) and c.take("on average"):
        return True
    in_days = isinstance(s.measure, Summary) and s.measure.quantity not in (
        "age",
        "year",
        "value",
        "records",
        "adherence",
        "dose",
    )
    return c.take("in days" if in_days else "?") or c.take(
        "<polite>|<aside>|<any_time>|\\( <any_time> \\)|break down|?|.|,|;|:|!"
    )
