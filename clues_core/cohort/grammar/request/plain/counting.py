"""Requests for a number of patients or of records."""

from dataclasses import replace
from itertools import combinations

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import PEOPLE, Fact, Limit, Mention, Words, say, unfit
from clues_core.cohort.grammar.request.parts.whole import Cue, Request
from clues_core.cohort.grammar.request.plain.roles import (
    beside,
    follows,
    has_verb,
    is_finite,
    is_plural,
    predicate,
    scopes,
    take_out,
)
from clues_core.cohort.grammar.request.plain.visits import is_in_it, is_of_it

_SAID_OF_PEOPLE = "who whoever suffer suffers suffering suffered carry show present experience contract catch sustain"
_OF_PATIENTS = {"users", "stop", "stay", "switch", "naive"}
_DEGREES = ("longer", "shorter", "older", "younger", "higher", "lower")


def count(r: Request) -> Words | None:
    cues = [cue for cue in r.cues if cue.name == "count"]
    asking = [cue for cue in cues if cue.part.value != "count" and follows(r, cue)]
    if len(asking) > 1 and follows(r, asking[0]) != follows(r, asking[1])[: len(follows(r, asking[0]))]:
        unfit(asking[1].part.tokens, "Ask one question at a time.")
    for one, other in combinations(
        [cue for cue in cues if cue.place + 1 in (*r.people, *(m.place for m in r.mentions))], 2
    ):
        if other.link == "and" and one.part.value == other.part.value and not r.is_a_group:
            unfit(other.part.tokens, "Ask one question at a time, or compare them with “versus”.")
    for cue in (cue for cue in cues if cue.lead[-1:] == ("by",) or cue.lead[-2:] == ("by", "the")):
        unfit(cue.part.tokens, "Patients cannot be broken down by a number of records. Ask for its quartiles.")
    if degree := next((c for c in r.cues if c.name == "compare" and c.part.tokens[-1].text in _DEGREES), None):
        unfit(degree.part.tokens, "Say what to measure, as in “the mean length of stay”.")
    if r.is_a_group and not cues and (r.horizon or r.limits):
        unfit(r.horizon_tokens or r.limits[0].tokens, "Say what to measure, as in “the percentage readmitted”.")
    if not (cues or r.items or r.groups):
        return None
    for m in r.mentions[:1] if not r.cues else ():
        if (
            m.kind == "measurement"
            and ("baseline" in m.marks or (r.groups and not (m.said or r.people)))
            and not (m.values or m.line.name or m.of_people)
        ):
            unfit(m.tokens, "Say what to measure, as in “the median …” or “how many had …”.")
    for m in (m for m in r.mentions if _asks_which(m) and not (r.cues or r.groups or m.line.name)):
        unfit(m.tokens, "Say what to measure.")
    for m in (
        m for m in r.mentions if m.lead[-1:] == ("each",) and m.kind == "drug" and not (r.groups or r.is_a_group)
    ):
        unfit(m.tokens, "Ask for the most common ones, or compare them with “versus”.")
    for m in (m for m in r.mentions if m.lead[:1] == ("per",)):
        unfit(m.tokens, "Ask for the mean number per patient.")
    if (target := _counted(r, cues)) is None:
        for m in (m for m in r.mentions if cues and m.line is not cues[0].line and m.led_by("give show send")):
            unfit(m.tokens, "Ask one question at a time.")
        for m in r.mentions[:1] if cues else ():  # "The cohort is admissions. How many were for it?"
            asked = follows(r, cues[-1])[:1]
            if (
                m.kind == "visit"
                and is_plural(m)
                and any(i.lead[:2] in (("were", "for"), ("were", "by")) for i in asked)
            ):
                unfit(m.tokens, "Name them in the question, as in “How many admissions in 2020 were for …?”.")
        return say("how many patients")
    if target.marks & {"first", "new"} and target.kind == "condition":
        target.said = ""
        return say("how many patients")
    later = [m for m in r.mentions if m.place > target.place and m.line is target.line]
    for m in (m for m in later if m.link == "and" and m.lead == ("of",) and is_plural(m)):
        unfit(m.tokens, "Ask for one number at a time.")
    for m in [m for m in later if not m.of_people or _died_in_it(m) or _seen_from(m, target)]:
        if target.kind == "visit" and m.period and not target.period and is_in_it(replace(m, period=None)):
            target.period, m.period = m.period, None
        if (
            target.kind == "visit"
            and m.kind == "condition"
            and not (m.negated or m.limited or m.marks or target.reason)
        ):
            target.reason = m  # "how many visits had a diagnosis of asthma"
            r.items.remove(m)
        elif target.kind == "visit" and (is_in_it(m) or _is_coded(m)):
            named = [[head] for head in m.heads] if "and" in m.links else [m.heads]
            for heads in named:
                target.last += say("carrying any", Mention(heads=heads, links=m.links).terms("or"))
            r.items.remove(m)
        elif target.kind == "visit" and _died_in_it(m):
            target.last += say("still running at their death")
            r.items.remove(m)
        elif target.kind == "visit" and (limit := _seen_from(m, target)):
            target.limits.append(limit)
            r.items.remove(m)
        elif target.kind == "drug" and m.kind == "condition" and m.lead[:1] == ("for",):
            unfit(m.tokens, "The data does not say what a drug was for. Say “within 7 days after” the diagnosis.")
        elif (
            m.negated or is_finite(m) or (target.kind == "visit" and m.kind != "death" and all(map(is_of_it, m.limits)))
        ):  # "ER visits without admission"
            unfit(m.tokens, "It could be said of the records or of the patients.")
    for m in (m for m in r.mentions if target.about == {"any"} and m.setting and not (m.limits or m.marks)):
        target.heads, target.period = [replace(target.heads[0], value=m.setting)], target.period or m.period
        target.reason = Mention(heads=m.heads, links=m.links)  # "pain in the ER, how many visits"
        r.items.remove(m)
    terms = [m for m in r.mentions if not m.of_people] + [f.anchor for f in r.items if isinstance(f, Fact) and f.anchor]
    if not target.heads and any(m.heads and m.kind == target.kind for m in terms):
        unfit(target.tokens, "Say whether they are those of the term that is named.")
    if target.form == "kinds":
        unfit(target.tokens, "Ask for the number of records or of patients, or for the most common ones.")
    for m in later[-1:] if target.kind in ("death", "condition") and not (target.period or r.period) else ():
        if m.kind == "procedure" and m.end in r.people and m.period and not m.marks:  # "in dialysis patients in 2021"
            target.period, m.period = m.period, None
    take_out(r, target, None)
    many = bool(target.said) or any(cue.part.value == "times" for cue in cues)
    target.said = target.said or ("any" if many and target.kind not in ("visit", "death") else "")
    if target.said == "any" and target.form == "many" and any(t.text in ("cases", "events") for t in target.tokens):
        return say("how many cases of", replace(target, said="").records(), target.times())
    return say("how many", target.records(many=many), target.times())


