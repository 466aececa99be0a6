"""Statistics of one amount for each patient: a lowest value, a change, a number of different drugs.

Each is read as a statistic of the records themselves, which an edit of the definition then narrows.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

from clues_core.cohort.amendments import finished
from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.request.idioms import has, row, standing_for, swapped, terms_of
from clues_core.cohort.grammar.request.parts.items import Words, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import days_in
from clues_core.records.definition import Anchor, Definition, Events, Index, Range, Summary, Window

Edit = Callable[[Definition], Definition]
Found = tuple[Words, Edit] | None

_AVERAGE = "<stat.mean>|<stat.median>"
_LOW = "lowest|nadir|minimum"
_EXTREME = f"({_LOW}|highest|peak|maximum)"
_EACH = "(each|every) (patient|person|patient's|person's) [' s]|their"
_OWN = f"({_AVERAGE}) [of] [the|{_EACH}] {_EXTREME} [recorded|serum] §measurement"
_USING = f"[,] (using|taking|based on) ({_EACH}) {_EXTREME} (value|result|reading)"
_DIFFERENT = "(different|distinct|unique)"
_DRUGS = "(drugs|medications|medicines|[drug] ingredients)"
_KINDS = f"number of [{_DIFFERENT}] {_DRUGS}|number of {_DIFFERENT} (conditions|diagnoses|§drug)"
_HOW_MANY = f"how many {_DIFFERENT} ({_DRUGS}|conditions|diagnoses|§drug)"
_VALUE = "[recorded] (value|result|measurement|reading|one|test|§measurement)"
_CHANGE = f"({_AVERAGE}) (change in §measurement|§measurement change)"
_BY_HOW_MUCH = "[by] how much (does|did) §measurement change [,] on average [,]"
_FROM = f"(from|between) (baseline|the <last> {_VALUE} [(in|within) [the] [<quantity>] <unit>] <before>)"
_TO = f"(to|and) [the first {_VALUE}] [measured|taken]"
_LATER = "[in|within] [the] §number <to> §number <unit>|between §number and §number <unit>|at least <quantity> <unit>"


def without_own_amount(tokens: Words) -> Found:
    return _without_extreme(tokens) or _without_kinds(tokens) or _without_change(tokens)


def _span(pattern: str, tokens: Words) -> tuple[int, int] | None:
    at = start_of(pattern, row(tokens))
    return None if at is None else (at, end_of(pattern, row(tokens), at))


def _without_extreme(tokens: Words) -> Found:
    if found := _span(_OWN, tokens):
        at, end = found
        kept = [*tokens[: at + 1], *tokens[end - 1 :]]
    elif (found := _span(_USING, tokens)) and has(_AVERAGE, tokens) and not has("baseline", tokens):
        at, end = found
        kept = [*tokens[:at], *tokens[end:]]
    else:
        return None
    kept = swapped(kept, "(measured|recorded) during|during each", "during")
    return swapped(kept, "per patient", ""), partial(_with_extreme, clause=tokens[at:end], whole=tokens)


def _with_extreme(definition: Definition, clause: Words, whole: Words) -> Definition:
    measure = definition.measure
    if not (isinstance(measure, Summary) and measure.values) or any(map(_picks_one, measure.values[0].windows)):
        unfit(clause, "Say when, as in “the mean lowest hemoglobin in the 7 days after their first GI bleed”.")
    in_visits = [_is_in_a_visit(window, definition) for window in measure.values[0].windows] == [True]
    each: Literal["lowest", "highest"] = "lowest" if has(_LOW, clause) else "highest"
    by_visit = in_visits and not has(f"per patient|{_EACH}", whole)
    if not by_visit and has("(per|each|every) [<term>] (<visit>|stay|year|month)", whole):
        unfit(clause, "That is taken once for each patient, or for each visit “during” which it was measured.")
    return _measuring(definition, replace(measure, each=each, by_visit=by_visit))


def _picks_one(window: Window) -> bool:
    return any(topic.domain == "measurement" for topic in window.anchor.events.topics)


def _is_in_a_visit(window: Window, definition: Definition) -> bool:
    entries = (events for arm in definition.arms() if arm.cohort.entry for events in arm.cohort.entry.events)
    around = entries if isinstance(window.anchor, Index) else (window.anchor.events,)
    return window.span in ("inside", "same-visit") and all(t.domain == "visit" for e in around for t in e.topics)


def _without_kinds(tokens: Words) -> Found:
    found = _span(_KINDS, tokens) if has(f"<stat> ({_KINDS})", tokens) else None
    found = found or (_span(_HOW_MANY, tokens) if has("on average", tokens) else None)
    if not found or has("table|characteristics|age (,|and)", tokens):
        return None
    at, end = found
    if has("<now>|current", tokens) or end_of("for §condition (per|.|?|,)|<nouns>", [*row(tokens), "."], end):
        unfit(tokens[at:end], "Name the drugs and the time, as in “different statins per patient in 2020”.")
    noun = "diagnoses" if has("conditions|diagnoses", tokens[end - 1 : end]) else "prescriptions"
    named = say(tokens[end - 1 : end] * bool(tokens[end - 1].topics), standing_for(tokens[at + 2 : end], [noun]))
    return say(tokens[: at + 2], named, tokens[end:]), partial(_with_kinds, clause=tokens[at:end])


def _with_kinds(definition: Definition, clause: Words) -> Definition:
    measure = definition.measure
    if not (isinstance(measure, Summary) and measure.quantity == "records"):
        unfit(clause, "Ask for “the mean number of different drugs per patient”.")
    return finished(definition, measure=replace(measure, each="kinds"))


def _without_change(tokens: Words) -> Found:
    """ "… from the last value before starting it to the first 3 to 9 months after" keeps the later time."""
    found, words = _span(f"{_CHANGE}|{_BY_HOW_MUCH}", tokens), row(tokens)
    if not found:
        return None
    at, end = found
    origin = end_of(_FROM, words, end)
    to = next((n for n in range(origin, len(words)) if origin and end_of(f"{_TO} ({_LATER})", words, n)), 0)
    if not to or to - origin > 5 or len(terms_of("§measurement", tokens)) > 1:
        unfit(tokens[at:end], "Give both times, as in “from baseline to 3 to 9 months after starting metformin”.")
    later = end_of(_TO, words, to)
    until = end_of(_LATER, words, later)
    start, rest = tokens[origin:to], end_of("(after|later|afterwards|afterward) [it|that]", words, until) or until
    unnamed = bool(end_of(".|?|,|among|in|for|by|across", [*words, "."], rest))
    if start and not unnamed:
        unfit(tokens[rest:], "Both times are counted from one record. Name it once.")
    named = start or say("the index date" * unnamed)
    lab = [token for token in tokens[at:end] if token.topics]
    statistic = tokens[at : at + 1] if has(_AVERAGE, tokens[at : at + 1]) else standing_for(tokens[at:end], ["mean"])
    kept = say(tokens[:at], statistic, lab, tokens[later:until], "after", named, tokens[rest:])
    return kept, partial(_with_change, clause=tokens[end:origin])


def _with_change(definition: Definition, clause: Words) -> Definition:
    measure = definition.measure
    later = measure.values[0] if isinstance(measure, Summary) and measure.values else Events(())
    if not isinstance(measure, Summary) or [bool(w.days and w.anchor.which != "any") for w in later.windows] != [True]:
        unfit(clause, "Name the one record that both times are counted from, such as “starting metformin”.")
    days = days_in(clause)
    before = Range(-days, 0) if days else Range(None, 0 if has("baseline", clause) else -1)
    since = Events(later.topics, windows=(replace(later.windows[0], days=before),))
    return _measuring(definition, replace(measure, since=since))


def _measuring(definition: Definition, measure: Summary) -> Definition:
    """One amount has no date of its own, so a breakdown takes that of the record which its window hangs from."""
    values = measure.values[0]
    dates = [window.anchor for window in values.windows if window.anchor.which != "any"]
    own = [one.at == Anchor(values, "any") and len(dates) == 1 for one in definition.strata]
    strata = tuple(replace(one, at=dates[0]) if fits else one for one, fits in zip(definition.strata, own, strict=True))
    return finished(definition, measure=measure, strata=strata)
