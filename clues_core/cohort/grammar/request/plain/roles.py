"""Which items a measure is of, and which describe the patients."""

from dataclasses import replace

from clues_core.cohort.grammar.request.parts.items import PEOPLE, Fact, Item, Limit, Mention, unfit
from clues_core.cohort.grammar.request.parts.mentioning import FINITE
from clues_core.cohort.grammar.request.parts.whole import Cue, Request

_RELATIVE = "who whom whose which that where"
_MAKES_UP = "make makes made account accounts in to for by is are was were"
_SCOPE = ("among", "amongst", "in", "for", "out", "between", "within", "across", "from")


def take_out(r: Request, target: Mention, cue: Cue | None) -> Mention:
    """Time that follows a plain word for the patients is the measure's: "... in patients with asthma in 2020"."""
    r.items.remove(target)
    plain = (
        m
        for m in r.mentions
        if m.about == target.about and not (m.limited or m.marks or m.negated or m.count or m.line.role)
    )
    for same in [m for m in plain if m.heads and not m.of_people]:  # "Is obesity common? Give the percentage with it"
        r.items.remove(same)
    if again := next(
        (m for m in r.mentions if m.resumes is target and not m.negated and m.line.role != "exclude"), None
    ):
        unfit(again.tokens)
    if not target.period or all(m.period != target.period for m in r.mentions):
        loosen(r, min(target.place, cue.place if cue else target.place))
    return target


def loosen(r: Request, place: int) -> None:
    for m in [m for m in r.mentions if m.place > place and not m.line.role and not m.line.name][-1:]:
        undated = not (
            m.marks - {"users", "ever", "known", "history"} or m.form in ("verb", "one", "many") or m.values or m.count
        )
        if m.period and m.period.start and undated and m.kind in ("condition", "drug") and not (r.period or m.negated):
            r.period, m.period = m.period, None
        for limit in list(m.limits):
            own = not limit.anchor or not limit.anchor.heads or limit.anchor.about == m.about
            if (
                limit.side in ("after", "on_after", "")
                and not (m.negated or (r.has_lacking and limit.span and m.led_by("who")))
                and (own or (undated and m.kind == "condition"))
            ):
                m.limits.remove(limit)
                r.limits.append(limit)


def follows(r: Request, cue: Cue) -> list[Item]:
    return [item for item in r.items if item.place > cue.place and item.line is cue.line]


def beside(r: Request, cue: Cue) -> Mention | None:
    """The records that a cue is of: "the risk of stroke", "stroke risk"."""
    after = next((m for m in follows(r, cue) if isinstance(m, Mention) and not m.of_people), None)
    after = (
        after if after and after.lead[:1] not in (("in",), ("among",), ("with",), ("on",)) and not after.link else None
    )
    earlier = [m for m in r.mentions if m.place < cue.place and m.line is cue.line]
    before = earlier[-1] if earlier and not (cue.lead or cue.link) and "users" not in earlier[-1].marks else None
    before = before if before and before.end == cue.place and not (before.of_people and cue.name == "compare") else None
    return after if after and (after.lead[:1] == ("of",) or not before) else before


def predicate(r: Request, cue: Cue | None) -> list[Item]:
    """What is asked of the others: the items from the sentence's own verb on."""
    if outcomes := [item for item in r.items if item.line.role == "outcome"]:
        return outcomes
    if cue is None:
        return []
    items = [item for item in follows(r, cue) if "requiring" not in item.lead] or follows(r, cue)
    named = [f for f in r.items if f.kind == "sex" and f.end == cue.place and not cue.lead and f.line is cue.line]
    if named and cue.name == "percent" and items and items[0].lead[:1] == ("of",) and not any(map(is_finite, items)):
        return [named[0]]  # "the female share of asthma patients"
    if part := _before_the_whole(r, cue, items):
        return part
    passive = [m for m in r.mentions[:1] if m.place < cue.place and m.form == "verb" and not m.of_people]
    if (
        passive and cue.name == "compare" and not any(at < passive[0].place for at in r.people)
    ):  # "are statins prescribed more often to men with diabetes?"
        return [passive[0]]
    if all(scopes(item) or at for at, item in enumerate(items)) and not any(map(is_finite, items)):
        before = [item for item in r.items if item.place < cue.place and item.line is cue.line]
        items = before or (
            items if items or any(i.line.name for i in r.items) else [i for i in r.items if not i.line.role]
        )
    if not items:
        return []
    own = [item for item in items if item.link in ("", "comma") or item is items[0]]
    start = next((item for item in own if is_finite(item)), None)
    if items[0].place == cue.place + 1 and items[0].lead[:1] == ("with",) and items[0] is not r.items[0]:
        start = start or items[0]  # "adults, % with no A and no B"
    start = start or next((item for item in own[::-1] if has_verb(item) and not item.led_by(_RELATIVE)), None)
    if start is None and any(item.line.name for item in r.items):
        return []
    within = (at for at, i in enumerate(items) if at and (scopes(i) or (i.lead == ("in",) and i.kind == "condition")))
    bracketed = items[0].lead[:1] == ("of",) and items[-1].link == "comma" and items[-1].led_by("who")
    near = items[: next((at for at in within if not (bracketed and items[at].link == "comma")), None)]
    if start is None and items[0].place > cue.place and items[0].lead[:1] == ("of",):
        for loose in (
            item for item in r.items if item.place < cue.place and item.line is cue.line and not item.of_people
        ):
            if loose.lead[:1] not in (
                ("among",),
                ("in",),
                ("of",),
                ("for",),
                ("out",),
            ):  # "HbA1c under 7, % of diabetes"
                unfit(items[0].tokens, "It is unclear which of them the percentage is out of.")
    followed = [
        m for m in near if isinstance(m, Mention) and any(one.side != "before" and one.span for one in m.limits)
    ]
    if start is None and len(followed) == 1 and items[-1].place < cue.place and items[-1].link == "comma":
        return [followed[0]]  # "AF within 30 days after CABG, no prior AF, %"
    start = start or next((item for item in near[::-1] if item.led_by(_RELATIVE) and item in own), None)
    start = start or next(
        item for item in near[::-1] if item in own or (item.link == "and" and getattr(item, "limits", None))
    )
    rest = (near if start in near and items[0].place < cue.place else items)[items.index(start) :]
    return rest[: next((at for at, item in enumerate(rest) if at and _ends_it(item)), None)]


