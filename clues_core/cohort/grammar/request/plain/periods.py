"""Gives a period that stands apart, or that is said once for several, to its records."""

from datetime import timedelta
from itertools import pairwise

from clues_core.cohort.grammar.request.parts.items import Fact, Mention, unfit
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain.roles import is_cohort, scopes
from clues_core.records.definition import Period


def before_a_day(r: Request) -> None:
    """With an age on a day and no index, "the previous 12 months" end on that day."""
    days = [fact.period for fact in r.items if isinstance(fact, Fact) and fact.kind == "age" and fact.period]
    if (
        not days
        or r.cue("percent prevalence rate")
        or any((m.period and m.kind != "visit") or m.marks & {"first", "new", "start"} for m in r.mentions)
    ):
        return
    for m in r.mentions:
        for one in [one for one in m.limits if one.side == "before" and one.span and not one.anchor]:
            end = days[0].end
            if not (one.span and end and days == [Period(end, end)]) or one.span.open:
                unfit(one.tokens, "Give its dates.")
            m.limits.remove(one)
            m.period = Period(end - timedelta(days=one.span.days), end)
            r.restated.add(one.span)


def of_both(r: Request) -> None:
    """In "eGFR under 30 and on metformin in 2023", the value is one of that year too. So is a second drug."""
    for lab, drug in pairwise(r.mentions):
        if (
            (lab.values or (lab.is_state and drug.link == "and" and not lab.negated))
            and lab.line is drug.line
            and drug.is_state
            and not (lab.period or lab.limits or lab.marks)
        ):
            long = drug.period and drug.period.start != drug.period.end
            lab.period = drug.period if long and (drug.link == "and" or drug.negated) else None


def said_once(r: Request) -> None:
    """ "The share of the 2021 population who took it that year"."""
    dated = all(m.period or m.limits or m.negated or m.kind == "condition" for m in r.mentions)
    if r.cue("percent") and dated and any(m.period == r.period for m in r.mentions):
        r.period = None


def of_the_verb(r: Request) -> None:
    """In "lisinopril use among hypertensives in 2019", the year is not that of the hypertension."""
    if len(r.mentions) != 2 or any(cue.name != "count" for cue in r.cues):
        return
    main, who = r.mentions
    named = who.kind == "condition" and scopes(who) and not (who.said or who.marks or who.negated)
    if named and main.line is who.line and not (main.of_people or main.period or main.limits or main.negated):
        main.period, who.period = who.period, None


def dated_by_another(r: Request) -> None:
    """A period that stands apart goes to the one record that can take it."""
    if r.blocks or any(cue.name not in ("count", "spread", "compare", "varies", "age", "stat") for cue in r.cues):
        return
    if r.limits and (any(m.line.name or m.line.role or m.negated for m in r.mentions[-1:])):
        unfit(r.limits[0].tokens, "It is unclear which record it limits.")
    if not r.period:
        return
    for start in (f.anchor for f in r.items if isinstance(f, Fact) and f.anchor and f.anchor.heads):
        if start.marks & {"first", "start"} and all(m.about != start.about for m in r.mentions):
            r.items.insert(0, start.as_cohort(marks=set(start.marks)))  # "aged 18 at their first statin, 2018-2023"
    free = [m for m in r.mentions if not (m.negated or m.period or m.line.role or "ever" in m.marks)]
    lacked = [m for m in r.mentions if m.negated and not (m.limited or m.marks or m.line.role or m.kind == "condition")]
    lacked = [m for m in lacked if m.lead.count("had") < 2]  # "had never had"
    if len(lacked) == 1 and all(m.kind == "condition" and is_cohort(m) and not (m.said or m.marks) for m in free):
        lacked[0].period, r.period = r.period, None  # "In 2022, how many with diabetes had no test?"
        return
    starts = [m for m in free if m.marks & {"first", "new", "start"}]
    opens = bool(r.period_tokens) and all(m.tokens and m.tokens[0].span > r.period_tokens[0].span for m in r.mentions)
    if opens and free and _is_of_all(r, free):
        for m in r.mentions:
            m.period = r.period
        r.period = None
        return
    if r.mentions[-1:] != free[-1:] or len(starts) == 1 < len(free) or any(m.line.name for m in free):
        if len(starts or free) != 1:
            unfit(r.period_tokens, "It is unclear which record it limits.")
        (starts or free)[0].period, r.period = r.period, None


def _is_of_all(r: Request, free: list[Mention]) -> bool:
    """Whether a period that opens the sentence holds for several records: those of one kind, or all that happened."""
    first = r.mentions[0]
    if any(m.line is not first.line or m.line.role or m.limited or m.marks - {"both"} for m in r.mentions):
        return False
    happened = len(free) == len(r.mentions) > 1 and all(m.kind != "condition" for m in free)
    alike = all(m.kind == first.kind for m in r.mentions)
    return happened or (alike and (len(r.mentions) > len(free) or "and" in free[0].links))
