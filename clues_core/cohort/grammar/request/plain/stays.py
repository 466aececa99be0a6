"""What a request says of hospital stays and visits: discharge, death in hospital and return."""

from dataclasses import replace
from itertools import pairwise

from clues_core.cohort.grammar.request.parts.items import Fact, Limit, Mention, say, unfit
from clues_core.cohort.grammar.request.parts.mentioning import FINITE
from clues_core.cohort.grammar.request.parts.scanning import Amount
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain.roles import is_plural
from clues_core.cohort.grammar.request.plain.visits import is_at_it


def that_admission(r: Request) -> None:
    """After "at their first stay for a stroke", "before admission" is before that one."""
    dating = [*r.anchors, *(item.anchor for item in r.items if isinstance(item, Fact) and item.anchor)]
    stays = sorted((m for m in dating if m.about == {"inpatient"}), key=lambda m: m.place)
    for bare in (m for m in stays[1:] if stays[0].reason and not (m.reason or m.marks or m.led_by("a an any"))):
        bare.reason, bare.marks, bare.lead = stays[0].reason, stays[0].marks & {"first"}, ("their",)


def how_long_that_stay(r: Request) -> None:
    """Those with a stay for a stroke who "stayed over a week" did so in that one."""
    stays = [m for m in r.mentions if m.about == {"inpatient"} and m.is_required]
    for stay, m in pairwise(stays) if len(stays) == 2 and r.cue("percent") else ():
        if stay.reason and "first" in stay.marks and m.after_term and not (m.reason or m.limits or m.period or m.marks):
            m.limits = [Limit("same", anchor=replace(stay, lead=("their",)))]


def discharged(r: Request) -> None:
    """Those "discharged after an admission" are those who were admitted."""
    for m in (m for m in r.mentions if m.about == {"discharge"} and len(m.limits) == 1 and not m.period):
        stay = m.limits[0].anchor
        if stay and stay.about == {"inpatient"} and m.limits[0].side == "after" and not m.limits[0].span:
            if m.lead[:1] == ("from",):  # the time would be counted from the admission
                unfit(m.tokens, "Say “after discharge” right after what is measured.")
            m.heads, m.reason, m.limits = stay.heads, stay.reason, []


def recorded_in_it(r: Request) -> None:
    """ "A stay in which both A and B were recorded", and "inpatient deaths with A"."""
    opened: list[Mention] = []  # the stays whose clause an "and" goes on
    for m in r.mentions[1:]:
        stay = r.mentions[r.mentions.index(m) - 1]
        tested = m.kind == "measurement" and m.lead[1:2] == ("which",) and not stay.of_people
        plain = (tested or m.kind in ("condition", "procedure")) and not (
            m.negated or m.limited or m.count or m.marks - {"both"}
        )
        if stay.kind == "visit" and m.lead[:2] == ("in", "which") and not plain:
            if m.negated or m.limits or stay.negated or not stay.of_people:
                unfit(m.tokens, "Say “… during” the visit.")
            m.limits = [Limit("during", anchor=Mention(heads=stay.heads, reason=stay.reason, lead=("their",)))]
        asked = r.cue("percent") and len(r.mentions) == 2 and not (stay.of_people or r.people)
        if asked and plain and stay.kind == "visit" and m.lead[1:2] == ("which",):
            m.lead = ("had",)  # it is what the share of the stays is of
            continue
        if not (plain and stay.line is m.line and not stay.negated):
            continue
        goes_on = stay in opened and m.link == "and" and not m.led_by(f"who {FINITE}")
        if stay.kind == "visit" and (goes_on or m.lead[:2] in (("in", "which"), ("at", "which"))):
            opened.append(stay)
            for heads in [[head] for head in m.heads] if "and" in m.links else [m.heads]:
                stay.last += say("carrying any", Mention(heads=heads, links=m.links).terms("or"))
            r.items.remove(m)
        elif stay.kind == "death" and stay.setting == "inpatient" and m.lead == ("with",) and len(r.mentions) == 2:
            visit = replace(stay.heads[0], kind="visit", value="inpatient")
            m.reason, m.heads, m.links = Mention(heads=m.heads, links=m.links), [visit], []


