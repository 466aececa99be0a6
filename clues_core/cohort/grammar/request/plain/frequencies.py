"""Requests for how often something happens: prevalence, incidence, risk, survival and readmission."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.calendar import year_of
from clues_core.cohort.grammar.request.parts.items import Fact, Item, Limit, Mention, Words, dates, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Amount
from clues_core.cohort.grammar.request.parts.whole import Cue, Request
from clues_core.cohort.grammar.request.plain.roles import (
    beside,
    date_the_start,
    follows,
    has_verb,
    horizon_of,
    is_finite,
    is_plural,
    loosen,
    predicate,
    scopes,
    take_out,
)
from clues_core.cohort.grammar.request.plain.visits import share_of_visits

_FREQUENCIES = {"point": "point prevalence", "prevalence": "prevalence", "cumulative": "cumulative incidence"}
_FREQUENCIES |= {"incidence": "incidence", "risk": "risk", "rate": "rate"}
_EVERY_USE = ("prescribing", "prescribed", "dispensed")
_EVERY_RECORD = ("records", "codes", "claims")


def survival(r: Request) -> Words | None:
    alive = next(
        (f for f in r.items if isinstance(f, Fact) and f.about in ("survived", "alive") and not f.negated), None
    )
    later = r.items[r.items.index(alive) + 1 :] if alive else []
    whom = alive and later and (alive.led_by("who") or (not is_finite(alive) and any(map(is_finite, later))))
    alive = None if whom else alive
    cue = r.cue("survival") or (alive and r.cue("percent risk" if alive.amount else "time"))
    if not cue:
        return None
    if (risk := r.cue("risk")) and beside(r, risk):
        unfit(cue.part.tokens, "Ask for one measure at a time.")
    loosen(r, -1)
    if alive:
        r.items.remove(alive)
        r.horizon = alive.amount.days if alive.amount else r.horizon
    if days := horizon_of(r):
        r.horizon = int(days.split()[0])
    start = alive.anchor if alive else None
    for limit in r.limits:
        if limit.side not in ("after", "") or (limit.span and (r.horizon or limit.span.open)):
            unfit(limit.tokens)
        start, r.horizon = limit.anchor or start, limit.span.days if limit.span else r.horizon
    r.limits.clear()
    stat = r.cue("stat")
    if stat and stat.part.value != "median":
        unfit(stat.part.tokens, "Ask for the median survival, or survival at a time.")
    if not (stat or r.cue("time")) and any(t.text == "curve" for t in cue.part.tokens):
        r.horizon = None  # the curve has each year
    when = "median" if stat or r.cue("time") else f"{r.horizon} days" * bool(r.horizon)
    r.horizon = r.horizon if when == "median" else None
    return say("the", when, "survival", _free_of(r, cue), start and say("after", start.as_anchor()))


def _free_of(r: Request, cue: Cue) -> Words:
    """ "Stroke-free survival" ends with a stroke or with death."""
    for m in [m for m in r.mentions if m.negated and cue.place in (m.end, m.place - 1)]:
        if m.tokens[0].text != ("no" if m.end == cue.place else "free"):  # "non-diabetic survival" says whose it is
            continue
        if m.limited or m.marks or m.count or not m.heads or "and" in m.links:
            unfit(m.tokens, "Ask for the risk, as in “the 5-year risk of a stroke”.")
        r.items.remove(m)
        r.restated.add("no")
        return say("free of", m.terms("or"), "or death" * all(head.kind != "death" for head in m.heads))
    return []


def persistence(r: Request) -> Words | None:
    if not (cue := r.cue("persistence")):
        return None
    if r.cue("percent") and any("stay" in m.marks and m.last for m in r.mentions):  # a title to the question itself
        r.cues.remove(cue)
        return None
    target = beside(r, cue) or next(
        (m for m in follows(r, cue)[:1] if isinstance(m, Mention) and m.kind == "drug" and not m.of_people), None
    )
    drug = say("with", target.terms("or")) if target and target.kind == "drug" else []
    if target and drug and target.marks & {"new", "users", "start"}:
        target = None  # they stay as the cohort
    elif target and drug:
        take_out(r, target, cue)
    when, r.horizon = "median" if r.cue("stat") else f"{r.horizon} days" * bool(r.horizon), None
    return say("the", when, "persistence", drug, target and drug and target.times())


def readmissions(r: Request) -> Words | None:
    again = next((m for m in r.mentions if "readmitted" in m.marks and not m.negated), None)
    stays = [m for m in r.mentions if m.about == {"inpatient"}]
    of_stays = len(stays) == 2 and r.cue("percent") and is_plural(stays[0]) and not stays[0].of_people
    again = again or (stays[1] if of_stays and stays[1].marks & {"again", "later"} and not stays[1].reason else None)
    of_stays = of_stays or (r.cue("percent") and any(one.anchor and one.anchor.reason for one in r.limits))
    if not again or not (of_stays or r.cue("rate risk") or (r.horizon and not r.cue("count"))):
        return None
    if any(item.link == "or" for item in r.items[r.items.index(again) :][:2]):
        unfit(again.tokens, "Ask “what percentage of patients admitted for … died or were readmitted within 30 days?”.")
    r.items.remove(again)
    days, stay = r.horizon, next((m for m in r.mentions if m.about == {"inpatient"}), None)
    loosen(r, -1)
    for limit in (*again.limits, *r.limits):
        if limit.side not in ("after", ""):
            unfit(limit.tokens)
        days = limit.span.days if limit.span else days
        if limit.anchor and limit.anchor.heads and limit.anchor.about != {"discharge"}:
            stay = (
                limit.anchor
                if limit.anchor.kind == "visit"
                else replace(again, marks=set(), limits=[], reason=limit.anchor)
            )
        elif limit.anchor and limit.anchor.reason:
            stay = stay or replace(again, marks=set(), limits=[], period=None, reason=limit.anchor.reason)
    if left := [
        m for m in r.mentions if m.about == {"discharge"} or (m.kind == "visit" and m is not stay and not m.line.role)
    ]:
        unfit(left[0].tokens, "Name the admissions, as in “after a heart failure admission in 2022”.")
    reasons = [
        m for m in r.mentions if m.kind in ("condition", "procedure") and not (m.negated or m.limited or m.line.role)
    ]
    stay = stay or replace(
        again, marks=set(), limits=[], period=None, reason=again.reason or (reasons[0] if len(reasons) == 1 else None)
    )
    r.items[:] = [item for item in r.items if item not in (stay, stay.reason)]
    stay.period, r.period, r.horizon = stay.period or again.period or r.period, None, None
    r.limits.clear()
    r.items += [stay] * replace(stay, period=None).limited
    cause = again.reason is not None and stay.reason is not again.reason and say("for", again.reason.terms("or"))
    return say(
        "the",
        f"{days} days" * bool(days),
        "readmission rate",
        cause,
        "after",
        stay.records(skip="later"),
        dates(stay.period),
    )


def frequency_asked(r: Request) -> str:
    dying = any(m.is_mortality for m in r.mentions)
    timed = any("person" in block for block in r.blocks)
    name = next((name for name in _FREQUENCIES if r.cue(name)), "")
    often = any(cue.part.value == "often" for cue in r.cues) and not r.cue("count")
    outcome = any(item.line.role == "outcome" for item in r.items) and not r.cue("percent count")
    if not name and r.is_a_group and all(cue.name == "compare" for cue in r.cues) and _compares_an_illness(r):
        return "rate"
    of_people = r.scaled_at in r.people and any(one.span for owner in r.owners for one in owner.limits)
    if name == "incidence" and (r.cue("percent") or of_people) and not timed:
        return "cumulative"
    if dying and not (name or timed or r.horizon) and any(cue.part.value == "many" for cue in r.cues) and r.people:
        return ""
    if dying and not (name or r.horizon or r.limits) and any(group.by in ("quarter", "month") for group in r.groups):
        return "incidence"
    if ((dying and not name) or name == "rate") and _has_no_start(r):
        return "incidence"
    if name == "rate" and _is_by_age_bands(r):
        return "incidence"  # patients move from one age band to the next
    if name == "rate" and r.cue("percent") and not often:
        return ""
    common = ("prevalent", "common") if r.groups and not r.cue("count") else ("prevalent",)
    if not name and any(token.text in common for cue in r.cues for token in cue.part.tokens):
        return "prevalence"
    return name or ("incidence" if timed else "risk" if dying or outcome else "rate" if often else "")


def _is_by_age_bands(r: Request) -> bool:
    """One outcome, in groups that differ only in age."""
    facts = [item.kind for item in r.items if not isinstance(item, Mention)]
    more = r.limits or r.cue("percent") or r.horizon or r.blocks or r.period
    return r.is_a_group and facts == ["age"] and len(r.mentions) == 1 and not more


def _compares_an_illness(r: Request) -> bool:
    """ "Compare bleeding in users of A and of B" asks for no count of those who bleed."""
    places = [cue.place + 1 for cue in r.cues] or [0] * any(
        scopes(item) and isinstance(item, Mention) for item in r.items[1:2]
    )
    first = next((m for m in r.mentions[:1] if m.place in places and m.lead != ("for",)), None)
    return bool(first and first.kind == "condition" and not (first.of_people or first.limited) and r.items[1:])


def _has_no_start(r: Request) -> bool:
    """Those without an illness or a drug have no date that a share of deaths could be counted from."""
    dated = r.horizon or r.period or r.limits or any(m.limited for m in r.mentions) or r.cue("percent")
    return r.has_lacking and not dated and len(r.mentions) == 2


def frequency(r: Request) -> Words | None:
    if not (name := frequency_asked(r)):
        return None
    cue = r.cue(name) or r.cue("incidence") or r.cue("compare count percent")
    if r.out_of_all and cue and r.items[1:] and all(item.line is not cue.line for item in r.items):
        return None  # all the lines together are what is counted
    dying = [m for m in r.mentions if m.heads and (m.heads[0].kind, m.heads[0].value) == ("death", "rate")]
    outcomes = [item for item in r.items if item.line.role == "outcome"]
    target: Item | None = dying[0] if dying else outcomes[0] if outcomes else beside(r, cue) if cue else None
    if cue and target and target.led_by("do does did"):  # "how often does A progress to B?"
        target = next((m for m in r.mentions if m.place > target.place and "develop" in m.marks), target)
    if target is None and cue and cue.name == "compare":
        target = next((item for item in follows(r, cue) if item.led_by("to")), None)
    if target is None and not cue:  # "pneumonia admissions per 1,000 person-years"
        unlisted = [m for m in r.mentions if not m.line.name]
        target = next((m for m in unlisted[:1] if not m.of_people), None)
        target = target or next((m for m in unlisted[1:2] if m.link == "comma" and is_plural(m)), None)
    if target is None and cue:
        free = [m for m in r.mentions if not m.of_people and not m.line.role and not m.line.name and not scopes(m)]
        asked = predicate(r, cue)
        target = free[0] if len(free) == 1 else asked[0] if len(asked) == 1 else None
        if target and not (target in free or is_finite(target) or has_verb(target) or len(r.mentions) == 1):
            target = None
    if not isinstance(target, Mention) or target.negated or target.count or target.marks & {"switch", "stay"}:
        if name in ("risk", "rate", "prevalence"):
            return None
        unfit(cue.part.tokens if cue else (), "Say what it is of.")
    following = r.items[r.items.index(target) + 1 :][:1]
    if (
        len(outcomes) > 1
        or "and" in target.links
        or any(i.link in ("and", "or") and i.line is target.line and not i.of_people for i in following)
    ):
        unfit(
            following[0].tokens if following and "and" not in target.links else target.tokens,
            "Ask for one outcome at a time, or join them with “or”.",
        )
    for m in (m for m in following if name == "prevalence" and isinstance(m, Mention) and m.place == target.end):
        if not (m.of_people or m.link) and (m.lead[:1] == ("with",) or (not m.lead and (m.negated or m.treats))):
            unfit(m.tokens, "Say “among patients with …”, or “what percentage of patients have both?”.")
    for m in (m for m in following if name in ("risk", "cumulative") and isinstance(m, Mention) and m.negated):
        if m.place == target.end and m.limits and not (m.of_people or m.link or target.limits):
            unfit(m.tokens, "It is unclear whether that is part of the outcome, or says who is followed.")
    take_out(r, target, cue)
    recurs = "again" in target.marks and target.kind == "condition" and name in ("risk", "cumulative", "incidence")
    if recurs and not (r.mentions or r.anchors):
        _from_the_first(r, target)
    dated = r.horizon or r.limits or target.limits or target.setting or any(m.limits for m in r.mentions)
    if any(token.text == "fatality" for token in target.tokens) and not dated:
        unfit(target.tokens, "Say within what time, as in “30-day case fatality”.")
    for again in [m for m in r.mentions if m.about == target.about and m.kind == "visit" and not m.negated]:
        named = (is_plural(again) and not again.of_people) or (
            cue and cue.part.tokens[0].text == "how" and has_verb(again)
        )
        if named and not (again.reason or again.count or again.period):  # the outcome, a second time
            target.limits += again.limits
            r.items.remove(again)
    if "stop" in target.marks:
        return say(
            "the",
            f"{horizon_of(r)} discontinuation rate",
            target.heads and say("of", target.terms("or")),
            ".",
            target.times(),
        )
    if target.kind == "death" and (target.setting or any(one.side == "during" for one in target.limits)):
        stay = next((m for m in r.mentions if m.kind == "visit" and is_plural(m) and not m.of_people), None)
        stay = stay or _the_stays(r, target)
        if stay and not stay.count:
            return share_of_visits(r, stay, [target])
        return say("what percentage", "of patients" * (not r.items), target.clause())
    of = [m for m in r.mentions if m.place == target.end and m.lead in (("of",), ("for",)) and m.kind == "condition"]
    whose = [m for m in r.mentions if m not in of]
    entered = any(m.marks & {"start", "new", "first"} or m.kind in ("procedure", "visit") for m in whose)
    if target.kind == "death" and of and whose and not entered and not (target.limits or r.limits or of[0].of_people):
        r.limits = [Limit("after", anchor=replace(of[0], marks={"first"}))]  # "the mortality of MI in statin users"
    starts = [m for m in r.mentions if "start" in m.marks and m.limits and not m.negated and not m.line.role]
    if len(starts) == 1 and name != "prevalence" and not any(one.anchor for one in (*target.limits, *r.limits)):
        start = Mention(heads=starts[0].heads, links=starts[0].links, marks={"first"})  # it hangs from another record
        r.limits = [replace(one, side="after", anchor=start) for one in (*target.limits, *r.limits)] or [
            Limit("after", anchor=start)
        ]
        target.limits = []
    if name in ("risk", "cumulative"):
        if target.period and not r.period and (r.horizon or any(one.span for one in (*target.limits, *r.limits))):
            r.period, target.period = target.period, None
        date_the_start(r, target.limits)
    if name == "incidence" and not any(one.anchor for one in target.limits):
        _washout_from_observation(r)
    times = say(dates(target.period), ".", *(say(limit.words(), ".") for limit in target.limits))
    if target.kind == "death" and len(target.heads) == 1 and name in ("risk", "rate") and (dying or name == "rate"):
        if r.cue("percent") and not (r.horizon or r.limits or r.period or r.groups or target.limited):
            return say("what percentage", "of patients" * (not r.items), "did die")
        return say("the", horizon_of(r), "mortality .", times)
    skip = "later" + " first" * (target.kind == "death")
    if name == "prevalence" and r.horizon == 365 and r.period and r.period == year_of(r.period):
        r.horizon = None  # "the one-year prevalence in 2019"
    name = "prevalence" if name == "rate" and not r.cue("rate") and r.has_lacking and not target.limits else name
    if name == "rate" and "develop" in target.marks and not any(one.span for one in (*target.limits, *r.limits)):
        name = "incidence"
    lifetime = "lifetime" * ("ever" in target.marks and name == "prevalence")
    said = any(has("<incidence>", one.part.tokens) for one in r.cues)
    if name in ("incidence", "rate") and not target.marks & {"first", "new"} and not said:
        every = is_plural(target) and target.kind in ("drug", "procedure", "measurement")
        every = every or (target.kind == "measurement" and not target.values)
        every = every or (target.kind == "drug" and any(token.text in _EVERY_USE for token in target.tokens))
        timed = any("person" in block for block in r.blocks)
        if timed and target.kind == "condition" and any(token.text in _EVERY_RECORD for token in target.tokens):
            return say("the", horizon_of(r), "event rate of", target.records(skip=skip), target.last, ".", times)
        if every or (target.form == "many" and target.tokens[-1].text == "episodes"):
            r.settings[:0] = say(". counting repeat episodes")
    target.said = target.said if target.said != "any" else ""
    return say(
        "the", horizon_of(r), lifetime, _FREQUENCIES[name], "of", target.records(skip=skip), target.last, ".", times
    )


def _the_stays(r: Request, died: Mention) -> Mention | None:
    """ "In-hospital mortality" is that of all stays, or of those "for" an illness."""
    named = [m for m in r.mentions if m.place == died.end and m.lead in (("for",), ("of",)) and not m.of_people]
    named = [m for m in named if m.kind in ("condition", "procedure") and not (m.marks or m.limits or m.negated)]
    if (
        died.limits
        or not (named or not (r.mentions or r.people))
        or any(m.kind == "visit" or m.negated for m in r.mentions)
    ):
        return None
    stay = Mention(heads=[replace(died.heads[0], kind="visit", value="inpatient")])
    for m in named:
        stay.reason, stay.period = Mention(heads=m.heads, links=m.links), m.period
        r.items.remove(m)
    r.items.insert(0, stay)
    return stay


def _from_the_first(r: Request, again: Mention) -> None:
    """Only those who had it can have it again, from the next day on."""
    first = Mention(heads=again.heads, links=again.links, marks={"first"})
    spans = [one.span for one in (*again.limits, *r.limits) if one.span and not one.span.open and one.side != "before"]
    days = [span.days for span in spans] + [r.horizon] * bool(r.horizon)
    if len(days) > 1 or len(spans) < len(again.limits) + len(r.limits):
        unfit(again.tokens, "Say “after their first …”.")
    r.restated |= {"mark.again", *spans}
    r.items.append(replace(first, marks=set()))
    r.limits, r.horizon = [Limit("after", Amount(1, days[0], unit="1") if days else None, first)], None
    again.marks, again.limits = again.marks - {"again"}, []


def _washout_from_observation(r: Request) -> None:
    """With no index, "a year of prior observation" delays the time at risk."""
    for fact in [f for f in r.items if isinstance(f, Fact) and f.about == "observed before" and not f.anchor]:
        if fact.amount and not any(not m.negated for m in r.mentions) and not any(one.anchor for one in r.limits):
            r.items.remove(fact)
            r.washout = fact.amount.days
