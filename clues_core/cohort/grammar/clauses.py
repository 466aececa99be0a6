"""Rules for one clause about patients: "never took aspirin before their stroke", "were over 65"."""

import re
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import pairwise

from clues_core.cohort.grammar import courses, periods, states
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import VERB_DOMAINS, Phrase, Reference, before_or_after, phrase
from clues_core.cohort.grammar.implied import READMITTED
from clues_core.cohort.grammar.lists import record_list
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.timing import anchor, limits
from clues_core.cohort.grammar.topics import alternatives, visits
from clues_core.cohort.grammar.visits import reason
from clues_core.records.definition import (
    DEATH,
    INPATIENT,
    Anchor,
    Criterion,
    Events,
    Has,
    Period,
    Range,
    Topic,
    Window,
    all_of,
    find,
    negate,
)

_FINITE_VERBS = {"had", "suffer", "develop", "took", "take", "received", "underwent", "started"}


@dataclass(frozen=True)
class Clause:
    criterion: Criterion
    finite: bool  # it has a verb of its own, so it can be what a question asks of the others
    negated: bool
    helped: bool  # it starts with an auxiliary or a negation
    side: str = ""  # where it says "previously" or "later"


@dataclass
class _Lead:
    """What stands before the verb."""

    finite: bool = False
    be: bool = False
    have: bool = False
    past: bool = False
    was: bool = False
    negated: bool = False
    earlier: bool = False  # "had never been"
    adverbs: set[str] = field(default_factory=set)


def _lead(c: Cursor, lead: _Lead) -> _Lead:
    while True:
        lead.finite = lead.finite or c.sees("<finite>")
        lead.earlier = lead.earlier or bool(
            c.choices.facts and c.sees("had (never|not) (been|had|taken|used|received)")
        )
        if c.take("<not>"):
            lead.negated = not lead.negated
        elif c.take("<be>"):
            lead.be, lead.was = True, c.last in ("was", "were")
        elif c.take("<have>"):
            lead.have = True
        elif c.last in ("but", "yet") and c.sees("still (got|developed|died)"):  # it means "even so"
            c.advance()
        elif c.take("later still|still later"):
            lead.adverbs.add("after")
        elif (adverb := c.which("adverb")) is not None:
            lead.adverbs.add(adverb)
        elif c.take("did"):
            lead.past = True
        elif not c.take("<helper>"):
            return lead


@rule
def clause(c: Cursor, *, adverb: str = "", bare: bool = False, whom: bool = False) -> Clause | None:
    """With `bare`, a term needs no verb before it, as after "but not". After `whom`, its verb follows it."""
    start = c.at
    lead = _lead(c, _Lead(adverbs={adverb} - {""}, have=bare))
    helped = c.at > start and (lead.finite or lead.negated)
    finite = lead.finite or c.sees("died|die|passed away")
    if lead.past and not lead.negated and (order := _order(c)) is not None:
        return Clause(order, finite, negated=False, helped=helped)
    if not lead.adverbs and (use := courses.adherence(c, negated=lead.negated)) is not None:
        return Clause(use, finite, negated=False, helped=helped)
    if not (lead.negated or lead.adverbs - {"now"}) and (use := courses.staying_on(c)) is not None:
        return Clause(use, finite=True, negated=False, helped=helped)
    if (
        not lead.adverbs - {"after"}
        and (use := courses.stopping(c, negated=lead.negated, later=bool(lead.adverbs))) is not None
    ):
        _note_manners(c, [Phrase(has.events, noun="one") for has in find(use, Has)], start, None)
        return Clause(use, finite=True, negated=lead.negated, helped=helped)
    if not lead.adverbs - {"after"} and (course := courses.switch(c) or courses.survival(c)) is not None:
        return None if lead.negated else Clause(course, finite=True, negated=False, helped=helped)
    found = _state(c, lead)
    if found is not None:
        _note_manners(c, [Phrase(has.events, noun="one") for has in find(found, Has)], start, None)
        return Clause(negate(found) if lead.negated else found, finite, lead.negated, helped)
    without = c.take("<without>")
    whose = c.sees("whose")
    verb = "with" if without else c.which("verb")
    if verb is None and not (lead.have or whom or (lead.be and c.context.passive)):
        return None
    no = c.take("no|neither|none of")
    if lead.negated + without + no > 1:
        return None
    negated = lead.negated or without or no
    hint = VERB_DOMAINS.get(verb or "")
    sides = lead.adverbs & {"before", "after"}
    c.mismatch = ""
    c.note(described=verb == "with")
    c.note(whose=whose, side=min(sides, default="after" if verb in ("develop", "developing") else ""))
    objects = record_list(c, hint, time=not (c.context.measure_takes_time and verb == "with"))
    c.note(whose=False, described=False, side="")
    if objects is None:
        c.complaint = c.complaint or (c.mismatch if hint else "")
        return None
    # "Concurrently exposed to A and B": it is B that overlaps A.
    alone = replace(lead, adverbs=lead.adverbs - {"during"}) if objects.links == ["and"] else lead
    if c.choices.facts and "exposed" in c.since(start) and all(map(_one_day, objects.phrases)):
        verb = "taking"
    if c.choices.facts and _is_behind(c.since(start), verb):
        objects.phrases = [_before_then(c, found) for found in objects.phrases]
    adjusted = [_adjust(c, found, verb, lead if at else alone) for at, found in enumerate(objects.phrases)]
    objects.phrases = [found for found in adjusted if found]
    _note_manners(c, objects.phrases, start, verb)
    if verb in ("take", "taking"):
        c.note(states=(*c.context.states, *(found.events.topics for found in objects.phrases if found.noun is None)))
    elif (
        verb in ("develop", "developing")
        or {"diagnosed", "get", "got"} & set(c.since(start))
        or ("on", "to") in pairwise(c.since(start))
    ):
        c.note(onsets=(*c.context.onsets, *(found.events.topics for found in objects.phrases)))
    elif verb in (None, "with") or {"living", "lived", "live"} & set(c.since(start)):
        c.note(states=(*c.context.states, *(found.events.topics for found in objects.phrases if _is_illness(found))))
        c.note(onsets=(*c.context.onsets, *(one.events.topics for one in objects.phrases if "diagnosis" in one.words)))
    if None in adjusted:
        return None
    return Clause(
        objects.criterion(c, negated=negated),
        finite or verb in _FINITE_VERBS,
        negated,
        helped or without or no,
        min(sides, default=""),
    )