def _died_in_it(m: Mention) -> bool:
    there = m.setting or "which" in m.lead or "where" in m.lead or any(one.side == "during" for one in m.limits)
    return m.kind == "death" and bool(there) and not (m.negated or m.period or any(one.span for one in m.limits))


def _seen_from(m: Mention, visit: Mention) -> Limit | None:
    """Visits that "were followed by an admission within 7 days" came that long before one."""
    if len(m.limits) != 1 or not m.heads or m.negated or m.count or m.period or m.values or m.about == visit.about:
        return None
    (limit,), other = m.limits, Mention(heads=m.heads, links=m.links, reason=m.reason, lead=("any",))
    if not limit.span or limit.span.open or "and" in m.links:
        return None
    if m.marks == {"later"} and has("followed", m.tokens) and limit.side in ("", "after") and not limit.anchor:
        return Limit("before", limit.span, other)
    own = visit.kind == "visit" and limit.anchor and limit.anchor.about == visit.about and not limit.anchor.marks
    return Limit("after", limit.span, other) if own and limit.side == "before" and not m.marks else None


def _is_coded(m: Mention) -> bool:
    """ "How many admissions had both A and B?"."""
    return m.kind == "condition" and m.marks == {"both"} and not (m.negated or m.limited or m.count)


def _asks_which(m: Mention) -> bool:
    return m.led_by("what which") or (not m.heads and "first" in m.marks and m.form == "kinds")


