"""What a request says of the course of a drug: new use, washout, switch and restart."""

from dataclasses import replace
from itertools import pairwise

from clues_core.cohort.grammar.request.parts.items import Fact, Limit, Mention, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Amount
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain.referring import is_a_kind


def had_never(r: Request) -> None:
    """ "Had never been on warfarin" is said of the time before the start."""
    for m in (m for m in r.mentions if m.negated and m.heads and not (m.limited or m.marks - {"ever"})):
        if m.lead[:1] in (("had",), ("who",)) and {"had", "been"} <= set(m.lead) and m.tokens[0].text == "never":
            m.marks = {"history"}


def restarts(r: Request) -> None:
    """A restart is a record of the drug after the first time that it is stopped."""
    for m in (m for m in r.mentions if "restart" in m.marks):
        stop = next((one for one in (*r.mentions, *r.anchors) if "stop" in one.marks and one.heads), None)
        limits = [one for one in m.limits if one.span and not one.span.open and one.side in ("", "after")]
        if stop is None or limits != m.limits[:1] or (m.heads and m.about != stop.about):
            unfit(m.tokens, "Say after stopping which drug.")
        r.limits = [one for one in r.limits if not (one.anchor and "stop" in one.anchor.marks)]
        r.items[:0] = [] if stop in r.items else [replace(stop, of_people=True, lead=(), limits=[])]
        m.heads, m.links, m.marks, m.lead = stop.heads, stop.links, set(), ("had",)
        spans = [one.span for one in limits if one.span]
        r.restated.update(spans)
        m.limits = [Limit("after", Amount(1, spans[0].days, unit="1") if spans else None, replace(stop, limits=[]))]


def members(r: Request) -> None:
    """Of those who start an anticoagulant, the group "apixaban" are those who start apixaban."""
    starts = [one for one in (*r.mentions, *r.anchors) if "start" in one.marks and len(one.heads) == 1]
    for m in (m for m in r.mentions if r.is_a_group and m.heads and not (m.marks or m.limited or m.negated)):
        wider = [one for one in starts if is_a_kind(m.heads[0], one.heads[0])]
        for one in wider:
            r.restated |= one.about
            one.heads, one.links = m.heads, m.links
        if any(one in r.items for one in wider):
            r.items.remove(m)


def washouts(r: Request) -> None:
    """ "New users of X, with no X in the year before" have a washout. With no length, it is the first record."""
    for m in r.mentions:
        same = m.resumes
        if not (same and m.negated != (m.line.role == "exclude") and same.marks & {"new", "start", "first"}):
            continue
        limit = m.limits[0] if len(m.limits) == 1 else None
        before = limit.side == "before" if limit else bool(m.marks & {"prior", "history"})
        elsewhere = limit and limit.anchor and limit.anchor.heads and limit.anchor.about != same.about
        if before and not elsewhere and m.about == same.about and not m.period:
            r.items.remove(m)
            if limit and limit.span:
                same.washout = limit.span.days
            else:
                same.marks = same.marks - {"new", "users"} | {"start"}


def from_new_use(r: Request) -> None:
    """For new users, "the first prescription" is the one that makes them new, and need not be the first ever."""
    users = [m for m in r.mentions if not m.negated and (m.washout is not None or {"new", "users"} <= m.marks)]
    anchors = [one.anchor for owner in r.owners for one in owner.limits]
    for anchor in (*anchors, *(item.anchor for item in r.items if isinstance(item, Fact))) if len(users) == 1 else ():
        same = anchor and (anchor.about == users[0].about if anchor.heads else anchor.said in ("drug", "treatment", ""))
        if anchor and same and anchor.marks & {"first", "start"}:
            anchor.heads, anchor.said, anchor.marks = [], "", {"baseline"}