def value_on_admission(r: Request) -> None:
    """ "Creatinine on admission" and "admission glucose" are of the day on which a stay began."""
    for one, other in pairwise(r.mentions):
        lab, stay = (one, other) if one.kind == "measurement" else (other, one)
        said = other.lead in (("on",), ("at",)) if lab is one else not other.lead
        bare = [token.text for token in stay.tokens[:1]] == ["admission"] and not (stay.marks or stay.limits)
        if lab.kind == "measurement" and said and bare and one.end == other.place and not other.link:
            lab.limits.append(Limit("same", anchor=replace(stay, lead=("any",), period=None)))
            lab.period, lab.lead, lab.of_people = lab.period or stay.period, one.lead, one.of_people
            r.items.remove(stay)


def died_in_the_er(r: Request) -> None:
    for m in (m for m in r.mentions if m.kind == "death" and m.setting not in ("", "inpatient")):
        if m.is_mortality:
            unfit(m.tokens, "Say “What percentage of patients died during an ER visit?”.")
        visit = replace(m.heads[0], kind="visit", value=m.setting)
        m.limits, m.setting = [*m.limits, Limit("during", anchor=Mention(heads=[visit], lead=("any",)))], ""


def died_there(r: Request) -> None:
    """Those who were admitted and "died in hospital" did so in that stay."""
    stays = [m for m in r.mentions if m.about == {"inpatient"} and not m.negated and m.line.role != "exclude"]
    for m in r.mentions if len(stays) == 1 else ():
        joined = stays[0].end == m.place and stays[0].heads[0].kind == "setting"  # "AKI inpatient mortality"
        if m.kind == "death" and (m.setting == "inpatient" or (joined and not m.limits)):
            m.setting = ""
            for age in [f for f in r.items if isinstance(f, Fact) and f.about == "age" and f.amount]:
                if is_at_it(age):
                    stays[0].last += say(f"at age {age.amount}")
                    r.items.remove(age)
            if not stays[0].period:  # the year is that of the stay, whether or not it ended in death
                stays[0].period, m.period, r.period = m.period or r.period, None, None
            m.limits.append(
                Limit("during", anchor=Mention(heads=stays[0].heads, reason=stays[0].reason, lead=("their",)))
            )


def returns(r: Request) -> None:
    """A return to the ER follows the visit that was named, on a later day."""
    for m in (m for m in r.mentions if "back" in m.marks):
        earlier = [other for other in r.mentions if other.about == m.about and other.place < m.place]
        stays = [other for other in r.mentions if other.about == {"inpatient"} and other.place < m.place]
        # Back after a stay, from its end.
        left = not earlier and not any(one.anchor for one in m.limits) and bool(stays)
        earlier = stays if left else earlier
        spans = [one.span for one in m.limits if one.span and not one.span.open and one.side in ("", "after")]
        if not earlier and m.limits and not any(one.anchor for one in (*m.limits, *r.limits)):
            unfit(m.tokens, "Say after which visit, as in “had an ER visit for … and returned within 7 days”.")
        if not earlier or (is_plural(earlier[0]) and not earlier[0].of_people and r.cue("percent")):
            m.marks.discard("back")
            continue
        if len(earlier) != 1 or len(spans) != 1 or len(m.limits) != 1:
            unfit(m.tokens, "Say after which visit, and within how many days.")
        r.restated.add(spans[0])
        visit = replace(earlier[0], marks={"first", "end"} if left else {"first"}, lead=("their",))
        m.marks, m.limits = set(), [Limit("after", Amount(1, spans[0].days, unit="1"), visit)]


def admitted_for_it(r: Request) -> None:
    """The item "stroke, hospitalized" is a stay for the stroke."""
    for illness, stay in pairwise(r.mentions):
        bare = stay.about == {"inpatient"} and stay.heads[0].kind == "went" and not (stay.reason or stay.lead)
        if bare and illness.kind == "condition" and illness.line is stay.line and stay.line.name and not stay.negated:
            stay.reason = Mention(heads=illness.heads, links=illness.links)
