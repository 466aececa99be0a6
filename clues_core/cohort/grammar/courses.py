"""Rules for what happens in the course of a treatment or an illness: adherence, stopping, switching, surviving."""

from dataclasses import dataclass, replace

from clues_core.cohort.grammar import amounts
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import BASELINE, Phrase, Reference, phrase, stops
from clues_core.cohort.grammar.products import UNSAID_DRUG, only_drug, stated_gap
from clues_core.cohort.grammar.timing import anchor, limits, timing
from clues_core.cohort.grammar.topics import Topics, alternatives
from clues_core.records.definition import (
    DEATH,
    Adherent,
    Anchor,
    Criterion,
    Events,
    Has,
    Not,
    Observed,
    Range,
    Threshold,
    Topic,
    Window,
    all_of,
)
from clues_core.records.definition.limits import Operator

_FIRST_DAYS = "(for|in|during|over) (the|their) first"
_OPPOSITES: dict[Operator, Operator] = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}


@rule
def adherence(c: Cursor, *, negated: bool) -> Criterion | None:
    """ "adherent to statins", "with a PDC of at least 80% for metformin"."""
    non = c.take("non")
    worded = c.take("adherent|compliant|adhered|adhere") or (non := c.take("nonadherent"))
    if not worded and (non or not c.take("[with] [a|an] <adherence>")):
        return None
    limit = None if worded else _percentage(c)
    if limit and (use := use_of(c)):
        found = Adherent(use[0], limit, use[1])
        return Not(found) if negated else found
    stated = _drug(c)
    about = stated or only_drug(c)
    limit = limit or _stated(c)
    if about is None or not (limit or worded):
        return None
    span = use_span(c)
    if span is None or (not stated and _drug_comes_later(c)):
        return None
    limit = limit or Threshold(((">=", float(c.choices.pick("adherent", open=True))),), "%")
    found = Adherent(Events(about), limit, span or None)
    if negated and not worded:
        return Not(found)
    if non == negated:
        return found
    # Those who never took it are neither adherent nor non-adherent.
    (operator, number), *more = limit.limits
    return None if more else replace(found, limit=Threshold(((_OPPOSITES[operator], number),), "%"))


@rule
def use_of(c: Cursor) -> tuple[Events, int | None] | None:
    """ "from first to last use of prescriptions of aspirin after entry": the records can have limits of their own."""
    days = use_span(c) if c.sees(f"from first to last use|{_FIRST_DAYS}") else None
    found = phrase(c, "drug", union=True) if days is not None and c.last == "use" and c.take("of") else None
    found = limits(c, found, time=True) if found else None
    return None if found is None or found.count or found.exposure else (found.events, days or None)


@rule
def _drug(c: Cursor) -> Topics | None:
    about = alternatives(c, "drug", "<or>") if c.take("(for|to|on|of|with) [their|prescriptions of]") else None
    c.take("<noun.treatment>")
    return about


@rule
def _drug_comes_later(c: Cursor) -> bool | None:
    """ "adherent in the first year on metformin", "adherent or not adherent to metformin"."""
    c.take("[,] (and|<or>) [<be>] [not|non] (adherent|compliant|nonadherent)|taking|using")
    return bool(_drug(c) or c.term) or None


def sees_use_span(c: Cursor) -> bool:
    return c.sees(_FIRST_DAYS)


@rule
def use_span(c: Cursor) -> int | None:
    """The days over which adherence is taken; 0 is from first to last use."""
    if c.take("from first to last use"):
        return 0
    if not c.take(_FIRST_DAYS):
        return 365 if c.choices.pick("adherence", open=True) == "year" else 0
    days = amounts.span(c, bare=True)
    c.take("of (use|treatment|therapy)")
    return days or None


@rule
def _stated(c: Cursor) -> Threshold | None:
    bracket = c.take("\\(")
    c.take("[[,] (with|defined as) [a|an]] <adherence>")
    found = _percentage(c)
    return None if bracket and not c.take("\\)") else found


@rule
def _percentage(c: Cursor) -> Threshold | None:
    found = amounts.threshold(c)
    if found is None or found.unit not in ("", "%"):
        return None
    scale = 100 if not found.unit and all(number <= 1 for _, number in found.limits) else 1
    return Threshold(tuple((operator, round(number * scale, 6)) for operator, number in found.limits), "%")