def switches(r: Request) -> None:
    """ "Switched from A to B" is read as two mentions."""
    for m in [m for m in r.mentions if "switch" in m.marks]:
        if r.defined_at > m.place and any(o.place > r.defined_at and o.kind == "drug" for o in r.mentions):
            r.items[:] = [item for item in r.items if not m.place <= item.place < r.defined_at]
            r.restated.add("mark.switch")  # the request says itself what a switch is
            continue
        following = [o for o in r.mentions if o.place > m.place and o.lead[:1] == ("to",) and o.kind == "drug"][:1]
        if m.period or (following and following[0].period):
            r.period, m.period = m.period or following[0].period, None
        for former in [o for o in r.mentions if o.place == m.end and o.lead == ("from",) and o.kind == "drug"]:
            m.last, m.limits = say("from", former.terms("or")), m.limits + former.limits  # "to B from A"
            r.items.remove(former)
        for new in following:
            m.last, m.heads, m.links, m.limits = say("from", m.terms("or")), new.heads, new.links, m.limits + new.limits
            r.items.remove(new)
        old = [o for o in r.mentions if o is not m] or [one for one in r.anchors if "start" in one.marks]
        old = [o for o in old if len(o.heads) == 1 == len(m.heads) and not o.negated]
        old = [o for o in old if is_a_kind(o.heads[0], m.heads[0]) and o.about != m.about]
        if "different" in m.marks and len(old) == 1 and not following:  # "to a different antidepressant"
            m.last, m.after_term = say("from", old[0].terms()), say("other than", old[0].terms())
        elif not following and (not m.led_by("to") or "different" in m.marks):
            unfit(m.tokens, "Say from which drug to which.")
        starts = [one.anchor for one in (*m.limits, *r.limits) if one.anchor and "start" in one.anchor.marks]
        if r.mentions == [m] and len(starts) == 1 and starts[0].heads:  # "within a year of starting A" says who
            r.items.insert(0, starts[0].as_cohort(marks={"start"}))
    for m in r.mentions:
        if (
            m.lead[:1] == ("to",)
            and len(m.lead) == 1
            and not m.marks
            and not r.cue("time")
            and m.place
            and not m.of_people
        ):
            unfit(m.tokens)


def no_other(r: Request) -> None:
    """ "An SSRI and no other antidepressant" names what "alone" rules out. "No other drug" leaves that unsaid."""
    for m in [m for m in r.mentions if m.negated and "other" in m.marks and m.kind == "drug"]:
        drugs = [one for one in r.mentions if one.kind == "drug" and one.heads and not one.negated]
        if len({frozenset(one.about) for one in drugs}) != 1 or (drugs[1:] and not m.limits):
            unfit(m.tokens, "Say other than which drug.")
        own = drugs[-1]
        wider = bool(m.heads) and all(is_a_kind(head, m.heads[0]) for head in own.heads)
        if wider and [one.side for one in m.limits] in (["before"], ["at"]):  # "no other NSAID in the year before"
            _without_alone(own)
            m.after_term, m.marks = say("other than", own.terms("or")), set()
            continue
        if m.limits or (m.heads and not wider and not _without_alone(own)):
            unfit(m.tokens, "Say other than which drug.")
        _without_alone(own)
        own.period, r.period = (own.period or m.period, r.period) if own.period or m.period else (r.period, None)
        if wider:
            m.after_term, m.marks = say("other than", own.terms("or")), m.marks & {"together"}
            _at_the_same_time(own, m)
        else:
            own.after_term += say("alone")
            r.restated |= {"no", *m.about}
            r.items.remove(m)


def _without_alone(m: Mention) -> bool:
    """Whether it was said to be taken alone."""
    before, m.after_term = m.after_term, [token for token in m.after_term if token.text not in ("alone", "monotherapy")]
    return before != m.after_term


def _at_the_same_time(own: Mention, ruled_out: Mention) -> None:
    """Over a period, no record of the others is allowed in it. On a day or at a start, none may be in use."""
    own.period = ruled_out.period = own.period or ruled_out.period
    if own.period and own.period.start != own.period.end:
        ruled_out.marks.discard("together")
    elif own.period or own.marks & {"start", "new"}:
        ruled_out.marks.add("together")