def _is_behind(words: list[str], verb: str | None) -> bool:
    perfect = "had [not] (received|tried|used|taken|had)|had (already|previously)|ever|never"
    return verb != "taking" and any(end_of(perfect, words, at) for at in range(min(len(words), 3)))


def _before_then(c: Cursor, found: Phrase) -> Phrase:
    """What patients "had tried when they started" another drug need not be in use on that day."""
    drug = all(topic.domain == "drug" for topic in found.events.topics)
    then = [window for window in found.events.windows if window.span == "covers"]
    return found.limited(windows=(before_or_after(c, "before", then[0].anchor),)) if drug and then else found


def _note_manners(c: Cursor, records: list[Phrase], start: int, verb: str | None) -> None:
    words, led = c.since(start), c.since(max(start - 1, 0))  # in "users ever had", the noun has taken the word
    said = {
        "ever": any(
            end_of("never|<any_time>|on record|(have|has) [not] (had|been|taken|undergone|died)|dead", led, at)
            for at in range(len(led))
        ),
        "did": verb not in ("with", "taking"),
        "was": verb == "taking" and bool({"was", "were"} & set(words)),
        "treated": verb == "treated",
        "had": bool(end_of("[do] had [not] [already] (been|had|received|taken|tried|used|undergone)", words, 0)),
        "been": "been" in words and "received" not in words,
    }
    manners = [(one.events.topics, name) for one in records for name, holds in said.items() if holds]
    manners += [(one.events.topics, "a") for one in records if _is_an_event(one)]
    c.note(manners=(*c.context.manners, *manners))


@rule
def _order(c: Cursor) -> Criterion | None:
    """ "In how many patients did obesity precede diabetes?"."""
    found = phrase(c, None)
    side = "before" if c.take("precede|(come|occur) before") else "after" if c.take("(come|occur) after") else ""
    target = anchor(c) if found and side and not (found.count or found.exposure) else None
    return found.timed(before_or_after(c, side, target)).required if found and target else None


def _is_illness(found: Phrase) -> bool:
    """ "Asthma", where "a diagnosis of asthma" and "a stroke" are records."""
    named = all(topic.domain == "condition" for topic in found.events.topics)
    return named and found.noun is None and not found.words & {"a", "an"}


def _is_an_event(found: Phrase) -> bool:
    """ "A stroke", but not "an anxiety disorder"."""
    lasting = any(re.search("disorder|disease|syndrome|tumor|neoplas|cancer", t.name) for t in found.events.topics)
    return found.events.topics[0].domain == "condition" and found.noun is None and not (_is_illness(found) or lasting)


def _one_day(found: Phrase) -> date | None:
    """The day to which the records are limited, if that is their only limit."""
    period = found.events.period
    return period.end if period and period.start == period.end and replace(found.events, period=None).plain else None