@rule
def switch(c: Cursor) -> Criterion | None:
    old = alternatives(c, "drug", "<or>") if c.take("(switched|switch|changed|moved) from [a|an]") else None
    if old is None and c.last != "from" and c.take("switched|switch|switching|changed over|changed|moved"):
        old = only_drug(c)
    new = alternatives(c, "drug", "<or>") if old and c.take("to [a|an]") else None
    if old is None or new is None:
        return None
    # "Within a year" is from the start of the old drug. Any other window could be from either.
    limit = timing(c, side="after")
    at = limit.anchor if limit else None
    own = isinstance(at, Anchor) and at.which == "first" and at.events in (Events(old), Reference().events)
    own = own and getattr(at, "domain", None) in (None, "drug", "treatment")
    days = limit.days if limit and own and limit == Window(limit.anchor, limit.days) else None
    if limit and not (days and days.high and days.low in (0, 1)):
        return None
    old, new = _apart_from(c, old, new), _apart_from(c, new, old)
    before, after = Events(old), Events(new)
    parts: list[Criterion] = [Has(before)]
    if c.choices.pick("switch", open=True) == "stopped":
        parts.append(Not(Has(Events(old, windows=(Window(Anchor(after), Range(1)),)))))
    # The new drug's start comes last, because a period in the question dates the last record named.
    start = BASELINE if at == BASELINE else Anchor(before)
    later = Has(Events(new, first=True, windows=(Window(start, Range(1, days.high if days else None)),)))
    return all_of(*parts, later)


def _apart_from(c: Cursor, kinds: Topics, others: Topics) -> Topics:
    """Nobody switches from atorvastatin to "a statin" that is atorvastatin."""

    def without(kind: Topic) -> Topic:
        facts = c.choices.facts
        own = tuple(one for one in others if facts and one != kind and not one.minus and facts.contains(kind, one))
        return replace(kind, minus=own) if own and not kind.minus else kind

    return tuple(map(without, kinds))


@rule
def survival(c: Cursor) -> Criterion | None:
    """ "survived at least 5 years after their diagnosis", "still alive one year after their stroke"."""
    days = amounts.least_span(c) if c.take("(survived|survive|lived) [for]|[still] alive [at]") else None
    if not days:
        return None
    start = anchor(c) if c.take("<after>|from") else Reference(said=True)
    if start is None or start.which != "first":
        return None
    start = replace(start, said=True) if isinstance(start, Reference) else start
    alive = Not(Has(Events((DEATH,), windows=(Window(start, Range(0, days - 1)),))))
    return all_of(alive, Observed(start, after=days)) if c.choices.pick("survived", open=True) == "observed" else alive


@dataclass(frozen=True)
class Persistent(Has):
    """Still on a drug after these days. The events are the stops that would break it, and a pass spells it out."""

    days: int = 0


def persistent(ended: Events, days: int, start: Anchor | None = None) -> Persistent:
    start = start or Reference(said=True, domain="treatment")
    return Persistent(replace(ended, windows=(Window(start, Range(0, days - 1)),)), days=days)


@rule
def horizon(c: Cursor) -> int | None:
    """ "at one year", "after 6 months", "a year later"."""
    led = c.take("at|after|for|by|over|through|within")
    days = amounts.least_span(c) if led else amounts.span(c)
    ended = c.take("later|(<after>|from|of) <drug_start>|of <the_drug>")
    return days if days and days > 1 and (led or ended) else None


def _object(c: Cursor) -> Topics | None:
    about = None if c.sees("<the_drug>") and not c.sees("their") else _named_drug(c)
    if about is None and c.term:
        return None
    c.take("<the_drug>")
    return about or UNSAID_DRUG


@rule
def _named_drug(c: Cursor) -> Topics | None:
    c.take("a|an|the|their")
    return alternatives(c, "drug", "<or>")


@rule
def staying_on(c: Cursor) -> Criterion | None:
    """ "still on metformin at one year", "persistent at 12 months"."""
    if not (c.take("<persisted>") or (c.last == "still" and c.take("on|taking|using|take|use"))):
        return None
    about = _object(c)
    days = horizon(c) if about else None
    return persistent(stops(about, stated_gap(c)), days) if about and days else None


@rule
def stopping(c: Cursor, *, negated: bool, later: bool = False) -> Criterion | None:
    """ "stopped metformin within 6 months", "never discontinued it"."""
    about = _object(c) if c.take("<stopped>") else None
    if about is None:
        return None
    c.note(side="after")
    found = limits(c, Phrase(stops(about, stated_gap(c))))
    c.note(side="")
    if c.last in ("starting", "initiating", "beginning"):
        c.take("<the_drug>")
    if found.exposure or (found.count and not found.count.low):
        return None
    if later and c.choices.facts and not found.events.windows:
        found = found.timed(Window(Reference(), Range(1)))
    if not negated:
        return found.required
    window, *others = found.events.windows or (None,)
    days = window.days if window else None
    # Not to stop within a time takes being seen for that time.
    if window and days and days.high and days.low == 0 and not others and isinstance(window.anchor, Anchor):
        return None if found.count else persistent(found.events, days.high + 1, window.anchor)
    return Not(found.required)