def alone_as_defined(r: Request) -> None:
    """In "methotrexate alone, with no biologic", the request says itself what "alone" rules out."""
    for own, m in pairwise(m for m in r.mentions if m.kind == "drug" or m.negated):
        named = m.negated and m.kind == "drug" and m.heads and not (m.marks - {"together", "ever"} or m.limits)
        if named and _without_alone(own) and "ever" not in m.marks:
            _at_the_same_time(own, m)
        loose = [one for one in m.limits if not one.anchor] if m.negated and m.kind == "drug" else []
        loose = [one for one in loose if one.side or "together" in m.marks]  # "within 2 years" alone is of later ones
        if loose and own.marks & {"start", "new"} and _without_alone(own):
            r.restated.add("product")
            for one in loose:
                one.side, one.anchor = one.side or "around", _start_of(own)


def _start_of(drug: Mention) -> Mention:
    if "users" in drug.marks:
        return Mention(marks={"baseline"})
    return Mention(heads=drug.heads, links=drug.links, marks={"first"})


def until_stopped(r: Request) -> None:
    """A rate "until they stop the drug" is that on treatment."""
    for m in [m for m in r.mentions if m.marks == {"stop"} and m.led_by("until till to") and r.cue("rate incidence")]:
        if not (m.limited or m.negated) and (not m.heads or any(m.about == o.about for o in r.mentions if o is not m)):
            r.items.remove(m)
            r.cues[:] = [cue for cue in r.cues if (cue.name, cue.place + 1) != ("observation", m.place)]
            r.restated.add("mark.stop")
            r.blocks.append("on treatment")


def given_for(r: Request) -> None:
    """In "azithromycin for bronchitis within 3 days", the time is the drug's, and runs from the illness."""
    for m, illness in pairwise(r.mentions):
        given = m.kind in ("drug", "procedure") and not (m.limited or m.negated or m.of_people)
        windows = [one for one in illness.limits if one.span and not one.anchor and one.side in ("", "after")]
        if given and illness.kind == "condition" and illness.lead[:1] == ("for",) and illness.limits == windows != []:
            anchor = Mention(heads=illness.heads, links=illness.links, lead=("their",))
            m.limits, illness.limits = [replace(one, side="after", anchor=anchor) for one in windows], []
            illness.of_people = True


def as_their_first(r: Request) -> None:
    """Those who get "metformin as their first diabetes drug" have it on the day of the first of those."""
    for m, wider in pairwise(r.mentions):
        first = wider.lead[-2:] in (("as", "their"), ("as", "the")) and wider.marks == {"first"} and wider.heads
        plain = not (m.limited or wider.limited or m.negated or m.marks - {"start"} or r.cue("top"))
        if first and plain and m.kind == wider.kind == "drug" and all(is_a_kind(h, wider.heads[0]) for h in m.heads):
            r.items.remove(wider)
            m.marks, m.limits = set(), [Limit("same", anchor=wider)]


def began_with(r: Request) -> None:
    """Of those who took statins, or both A and B, those who "began with" one had it before any other."""
    for whole, m in pairwise(r.mentions):
        first = (m.marks == {"start"} and m.lead[-1:] == ("with",)) or (
            m.marks == {"first"} and m.tokens[-1].text == "first"
        )
        if not (first and len(m.heads) == 1 and whole.heads) or m.limited or m.negated or whole.negated:
            continue
        others = [head for head in whole.heads if Mention(heads=[head]).about != m.about]
        if "or" in whole.links and len(others) < len(whole.heads):
            first_of = Mention(heads=whole.heads, links=whole.links, marks={"first"})
            m.marks, m.limits = set(), [Limit("same", anchor=first_of)]
        elif len(whole.heads) == 2 and len(others) == 1:
            m.marks, m.limits = set(), [Limit("before", anchor=Mention(heads=others, marks={"first"}))]
        elif len(whole.heads) == 1 and others and is_a_kind(m.heads[0], others[0]):
            m.marks, m.limits = set(), [Limit("same", anchor=Mention(heads=others, marks={"first"}))]


def washout_as_observed(r: Request) -> None:
    """New users "with 180 days of prior observation" cannot be shown to be new for longer."""
    days = [f.amount.days for f in r.items if isinstance(f, Fact) and f.about == "observed before" and f.amount]
    for m in (m for m in r.mentions if {"new", "users"} <= m.marks and "first" not in m.marks):
        if len(days) == 1 and days[0] < 365 and m.washout is None and r.washout is None:
            m.washout = days[0]
