"""Finds the records that “the stroke”, “the first” and “then” refer to."""

from dataclasses import replace
from itertools import pairwise
from math import inf

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Fact, Limit, Mention, unfit
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part
from clues_core.cohort.grammar.request.parts.whole import Request


def repeats(r: Request) -> None:
    """In "a second stroke within a year of the first", the grammar knows what the time is counted from."""
    for m in (m for m in r.mentions if m.marks & {"again", "several"} and m.heads):
        for one in m.limits:
            if one.anchor and not one.anchor.heads and one.anchor.marks == {"first"}:
                one.side, one.anchor, m.marks = (
                    "after",
                    replace(one.anchor, heads=m.heads, links=m.links),
                    m.marks - {"several"} | {"again"},
                )


def retested(r: Request) -> None:
    """After a high value, "a repeat test within 3 months" is counted from that value, whatever its own."""
    for high, m in pairwise(r.mentions):
        spans = [
            one.span for one in m.limits if one.span and not (one.anchor or one.span.open) and one.side != "before"
        ]
        again = m.marks & {"again", "several"} and m.about == high.about and not (m.values or high.negated)
        if high.values and again and len(spans) == len(m.limits) == 1:
            own = Mention(heads=high.heads, values=high.values, lead=("their",))
            m.marks, m.limits = set(), [Limit("after", Amount(1, spans[0].days, unit="1"), own)]
            r.restated |= {"mark.again", "mark.several", spans[0]}


def declared_first(r: Request) -> None:
    """The record that a sentence declares to be the index is the one that the question has named already."""
    if not has("entering on their first", r.settings):
        return
    for m in [m for m in r.mentions if "first" in m.marks and m.heads and m.led_by("their") and not m.negated]:
        earlier = [o for o in r.mentions if o.place < m.place and o.about == m.about and o.line is not m.line]
        for same in (o for o in earlier if not (o.negated or o.line.role or o.marks & {"readmitted", "prior", "back"})):
            reasons = {frozenset(one.reason.about) for one in (m, same) if one.reason}
            if (same.period and m.period) or (same.limits and m.limits) or same.count or len(reasons) > 1:
                unfit(m.tokens, "It is limited in two places.")
            same.marks |= set() if same.marks & {"new", "start"} or m.kind == "visit" else {"first"}
            same.period, same.reason = same.period or m.period, same.reason or m.reason
            same.limits, same.last = same.limits or m.limits, same.last + m.last
            r.drop(m)
            break
        for anchor in (one for one in r.anchors if one.about == m.about and one.reason and m in r.items):
            m.reason, anchor.lead = m.reason or anchor.reason, ("their",)
        m.marks -= {"first"} if m.kind == "visit" else set()  # that is the first of these, not the first ever


def in_turn(r: Request) -> None:
    """In "A, then B", B follows A, whatever the index is."""
    for before, m in pairwise(r.items) if len(r.mentions) > 2 else ():
        if not (
            isinstance(m, Mention)
            and isinstance(before, Mention)
            and (before.line is m.line or m.line.name)
            and not before.line.role
        ):
            continue
        afterwards = m.line.name and [(one.side, one.span) for one in m.limits] == [("after", None)]
        loose = (
            ("later" in m.marks or afterwards)
            and "switch" not in m.marks
            and m.link in ("", "and", "comma")
            and not any(one.anchor for one in m.limits)
        )
        past = any(one.side.endswith("before") for one in before.limits)  # it is itself behind the index
        if loose and before.heads and not (before.negated or past):
            for first in r.mentions[: r.mentions.index(before)][-1:]:  # "A, B within 3 days, then C"
                for one in (one for one in before.limits if one.span and not (one.anchor or first.negated)):
                    one.side, one.anchor = one.side or "after", replace(first, marks=set(), lead=("their",))
            anchor = replace(before, marks=set(), lead=("their",))
            m.limits = [replace(one, side=one.side or "after", anchor=anchor) for one in m.limits or [Limit()]]
            m.marks.discard("later")