def _counted(r: Request, cues: list[Cue]) -> Mention | None:
    """The records that are counted, where it is not patients."""
    if r.of_patients and not any(cue.part.value != "count" for cue in cues):
        return None
    plain = [
        m for m in r.mentions if not (m.count or m.negated or m.line.role or m.line.name or m.marks & _OF_PATIENTS)
    ]
    if times := next((cue for cue in cues if cue.part.value == "times"), None):
        asked = [m for m in predicate(r, times) if m in plain]
        asked = [m for m in asked if has_verb(m)] if len(asked) > 1 and asked[0].of_people else asked
        return asked[0] if len(asked) == 1 and isinstance(asked[0], Mention) else unfit(times.part.tokens)
    for cue in cues:
        ends = cue.part.tokens[-1].span[1]
        for m in (m for m in plain if m.kind == "visit" and m.place < cue.place and cue.part.value == "many"):
            if any(0 <= t.span[0] - ends < 2 and t.text.endswith("s") for t in m.tokens):  # "…, how many stays?"
                return m
        found = beside(r, cue)
        if (
            found in plain
            and found
            and not (found.heads and found.heads[0].kind in ("setting", "went") and found.lead[-1:] == ("the",))
            and not (
                found.of_people or (found.led_by(_SAID_OF_PEOPLE) and not is_plural(found) and found.end != cue.place)
            )
            and not (
                found.place > cue.place
                and (is_finite(found) or has_verb(found) or found.tokens[-1].text.endswith("ed"))
            )
        ):
            bare = (
                not (found.said or r.people)
                and r.mentions == [found]
                and "on" not in found.lead
                and "and" not in found.links
                and not found.values
                and found.kind != "measurement"
            )
            if (
                not found.said
                and found.kind != "visit"
                and any(m.place > found.place and m.lead[:1] == ("with",) for m in r.mentions)
            ):
                continue  # "n warfarin with bleeding"
            if (
                is_plural(found)
                or (found.names_events and found.place == cue.place + 1 and cue.part.value == "many")
                or found.form in ("one", "kinds")
                or found.kind == "visit"
                or bare
                or (found.place > cue.place and not found.said and (found.kind != "condition" or r.mentions == [found]))
            ):
                return found
    if not cues and len(nouns := [m for m in plain if is_plural(m) and not m.lead and not m.link]) == 1:
        return nouns[0]  # "asthma patients ED visits by year"
    first = r.items[0] if r.items else None
    if isinstance(first, Mention) and first in plain and not first.of_people:
        second = next(iter(r.items[1:]), None)
        alone = (not r.people and r.mentions == [first]) or bool(second and r.groups and scopes(second))
        if first.names_events and alone and not cues:
            first.said, first.form = first.kind, "many"
            return first  # "cardioversions per year"
        titled = second and second.link == "comma" and second.lead[:1] == (PEOPLE,)
        if titled and is_plural(first) and cues and first.place < cues[0].place:
            unfit(first.tokens, "It is unclear whether they are counted, or the patients.")
    asks_people = (
        (any(cue.part.value == "many" for cue in cues) and r.people) or any(p > cues[-1].place for p in r.people)
        if cues
        else False
    )
    return (
        first
        if isinstance(first, Mention)
        and first in plain
        and is_plural(first)
        and not first.of_people
        and not (cues and first.place > cues[0].place and is_finite(first))
        and not asks_people
        else None
    )
