"""Clauses that are set aside while a request is read, and then edit its definition."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from clues_core.cohort.amendments import finished
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.characteristics import asks_for_table_1
from clues_core.cohort.grammar.request.group_edits import by_death, by_latest_status, by_what_was_in_it, with_reference
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.request.parts.items import Words, unfit
from clues_core.cohort.grammar.request.parts.scanning import days_in
from clues_core.cohort.grammar.request.per_patient import Edit, without_own_amount
from clues_core.cohort.grammar.request.reference_day import only_period
from clues_core.records.definition import (
    CALENDAR,
    Definition,
    Events,
    Has,
    Period,
    Rate,
    Share,
)

_GROUP = "(<term>|<sex>) [<users>|initiators|starters]"
_ROLE = "[the] (reference|referent|comparator) [group|category|drug|arm]"
_REFERENCE = f"[,] [and] (with|using|taking|use|take) {_GROUP} as {_ROLE}|\\( {_GROUP} (as|is|=) {_ROLE} \\)"
_DIED = "died within <quantity> <unit>"
_THE_OTHERS = "(and|with|<versus>) [those] [who] (did not|survived [it|(the|that) <unit>])"
_LOOK_BACK = (
    "[,] (using|with) a <quantity> <unit> [diagnosis] (lookback|look back) [period|window] [for (cases|<nouns>)]"
)
_EVER = ", counting any (earlier|previous|prior) diagnosis"
_OF_IT = "(those|these) <quantity> <unit>|that <unit>"  # the look-back is needed to read these
_AGEING = "attained|[,] letting <patients> move between [age] <band> as they (age|(get|grow) older)"
_LATEST = (
    "[,] (using|based on|going by|according to|by) [their|the|each (patient|person|patient's|person's) [' s]] <last>"
)
_LATEST += " [recorded] [smoking] (status|record) [recorded] [[on or] before [their|the] [first] (diagnosis|index)]"
_POOLED = "[,] [with|when] ((pooling|pooled|combining) [across|over] [all] [calendar] years [together]"
_POOLED += "|all years [are] (pooled|combined|together)) [,]"
_STAYS_WITH_AND_WITHOUT = "<visit.inpatient> with (and|or|<versus>) without §condition (.|?)"
_BY_DEATH = f"[,] (<by> whether [or not] they {_DIED} [or not]|[comparing those] who {_DIED} {_THE_OTHERS})"


def without_last_edits(tokens: Words) -> tuple[Words, Edit]:
    rest, edit = _without_one(tokens) or without_own_amount(tokens) or (tokens, lambda found: found)
    if rest == tokens:
        return rest, edit
    rest, earlier = without_last_edits(rest)
    return rest, lambda found: edit(earlier(found))


def _without_one(tokens: Words) -> tuple[Words, Edit] | None:
    words = [*row(tokens), "."]
    for at in range(len(tokens)):
        if end := end_of(_REFERENCE, words, at):
            rest, clause = [*tokens[:at], *tokens[end:]], tokens[at:end]
            # A group that is named only there is what asks for the comparison.
            if {token.topics for token in clause} <= {token.topics for token in rest}:
                return rest, partial(with_reference, clause=clause)
        if (end := end_of(_BY_DEATH, words, at)) and words[end] in ".?" and asks_for_table_1(tokens):
            return [*tokens[:at], *tokens[end:]], partial(by_death, clause=tokens[at:end])
        end = end_of(f"{_LOOK_BACK}|{_EVER}", words, at)
        if (
            end
            and (words[end] in ".?" or not end_of(_EVER, words, at))
            and _is_a_point_prevalence(tokens)
            and not has(_OF_IT, tokens)
        ):
            return [*tokens[:at], *tokens[end + (not at and words[end] == ",") :]], partial(
                _with_recent_cases, clause=tokens[at:end]
            )
        if (end := end_of(_AGEING, words, at)) and (end > at + 1 or words[end] == "age"):
            return [*tokens[:at], *tokens[end:]], partial(_with_attained_ages, clause=tokens[at:end])
        if (end := end_of(_LATEST, words, at)) and words[end] in ".?," and has("§observation", tokens):
            return [*tokens[:at], *tokens[end:]], partial(by_latest_status, clause=tokens[at:end])
        if (end := end_of(_POOLED, words, at)) and has("month|months|monthly", tokens):
            return [*tokens[:at], *tokens[end:]], partial(_with_years_pooled, clause=tokens[at:end])
        if end := end_of(_STAYS_WITH_AND_WITHOUT, words, at):
            return tokens, partial(by_what_was_in_it, clause=tokens[at:end])
    return None


def _is_a_point_prevalence(tokens: Words) -> bool:
    period = only_period(tokens) if has("<prevalence>|prevalent", tokens) else None
    return bool(period and period.start == period.end)


def _with_recent_cases(definition: Definition, clause: Words) -> Definition:
    """The look-back of a prevalence on a day says which records make a case."""
    share, days = definition.measure, days_in(clause)
    case = share.numerator if isinstance(share, Share) else None
    old = case.events if isinstance(case, Has) else Events(())
    day = old.ongoing or (old.period and not old.period.start and old.period.end)
    if not (isinstance(share, Share) and isinstance(case, Has) and day and (days or has(_EVER, clause))):
        unfit(clause, "Give the dates of the records that make a case, as in “diagnosed from 2015 to 2019”.")
    topics = tuple(replace(topic, acute=False) for topic in old.topics)
    new = replace(old, topics=topics, ongoing=None, period=Period(day - timedelta(days=days) if days else None, day))
    return finished(definition, measure=replace(share, numerator=replace(case, events=new)))


def _with_attained_ages(definition: Definition, clause: Words) -> Definition:
    """Each year of a patient's time goes to the age that they have in it."""
    if not isinstance(definition.measure, Rate) or all(one.by != "age" for one in definition.strata):
        unfit(clause, "Ask for a rate per person-time “by age group”.")
    strata = tuple(replace(one, at="yearly") if one.by == "age" else one for one in definition.strata)
    return finished(definition, strata=strata)


def _with_years_pooled(definition: Definition, clause: Words) -> Definition:
    dated = [one.by for one in definition.strata if one.by in (*CALENDAR, "month-of-year")]
    if dated not in (["month"], ["month-of-year"]):
        unfit(clause, "Ask “by month of the year”.")
    strata = tuple(replace(one, by="month-of-year") if one.by == "month" else one for one in definition.strata)
    return finished(definition, strata=strata)