def named_anchors(r: Request) -> None:
    """After "ischemic stroke", "the stroke" is that one. "The first of those" is of the records named last."""
    for age in (f for f in r.items if isinstance(f, Fact) and f.anchor and f.line.name):  # "at the time"
        own = [m for m in r.mentions if m.line is age.line and m.heads and not m.negated]
        if len(own) == 1 and age.anchor and not (age.anchor.heads or age.anchor.said or age.anchor.marks):
            age.anchor = Mention(heads=own[0].heads, links=own[0].links, reason=own[0].reason, lead=("their",))
    dated: list[tuple[float, Mention | None]] = [(f.place, f.anchor) for f in r.items if isinstance(f, Fact)]
    dated += [(inf, holder.anchor) for holder in r.groups] + [(inf, cue.anchor) for cue in r.cues]
    dated += [(m.place, one.anchor) for m in r.mentions for one in m.limits]
    for place, anchor in (*dated, *((one.anchor.place, one.anchor) for one in r.limits if one.anchor)):
        if anchor and len(meant := _meant_by(anchor, r, place)) == 1 and not anchor.led_by("a an any"):
            r.restated |= anchor.about
            said, anchor.heads, anchor.links = anchor.heads, meant[0].heads, meant[0].links
            anchor.reason, anchor.values = meant[0].reason, anchor.values or meant[0].values * (not said)
            anchor.said, anchor.lead = "", ("their",)
            anchor.marks |= meant[0].marks & {"first"}
            if (
                meant[0].setting and meant[0].kind != "visit" and said and said[0].kind == "visit"
            ):  # the visit in which that record was made
                anchor.heads, anchor.links = [replace(said[0], value=meant[0].setting)], []
                anchor.reason = Mention(heads=meant[0].heads, links=meant[0].links)
    # In a list, "the first stroke" after "stroke in 2020" is the first of those.
    for m in (m for m in r.mentions if m.line.name and not m.line.role and not m.negated and "first" not in m.marks):
        for _, anchor in dated if m.period else ():
            if anchor and anchor.about == m.about and "first" in anchor.marks:
                anchor.marks, anchor.lead = anchor.marks - {"first"}, ("their",)


def _meant_by(anchor: Mention, r: Request, place: float) -> list[Mention]:
    required = [m for m in r.mentions if m.heads and not m.negated and m.line.role != "exclude"]
    earlier = [m for m in required if m.place < place]
    if "those" in anchor.marks:
        return earlier[-1:] or unfit(anchor.tokens)
    if anchor.about == {"any"} and anchor.led_by("that the this such"):  # "that visit"
        named = [m for m in r.anchors if m.kind == "visit" and m.about != {"any"}]
        return [m for m in earlier if m.kind == "visit" or m.setting] or named
    if len(anchor.heads) == 1 and all(m.about != anchor.about for m in required):
        terms = ((m, m.reason or m) for m in earlier if not m.names_events)
        return [
            m for m, own in terms if own.about == anchor.about or all(is_a_kind(h, anchor.heads[0]) for h in own.heads)
        ]
    if not anchor.heads and anchor.said and anchor.led_by("that this"):  # the last that was named
        named = [m for m in (*required, *r.anchors) if m.heads and m.kind == anchor.said and m.place < anchor.place]
        if named and (last := max(named, key=lambda m: m.place)) not in required:
            return [last]
    if not (anchor.heads or anchor.said) and anchor.marks == {"start"} and all(m.kind != "drug" for m in required):
        return list({frozenset(m.about): m for m in r.anchors if m.heads and m.kind == "drug"}.values())
    if not anchor.heads and anchor.said and all(m.kind != anchor.said for m in required):
        return list({frozenset(m.about): m for m in r.anchors if m.heads and m.kind == anchor.said}.values())
    return []


def is_a_kind(part: Part, of: Part) -> bool:
    one, other = part.tokens[0], of.tokens[0]
    return bool(one.topics and other.topics) and (
        other.topics[0].name in one.broader or one.text.endswith(f" {other.text}")
    )
