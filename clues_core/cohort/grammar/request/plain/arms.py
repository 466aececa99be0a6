"""The groups that a request compares, each as a request of its own."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import PEOPLE, Fact, Item, Mention, dates, unfit
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.tokens import typed
from clues_core.records.definition import Period, Topic

_UNCLEAR = "It is unclear which words belong to which group."
_EACH = (("by",), ("per",), ("each",))
_BANDS = {"range": "{:g} to {:g}", "under": "under {:g}", "over": "over {:g}", "upto": "up to {:g}"}
_BANDS |= {"from": "{:g} and over", "exact": "{:g}", "": "{:g}"}


@dataclass(frozen=True)
class Arms:
    requests: list[Request]
    names: tuple[str, ...] = ()
    lacking: tuple[Topic, ...] = ()  # with these, there is one request, and another group is those who lack them


def arms(r: Request) -> Arms:
    for m in (m for m in r.mentions if any(cue.part.value == "each" for cue in r.cues) and not r.groups):
        if m.again and m.again[1]:  # "in 2019 and 2020, respectively"
            m.eras, m.again = [m.again[1]], None
    if any(m.eras for m in r.mentions):
        return _eras(r)
    _by_drug(r)
    _mark_versus(r)
    lists = [at for at, one in enumerate(_lists(r)) if "versus" in one.links]
    seconds = [item for item in r.items if item.link in ("versus", "status")]
    if len(lists) + bool(seconds) > 1 and not (len(lists) > 1 and not seconds and _alike(r, lists)):
        unfit((seconds or [list(_lists(r))[lists[-1]]])[0].tokens, _UNCLEAR)
    if lists:
        return _within_a_list(r, lists)
    if not seconds:
        return Arms([r])
    return _lacking(r, seconds) or _between_items(r, seconds)


def _by_drug(r: Request) -> None:
    """ "By drug" and "for each drug" make groups of the drugs that are listed."""
    for by in [m for m in r.mentions if m.kind == "drug" and not m.heads and m.lead[-1:] in _EACH]:
        washed = by.lead[-1] == "each" and any(owner.washout is not None for owner in r.owners)  # "for each drug"
        if by.limited or by.marks or r.cue("top") or washed:
            continue
        named = (one for one in _lists(r) if isinstance(one, Mention) and one.kind == "drug" and one.links)
        listed = [one for one in named if not (one.negated or one.line.role)]
        others = [m for m in r.mentions if m.kind == "drug" and m.form == "many" and m.heads and m not in listed]
        if len(listed) == 1 and "both" not in listed[0].marks and not others:
            if "versus" not in listed[0].links:
                listed[0].links = ["versus"] * len(listed[0].links)
            r.items.remove(by)
        elif by.form == "kinds" and by.lead[-1] == "by":
            unfit(by.tokens, "Name the drugs, as in “warfarin versus apixaban”.")


def _eras(r: Request) -> Arms:
    (at, m), *others = ((at, m) for at, m in enumerate(r.mentions) if m.eras)
    each = any(group.by == "year" for group in r.groups)  # "in each of" those periods
    if others or m.again or each or any("versus" in one.links or one.link in ("versus", "status") for one in _lists(r)):
        unfit(m.tokens, _UNCLEAR)
    eras = [era for era in (m.period, *m.eras) if era]
    requests = [deepcopy(r) for _ in eras]
    for own, era in zip(requests, eras, strict=True):
        own.mentions[at].period = era
    return Arms(requests, tuple(map(_name_of, eras)))


def _name_of(era: Period) -> str:
    if not (era.start and era.end):
        return re.sub("-01-01|-12-31", "", dates(era))
    return " to ".join(dict.fromkeys(re.sub("from |-01-01|-12-31", "", dates(era)).split(" to ")))


def _lists(r: Request) -> Iterator[Mention | Fact]:
    """All that can hold alternatives: items, reasons for visits, and anchors."""
    anchors = [one.anchor for owner in r.owners for one in owner.limits]
    anchors += [cue.anchor for cue in r.cues] + [item.anchor for item in r.items if isinstance(item, Fact)]
    for one in (*r.items, *anchors):
        if isinstance(one, Mention | Fact):
            yield one
        if isinstance(one, Mention) and one.reason:
            yield one.reason


def _alike(r: Request, places: list[int]) -> bool:
    found = [one for at, one in enumerate(_lists(r)) if at in places]
    return all(
        isinstance(one, Mention) and isinstance(found[0], Mention) and one.about == found[0].about for one in found
    )


def _mark_versus(r: Request) -> None:
    """After "compare", the one "and" or "or" between things of a kind stands between groups."""
    cue = r.cue("compare")
    apart = any(one.links for one in _lists(r)) or any(item.link == "and" for item in r.items)
    if cue and cue.part.value == "each" and (r.groups or not apart):  # the rows are then those of the breakdown
        r.cues.remove(cue)
        cue = r.cue("compare")
    if any("versus" in one.links or one.link in ("versus", "status") for one in _lists(r)):
        return
    bands = [item for item in r.items if isinstance(item, Fact) and item.about == "age" and not item.line.name]
    for lab in (m for m in r.mentions if m.values and len(bands) > 1 and m.end + 1 == bands[0].place):
        if not has("<aged>|<years>|<years_old>|older|younger", [token for band in bands for token in band.tokens]):
            unfit(lab.tokens, "Ask for each range of values apart, or say “aged”.")
    ranges = sum(bool(band.amount and band.amount.high) for band in bands)
    cue = cue or (
        r.cue("incidence prevalence rate risk stat") if ranges > 1 and "or" not in [b.link for b in bands] else None
    )
    by_age = any(group.by == "age" and group.place <= band.place for group in r.groups for band in bands[:1])
    if len(bands) > 1 and (cue or by_age or _adjoin(bands)):
        for band in bands[1:]:  # "by age (under 50, 50-64, 65 and over)"
            band.link = "versus"
        return
    for fact in (item for item in r.items if isinstance(item, Fact) and item.about == "race" and "and" in item.links):
        left_out = fact.line.name or fact.line.role or fact.negated
        fact.links = ["or" if left_out else "versus"] * len(fact.links)
        if not left_out:
            return
    ranked = r.cue("top")
    listed = [m for m in r.mentions if m.links]
    asked = len(listed) == 1 and not (listed[0].of_people or listed[0].line.name)
    if ranked and asked and all(m.heads for m in r.mentions) and not r.top:
        r.cues.remove(ranked)  # "which is most common: A, B or C?"
        listed[0].links = ["versus"] * len(listed[0].links)
        return
    for m in listed:  # "warfarin and apixaban users" are not those who use both
        nouns = "users" in m.marks or m.end in r.people or all(Mention(heads=[h]).names_people for h in m.heads)
        if (
            set(m.links) == {"and"}
            and nouns
            and "both" not in m.marks
            and not (m.negated or m.line.role or m.line.name)
        ):
            if m.kind == "condition" and m.end in r.people and not cue:
                unfit(m.tokens, "Say “patients with both …”, or “… versus …”.")
            m.links = ["versus"] * len(m.links)
            return
    listed += [one.anchor for one in r.cues if one.anchor]
    for m in (m for m in listed if set(m.links) == {"and"} and _is_a_row_each(m)):
        of_one = "both" in m.marks or m.said or m.led_by("criteria codes code have had meet met")
        if not (of_one or cue or m.negated or m.line.role or m.line.name):
            m.links = ["versus"] * len(m.links)  # "mortality for A, B and C"
            return
    if not cue:  # "in patients with A and in patients with B" are not the same patients
        for item in r.items[1:]:
            named = (PEOPLE in item.lead and not item.led_by("must should")) or (
                isinstance(item, Mention)
                and ("users" in item.marks or item.names_people)
                and (item.led_by("in for among") or "new" in item.marks)
            )
            before = r.items[r.items.index(item) - 1]
            of_each = item.lead == ("of",) and {item.end, before.end} <= set(r.people)  # "of A patients and of B …"
            if (
                item.link == "and"
                and (named or of_each)
                and "include" not in item.lead
                and item.of_people
                and item.line.role != "exclude"
                and (not item.led_by("who") or item.lead[0] in ("in", "for", "among"))
            ):
                item.link = "versus"
        return
    lists = [
        one for one in _lists(r) if one.links and not one.negated and one.line.role != "exclude" and not one.line.name
    ]
    joins = [
        i
        for at, i in enumerate(r.items)
        if i.link in ("and", "or", "")
        and at
        and _partner(r, i)
        and (
            i.link
            or (
                i.lead[:1] in (("with",), ("to",))
                and (i.of_people or i.lead[1:2] == ("that",))
                and (PEOPLE in i.lead[:3] or "that" in i.lead or "users" in getattr(i, "marks", ()))
            )
        )
    ]
    joins = [i for i in joins if not i.line.name and (i.of_people or i.led_by("in for among"))]
    joins = joins or [b for a, b in pairwise(r.mentions) if b.link == "and" and a.reason and b.reason and not lists]
    lists = [one for one in lists if "and" in one.links] or lists if not joins else []
    if len(lists) + len(joins) != 1:
        if r.groups and not (lists and cue.part.value == "often") and not joins:
            return
        unfit(cue.part.tokens, "Name the groups, as in “warfarin versus apixaban”.")
    for one in lists:
        one.links = ["versus"] * len(one.links)
    for item in joins:
        item.link = "versus"


def _is_a_row_each(m: Mention) -> bool:
    return m.lead[-1:] == ("across",) or (len(m.heads) > 2 and m.lead[-1:] == ("for",))


def _adjoin(bands: list[Fact]) -> bool:
    """ "Under 65, 65-79 and 80+": nobody is in two of them, so they are no criteria."""
    ages = [band.amount for band in bands if band.amount and band.link != "or" and not (band.negated or band.line.role)]
    tops = [age.high or (age.low - (age.comparison == "under")) * (age.comparison in ("under", "upto")) for age in ages]
    starts = [age.low + (age.comparison == "over") for age in ages[1:]]
    return len(ages) == len(bands) and all(top + 1 == start for top, start in zip(tops, starts, strict=False))


def _partner(r: Request, item: Item) -> Item | None:
    earlier = [other for other in r.items[: r.items.index(item)] if _kind(other) == _kind(item) or not item.kind]
    return earlier[-1] if earlier else None


def _kind(item: Item) -> str:
    if isinstance(item, Mention) and item.names_people:
        return "people"
    return {"procedure": "drug", "minor": "sex"}.get(item.kind, item.kind)


def _within_a_list(r: Request, places: list[int]) -> Arms:
    first = list(_lists(r))[places[0]]
    following = r.items[r.items.index(first) + 1 :][:1] if first in r.items else []
    if "and" in first.links or any(item.link == "and" and not item.lead and not item.negated for item in following):
        unfit(first.tokens, _UNCLEAR)
    cuts = [0, *(at + 1 for at, link in enumerate(first.links) if link == "versus"), len(first.links) + 1]
    if isinstance(first, Mention) and first in r.anchors and "start" in first.marks and r.cue("stat") and not r.people:
        r.items.append(first.as_cohort(marks={"start"}))  # "after starting A versus B" says who is in each group
        places = [at for at, one in enumerate(_lists(r)) if "versus" in one.links]
    requests, names = [], []
    for start, end in pairwise(cuts):
        own = deepcopy(r)
        for one in [one for at, one in enumerate(_lists(own)) if at in places]:
            one.links = one.links[start : end - 1]
            if isinstance(one, Mention):
                one.heads = one.heads[start:end]
            else:
                one.options = one.options[start:end]
        requests.append(own)
        names.append(typed(one.terms() if isinstance(one, Mention) else one.options[0]).replace("non ", "non-"))
    return Arms(requests, tuple(names))


def _lacking(r: Request, seconds: list[Item]) -> Arms | None:
    """ "with diabetes versus without", "by presence of diabetes"."""
    second = seconds[0]
    if len(seconds) > 1 or not isinstance(second, Mention) or not (second.negated or second.link == "status"):
        return None
    having: Mention | None = second
    if second.link == "status":
        second.link, second.of_people, second.lead = "comma", True, ("among", PEOPLE)
    else:
        earlier = [m for m in r.mentions if m.place < second.place and not m.negated and m.heads]
        same = (
            [m for m in earlier if m.about == second.about]
            if second.heads
            else [
                m
                for m in earlier
                if m.of_people and not m.led_by("have get to") and (m.kind != "measurement" or m.values)
            ]
        )
        if "users" in second.marks and not second.heads:
            same = [m for m in same if m.kind == "drug"]
        if second.heads and not same and any(second.about < m.about for m in earlier):
            unfit(
                second.tokens, "Put what the groups share first, as in “Among patients with AF, … with and without …”."
            )
        if len(same) > 1 and any(token.text == "neither" for token in second.tokens):
            unfit(second.tokens, _UNCLEAR)
        having = same[-1] if same else None
        if having is None:
            return None
        if second.limited and (second.period, len(second.limits)) != (having.period, len(having.limits)):
            r.period, r.limits = r.period or second.period, r.limits + second.limits
        r.items.remove(second)
    assert having
    if "and" in having.links:
        unfit(having.tokens, _UNCLEAR)
    name = typed(having.terms())
    name = having.heads[0].tokens[0].topics[0].name.lower() if having.names_people and not having.links else name
    topics = tuple(topic for head in having.heads for topic in head.tokens[0].topics)
    return Arms([r], (f"with {name}", f"without {name}"), topics) if topics else unfit(having.tokens, _UNCLEAR)


def _between_items(r: Request, seconds: list[Item]) -> Arms:
    """Each group stands in for as many items before it as are built like its own. All others are shared."""
    at = r.items.index(seconds[0])
    if len(seconds) == 1 and (listed := _listed_before(r, at)):
        seconds, at = [*listed, *seconds], at - len(listed)
    run = [seconds[0]]
    for item in r.items[at + 1 :]:
        if item.link or item.line is not seconds[0].line:
            break
        run.append(item)
    size = next(
        (
            n
            for n in range(min(len(run), at), 0, -1)
            if list(map(_kind, r.items[at - n : at])) == list(map(_kind, run[:n]))
        ),
        0,
    )
    partner = _partner(r, seconds[0])
    people = [i for i in r.items[:at] if i.of_people and _kind(i) == _kind(seconds[0])]
    if seconds[0].of_people and people and partner and not partner.of_people and partner.lead[:1] == ("of",):
        size, partner = 0, people[-1]  # "do those with A have more of B than those with C?"
        if isinstance(seconds[0], Mention) and not r.period:
            r.period, seconds[0].period = seconds[0].period, None
    first = r.items[at - size : at] if size else [partner] if partner and len(run) == 1 and len(seconds) == 1 else []
    between = (
        [
            item
            for item in r.items[r.items.index(first[-1]) + 1 : at]
            if not item.led_by("have had has were are get to of") and getattr(item, "form", "") != "verb"
        ]
        if first
        else []
    )
    if (
        not first
        or between
        or (len(seconds) > 1 and size != 1)
        or any(isinstance(s, Mention) and not s.heads for s in seconds)
    ):
        unfit(seconds[0].tokens, _UNCLEAR)
    for group in [group for group in r.groups if group.by == first[0].kind == "age"]:  # the groups are the breakdown
        r.groups.remove(group)
        for item in (first[0], *seconds):
            item.anchor = item.anchor or group.anchor  # type: ignore[attr-defined]
    groups = [first, run[: len(first)], *([item] for item in seconds[1:])]
    places = [[r.items.index(item) for item in group] for group in groups]
    requests = []
    for own_places in places:
        own = deepcopy(r)
        last, model = own.items[places[-1][-1]], [own.items[place] for place in places[0]]
        kept = [own.items[place] for place in own_places]
        for item, like in zip(kept, model, strict=True):
            item.link, item.lead, item.of_people, item.place = (
                like.link,
                like.lead,
                like.of_people or item.of_people,
                like.place,
            )
        _share_limits(kept[-1], last)
        gone = {place for group in places for place in group}
        own.items = [
            item
            for place, old in enumerate(own.items)
            for item in (kept if place == places[0][0] else [] if place in gone else [old])
        ]
        requests.append(own)
    return Arms(requests, _names(groups))


def _listed_before(r: Request, at: int) -> list[Item]:
    """In "smokers, ex-smokers and those who never smoked", each comma parts two groups."""
    start = at - 1
    while start > 0 and r.items[start].link == "comma" and _kind(r.items[start - 1]) == _kind(r.items[start]):
        if not (r.items[start - 1].of_people and r.items[start - 1].end + 1 == r.items[start].place):
            break
        start -= 1
    return r.items[start + 1 : at]


def _names(groups: list[list[Item]]) -> tuple[str, ...]:
    """By their terms where those differ, and otherwise as they were typed."""
    terms = [typed(group[0].terms()) for group in groups if len(group) == 1 and isinstance(group[0], Mention)]
    whole = [typed([token for item in group for token in item.tokens]) for group in groups]
    ages = [item.amount for (item, *more) in groups if isinstance(item, Fact) and item.amount and not more]
    if len(ages) == len(groups) and groups[0][0].kind == "age":
        whole = [_BANDS[age.comparison if age.high is None else "range"].format(age.low, age.high) for age in ages]
    return tuple(terms if len(set(terms)) == len(groups) else whole)


def _share_limits(item: Item, last: Item) -> None:
    """What follows the last group alone is said of all."""
    if isinstance(item, Mention) and isinstance(last, Mention):
        item.marks |= last.added | (last.marks & {"users"} if "new" in item.marks else set())
    if isinstance(item, Mention) and isinstance(last, Mention) and not item.limited:
        item.period, item.limits = last.period, list(last.limits)
        item.washout = last.washout if item.washout is None else item.washout
    elif isinstance(item, Fact) and isinstance(last, Fact):
        item.anchor, item.period = item.anchor or last.anchor, item.period or last.period