def _ends_it(item: Item) -> bool:
    return scopes(item) or item.link == "status" or (item.lead[:1] == ("of",) and item.of_people and not item.link)


def _before_the_whole(r: Request, cue: Cue, whole: list[Item]) -> list[Item]:
    """ "Men make up what share of those with asthma?", "Aspirin was given to what share of them?", "A - % of B"."""
    part = [item for item in r.items if item.place < cue.place and item.line is cue.line]
    made_up = next((at for at, item in enumerate(whole) if item.lead[:2] in (("make", "of"), ("make", "among"))), 0)
    if made_up and not part:
        return whole[:made_up]
    if cue.name != "percent" or not (part and whole) or whole[0].lead[:1] != ("of",) or any(map(is_finite, whole)):
        return []
    if cue.lead[-2:] in (("as", "a"), ("as", "the")) or cue.lead[-1:] == ("as",):
        return part[next((at + 1 for at, i in enumerate(part[:-1]) if scopes(i) and part[at + 1].link), 0) :]
    if part[0].lead[:1] and part[0].lead[0] in (*_SCOPE, *["of"] * part[0].of_people):
        return []
    said = not cue.link and not set(cue.lead).isdisjoint(_MAKES_UP.split())
    terse = cue.link == "comma" and whole[0].of_people and PEOPLE not in whole[0].lead
    terse = terse and not any(map(has_verb, whole))
    if terse and any(item.of_people for item in part):
        if whole[0].end in r.people:  # "Women, % of asthma patients"
            unfit(whole[0].tokens, "It is unclear which of them the percentage is out of. Say “Among …”.")
        return []
    return part if said or terse else []


def scopes(item: Item) -> bool:
    return (
        item.of_people
        and item.lead[:1] != ()
        and not (item.lead[0] == "for" and getattr(item, "verb", False))
        and (item.lead[0] in _SCOPE or (item.link == "comma" and PEOPLE in item.lead))
    )


def is_finite(item: Item) -> bool:
    return (item.led_by(FINITE) or item.lead[-2:] in (("to", "have"), ("to", "be"))) and not item.led_by(_RELATIVE)


def has_verb(item: Item) -> bool:
    first = next(
        (
            token.text
            for token in item.tokens
            if token.text not in ("never", "not", "later", "then", "first", "still", "also", "subsequently")
        ),
        "",
    )
    verbs = isinstance(item, Mention) and (
        item.verb
        or item.form in ("verb", "taking")
        or item.marks & {"start", "stop", "develop", "switch", "stay", "readmitted"}
    )
    verbs = (
        verbs
        or (isinstance(item, Mention) and any(h.kind == "went" or h.value == "verb" for h in item.heads))
        or item.kind == "survived"
        or item.ends_up
        or [token.text for token in item.tokens[1:3]] == ["on", "to"]
    )
    return bool(verbs) and not first.endswith("ing") and not (isinstance(item, Mention) and "users" in item.marks)


def is_cohort(m: Mention) -> bool:
    return m.of_people and not (is_finite(m) or has_verb(m))


def is_plural(m: Mention) -> bool:
    visits = m.kind == "visit" and any(
        head.kind == "visit" and any(t.text.endswith("s") for t in head.tokens) for head in m.heads
    )
    procedures = m.kind == "procedure" and any(t.topics and t.text.endswith(("ts", "ies", "ons")) for t in m.tokens)
    return m.form == "many" or visits or procedures


def date_the_start(r: Request, own: list[Limit]) -> None:
    """Where patients are followed for some time, a period that stands apart says when they start."""
    limits = [one for one in (*own, *r.limits) if one.side in ("after", "", "same")]
    of_starts = any(group.by == "year" for group in r.groups) and any(m.marks & {"new", "start"} for m in r.mentions)
    if not r.period or not (r.horizon or of_starts or any(one.span for one in limits)):
        return
    required = [m for m in r.mentions if not m.negated and not m.line.role]
    named = [one.anchor for one in limits if one.anchor and one.anchor.heads]
    starts = [m for m in required if m.about == named[0].about] if named else required
    starts = [m for m in starts if m.marks & {"new", "start", "first"}] or starts
    if named and not starts:
        r.items.append(replace(named[0], lead=(), marks=set(named[0].marks), period=None))
        starts = r.mentions[-1:]
    if len(starts) != 1 or starts[0].period:
        unfit(r.period_tokens, "It is unclear which record it limits.")
    starts[0].period, r.period = r.period, None


def horizon_of(r: Request) -> str:
    """The horizon, which a stated follow-up also gives."""
    stated = next(
        (f for f in r.items if isinstance(f, Fact) and f.about == "observed after" and f.amount and not f.amount.open),
        None,
    )
    if stated and stated.amount and r.horizon is None and not stated.led_by("require requiring"):
        r.items.remove(stated)
        r.horizon = stated.amount.days
        r.limits += [Limit("after", anchor=stated.anchor)] if stated.anchor else []
    days, r.horizon = r.horizon, None
    return f"{days} days" * bool(days)
