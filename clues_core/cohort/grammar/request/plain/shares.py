"""Requests for a percentage: what it is of, and whom it is out of."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import PEOPLE, Item, Limit, Mention, Words, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Amount
from clues_core.cohort.grammar.request.parts.whole import Cue, Request
from clues_core.cohort.grammar.request.plain.joining import all_met, joined
from clues_core.cohort.grammar.request.plain.roles import (
    date_the_start,
    follows,
    horizon_of,
    is_finite,
    is_plural,
    predicate,
    scopes,
)
from clues_core.cohort.grammar.request.plain.visits import is_taken_each, share_of_visits, where_made

_OUT_OF = (("among",), ("amongst",), ("in",), ("for",), ("out",))
# The last words of a question that asks who meets the list, or leads into it.
_QUALIFY = "eligible|~qualify|included|~meet|~fit|~pass|~match|~satisfy|enroll|recruit"
_LEADS_ON = "(have|has|had|are|were|with|on|who|received|got) [:] $|is (this|that|it)"


def share(r: Request) -> Words | None:
    counts = [cue for cue in r.cues if cue.part.value == "many"]
    scaled = r.cue("count") if any(block.startswith("per") for block in r.blocks) else None
    of_them = (
        counts[1] if len(counts) == 2 and any(i.led_by("them these those") for i in follows(r, counts[1])[:1]) else None
    )
    cue = r.cue("percent") or r.cue("risk rate prevalence") or scaled or of_them
    cue = cue or next((one for one in r.cues if one.part.value == "often" and not r.cue("count")), None)
    if not (cue or r.cue("count")) and r.is_a_group and (outcome := _outcome_apart(r)):
        r.items.remove(outcome)  # "Bleeding in the first year: A versus B"
        return say("what percentage do", joined([outcome]))
    more = r.cue("compare")  # "who has more COPD?"
    if not cue and more and r.is_a_group and [(m.kind, m.lead) for m in follows(r, more)[:1]] == [("condition", ())]:
        if "who" in more.lead:
            follows(r, more)[0].lead = ("have",)
            for item in follows(r, more)[1:]:
                item.lead, item.of_people = ("among", *item.lead), True
        cue = more if "who" in more.lead or all(at < more.place for at in r.people) else None
    spread = r.cue("spread")
    if (
        cue
        and spread
        and r.groups
        and not follows(r, cue)
        and all(item.place > spread.place or scopes(item) for item in r.items)
    ):
        unfit(cue.part.tokens, "A distribution is given as numbers of patients.")
    if not cue:
        return None
    asked = predicate(r, cue) if follows(r, cue) or not counts else predicate(r, counts[0])
    own = [item for item in r.items if item.line is cue.line]
    if cue is scaled and any(
        item.place == r.scaled_at and item.of_people for item in own
    ):  # "new users per 1,000 adults"
        asked = [item for item in own if cue.place < item.place < r.scaled_at] or asked
        for m in r.mentions[-1:] if not r.period and r.mentions[-1] not in asked else ():
            r.period, m.period = m.period, None
    if r.out_of_all and not own and not any(item.line.role == "outcome" for item in r.items):
        asked = list(r.items)
    elif not asked and any(item.line.name for item in r.items):
        asked = _of_a_list(r, cue, own)
    if not asked:
        unfit(cue.part.tokens, "Say what the percentage is of.")
    if asked == r.items and r.groups and (spread or any(group.holds_them for group in r.groups)) and asked[0].of_people:
        unfit(cue.part.tokens, "A distribution is given as numbers of patients.")
    if "as" in cue.lead and isinstance(asked[0], Mention) and is_plural(asked[0]) and not asked[0].of_people:
        unfit(asked[0].tokens, "Say “What percentage of visits were …?”, or “What percentage of patients had …?”.")
    for m in (m for m in asked if isinstance(m, Mention) and m.lead[:1] == ("among",) and is_plural(m)):
        unfit(m.tokens, "Say “What percentage of admissions were for …?”.")
    asked = _turned_round(r, asked)
    whom = (scopes(asked[0]) and len(asked) > 1 and asked == r.items) or (asked[0].negated and cue.name == "risk")
    if whom and asked[0].place < cue.place and not r.out_of_all:
        unfit(cue.part.tokens, "It is unclear whom it is out of. Say “Among patients with …, what percentage had …”.")
    if asked == r.items and r.groups and cue.link == "and" and r.cue("count") and not follows(r, cue):
        unfit(cue.part.tokens, "It could be out of these patients or of everyone. Ask for one figure.")
    if asked == r.items and not r.people and any(m.kind == "visit" and is_plural(m) for m in r.mentions[1:]):
        unfit(cue.part.tokens, "It is unclear whether the percentage is of visits or of patients.")
    first = next(iter(follows(r, cue)), None)
    owner = next((m for m in r.mentions if m.end == cue.place and m.kind == "drug" and not m.of_people), None)
    if owner and first and first.kind == "drug" and first.lead[:1] == ("of",) and owner not in asked:
        unfit(owner.tokens, "Say “Among patients who took …, what percentage took …”.")  # "warfarin's share of starts"
    events = isinstance(first, Mention) and first.names_events and not (cue is scaled and "new" in first.marks)
    if isinstance(first, Mention) and asked == [first] and (place := where_made(first)):
        return share_of_visits(r, first, [place])
    if isinstance(first, Mention) and asked == [first] and first.reason and is_plural(first) and not first.of_people:
        asked, first.reason = [first.reason], None  # "the share of stays for pneumonia"
    whole = first if first not in asked else next((m for m in r.mentions[:1] if m.lead[:1] == ("of",)), None)
    whole = whole or next((m for m in r.mentions[:1] if m.lead[:1] in _OUT_OF and m.place < cue.place), None)
    if isinstance(whole, Mention) and whole not in asked and is_taken_each(whole, asked):
        return share_of_visits(r, whole, asked)
    if isinstance(whole, Mention) and whole not in asked and whole.place < cue.place and _is_of_records(r, whole):
        unfit(whole.tokens, "A percentage is of patients, not of records.")
    cases = first and first.kind == "condition" and has("cases", first.tokens) and first not in asked
    if (
        isinstance(first, Mention)
        and (is_plural(first) or events)
        and not (first.of_people or is_finite(first) or cases or first.negated)
    ):
        if first.kind == "visit" and first not in asked:
            return share_of_visits(r, first, asked)
        unfit(first.tokens, "A percentage is of patients, not of records.")
    stays = [m for m in r.mentions if m.kind == "visit" and is_plural(m) and m not in asked and not m.count]
    for stay in (m for m in stays if m.line.name and not m.line.role and m is not r.items[0] and not m.of_people):
        unfit(stay.tokens, "It is unclear whether the percentage is of visits or of patients.")
    if stays == r.items[:1] and stays and not (stays[0].of_people or any(at < stays[0].place for at in r.people)):
        return share_of_visits(r, stays[0], asked)
    for stay in (m for m in stays if m.place > cue.place and not (m.lead or m.line.name)):  # "of women's visits"
        unfit(stay.tokens, "It is unclear whether the percentage is of visits or of patients.")
    r.items[:] = [item for item in r.items if item not in asked]
    dated = any(group.by == "year" for group in r.groups) or any(m.marks & {"prior", "history"} for m in r.mentions)
    dated = dated or any(one.side == "before" and not one.anchor for m in r.mentions for one in m.limits)
    if dated and all(m.negated or m.line.role for m in r.mentions):  # the year, or the history, is that of the anchor
        anchors = [
            one.anchor for m in asked if isinstance(m, Mention) for one in m.limits if one.anchor and one.anchor.heads
        ]
        r.items += [replace(anchor, marks=set(), lead=()) for anchor in anchors[:1]]
    for m in (m for m in asked if isinstance(m, Mention) and "again" in m.marks and m.heads and not m.negated):
        if all(other.about != m.about for other in r.mentions):  # only those who had it can have it again
            r.items.append(Mention(heads=m.heads, links=m.links, reason=m.reason))
    _join_the_window(r, asked)
    date_the_start(r, [one for m in asked if isinstance(m, Mention) and not m.period for one in m.limits])
    if days := horizon_of(r):
        r.limits.append(Limit("after", Amount(int(days.split()[0]), unit="1")))
    words = all_met(asked)
    return say(
        "what percentage", "of patients" * (not r.items), "do" * (words[0].text not in ("are", "(", "do")), words
    )


def _is_of_records(r: Request, whole: Mention) -> bool:
    """ "Of all prescriptions, what share …"."""
    plural = is_plural(whole) and whole.kind in ("drug", "procedure", "measurement")
    return plural and not (whole.of_people or whole.count or r.people)


def _turned_round(r: Request, asked: list[Item]) -> list[Item]:
    """ "What share of heart failure came after an MI?" is out of those with heart failure."""
    (m, *more) = asked
    if more or not isinstance(m, Mention) or m.lead[:1] != ("of",) or m.of_people or len(m.limits) != 1:
        return asked
    (limit,), sides = m.limits, {"after": "before", "before": "after"}
    if not (limit.is_asked and limit.anchor and limit.anchor.heads and limit.side in sides) or is_plural(m):
        return asked
    m.limits, m.lead, m.of_people = [], ("among", PEOPLE), True
    own = Mention(heads=m.heads, links=m.links, reason=m.reason, marks={"first"})
    other = replace(
        limit.anchor, line=m.line, lead=("had",), limits=[replace(limit, side=sides[limit.side], anchor=own)]
    )
    r.items.append(other)
    return [other]


def _of_a_list(r: Request, cue: Cue, own: list[Item]) -> list[Item]:
    """In "percent female" the list is whom it is out of, and in "the share of women who qualify" what it is of."""
    listed = [item for item in r.items if item.line.name]
    if not own or r.out_of_all or own[0].lead[:2] == ("of", "all"):
        return listed
    of_them = own[0].lead[:1] != ("of",) and any(at >= own[-1].end for at in r.people)  # "among those eligible"
    qualify = has(f"{_QUALIFY}|{_LEADS_ON}", say(*cue.line.closing, "$")) and not of_them
    if qualify or own[0].lead[:1] in _OUT_OF or (own[0].lead[:1] == ("of",) and "as" in cue.lead):
        return listed
    described = PEOPLE in own[0].lead or own[0].led_by("them these") or own[0].kind in ("sex", "death")
    if own[0].lead[:1] == ("of",) and (cue.line.closing or not described):
        unfit(own[0].tokens, "It could be what the percentage is of, or whom it is out of.")
    return own


def _join_the_window(r: Request, asked: list[Item]) -> None:
    own = [one for m in asked if isinstance(m, Mention) for one in m.limits]
    if len(own) == len(r.limits) == 1 and own[0].span and not (own[0].anchor or r.limits[0].span):
        start = r.limits.pop()  # "after a stroke, aspirin within 30 days"
        own[0].anchor, own[0].side = start.anchor, own[0].side or start.side
        if start.anchor and any(isinstance(m, Mention) and m.marks & {"again", "several"} for m in asked):
            start.anchor.marks.add("first")
    elif len(own) == len(r.limits) == 1 and own[0].anchor and not (own[0].span or r.limits[0].anchor):
        own[0].span = r.limits.pop().span  # "aspirin after a stroke, what share within 30 days"


def _outcome_apart(r: Request) -> Mention | None:
    if len(r.mentions) < 2:
        return None
    first, *others = r.mentions
    if not first.of_people and any(one.side == "after" or (one.span and not one.side) for one in first.limits):
        return first if all(m.of_people or m.link == "comma" for m in others) else None
    last = others[-1]  # "A versus B, bleeding within 6 months"
    return last if last.link == "comma" and any(one.span and one.side in ("after", "") for one in last.limits) else None