def _adjust(c: Cursor, found: Phrase, verb: str | None, lead: _Lead) -> Phrase | None:
    """Adds what the verb and its adverbs say about the records."""
    events, adverbs = found.events, lead.adverbs
    if verb in ("started", "starting") and found.exposure:
        c.complaint = (
            "A start has no length. Say “took … for at least 2 years”, or give the years, as in “from 2018 to 2019”."
        )
        return None
    if verb in ("started", "starting") or "first" in adverbs:
        found = found.limited(first=events.washout is None)
    if verb in ("develop", "developing"):
        found = found.limited(first=events.first or c.choices.pick("onset") == "first")
        if not events.windows and not adverbs & {"before", "after"}:
            found = found.timed(before_or_after(c, "after", Reference(optional=True)))
    for side in adverbs & {"before", "after"}:
        if not events.windows:
            found = found.timed(before_or_after(c, side, Reference(optional=side == "before")))
    if lead.earlier and not (found.events.windows or events.period or found.count or found.exposure or events.first):
        found = found.timed(before_or_after(c, "before", Reference(history=True)))
    if "already" in adverbs and not events.windows:
        found = found.timed(Window(Reference(optional=True), Range(None, 0)))
    if "during" in adverbs:
        found = found.timed(Window(Reference(), None, "overlaps"))
    if "recent" in adverbs:
        if events.period:
            return None
        found = found.limited(period=periods.recently(c))
    if "frequent" in adverbs:
        found = replace(found, count=found.count or Range(int(c.choices.pick("frequent", open=True))))
    if "now" in adverbs:
        if events.period or any(topic.domain in ("measurement", "visit") for topic in events.topics):
            return None  # such a record does not last, and "still, in 2020" is not now
        return found.limited(ongoing=c.today)
    drugs = all(topic.domain == "drug" for topic in events.topics)
    if drugs and verb in ("take", "taking") and [window.days for window in events.windows] == [Range(0, 0)]:
        return found.limited(windows=(replace(events.windows[0], days=None, span="covers"),))
    # To be on a drug or to have an illness on a day is a state. "A prescription on" that day is a record.
    if (day := _one_day(found)) and found.noun is None and not (found.count or found.exposure):
        if c.choices.facts and _is_illness(found):
            c.note(state_day=day)
        if drugs and verb in ("take", "taking"):
            return found.limited(period=None, ongoing=day)
        if _is_illness(found) and verb in (None, "with"):
            acute = c.choices.facts and c.choices.facts.course(events.topics).acute
            if c.choices.pick("on_the_day", open=True, among=None if acute else ("by", "ongoing")) == "by":
                return found.limited(period=Period(None, day))
            return found.limited(period=None, ongoing=day)
    undated = found.events.plain and not (found.count or found.exposure)
    if (
        verb in ("take", "taking")
        and drugs
        and undated
        and not (lead.have or lead.past or lead.was)
        and c.choices.pick("current_use", open=True) == "now"
    ):
        return found.limited(ongoing=c.today)
    return found


@rule
def _state(c: Cursor, lead: _Lead) -> Criterion | None:
    """A clause without a clinical term as its object."""
    if (event := _happening(c, lead)) is not None:
        return event
    if lead.adverbs - {"now", "already"}:
        return None
    return states.state(c, be=lead.be, have=lead.have, now="now" in lead.adverbs)


@rule
def _happening(c: Cursor, lead: _Lead) -> Criterion | None:
    """Dying and going to hospital, where the verb names the record."""
    about: tuple[Topic, ...]
    again = c.take("<readmitted>")
    if again:
        about = (INPATIENT,)
    elif c.take("<dead>"):
        about = (DEATH,)
    elif c.take("<admitted>"):
        about = visits(c, "inpatient")
    elif (kind := c.which("attend")) is not None:
        about = visits(c, kind)
    else:
        return None
    found, state = Phrase(Events(about)), c.last in ("dead", "deceased")
    if again:
        found = found.timed(READMITTED)
    elif about == (DEATH,) and c.take("in [the|a] hospital|before [hospital] discharge"):
        found = found.timed(Window(Anchor(Events((INPATIENT,)), "any"), None, "inside"))
    elif about != (DEATH,) and (tie := reason(c)) is not None:
        found = found.timed(tie)
    # In "died with lung cancer in 2020", the year is that of the death.
    had = _died_with(c) if about == (DEATH,) else None
    found = limits(c, found)
    if state and (day := _one_day(found)):
        found = found.limited(period=Period(None, day))
    adjusted = _adjust(c, found, None, replace(lead, adverbs=lead.adverbs - ({"now"} if about == (DEATH,) else set())))
    if adjusted is None or adjusted.exposure or (adjusted.count and not adjusted.count.low):
        return None
    return all_of(Has(Events(had)), adjusted.required) if had else adjusted.required


@rule
def _died_with(c: Cursor) -> tuple[Topic, ...] | None:
    return alternatives(c, "condition", "<or>") if c.take("with [a|an] [(diagnosis|history) of]") else None
