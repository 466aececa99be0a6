"""What a request measures. The items that the measure is of leave the cohort."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import PEOPLE, Fact, Item, Limit, Mention, Words, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Amount
from clues_core.cohort.grammar.request.parts.whole import Cue, Request
from clues_core.cohort.grammar.request.plain.frequencies import (
    frequency,
    frequency_asked,
    persistence,
    readmissions,
    survival,
)
from clues_core.cohort.grammar.request.plain.joining import all_met, joined
from clues_core.cohort.grammar.request.plain.per_people import per_people
from clues_core.cohort.grammar.request.plain.rankings import ranking, strengths
from clues_core.cohort.grammar.request.plain.roles import (
    beside,
    date_the_start,
    follows,
    has_verb,
    horizon_of,
    is_finite,
    is_plural,
    predicate,
    scopes,
    take_out,
)
from clues_core.cohort.grammar.request.plain.statistics import statistic
from clues_core.cohort.grammar.request.plain.visits import is_followed_each, is_in_it, share_of_visits
from clues_core.cohort.grammar.unread import NOTHING_ASKED
from clues_core.errors import Declined

_HARMLESS = {"count", "how", "spread", "compare", "change", "varies"}
_SAID_OF_PEOPLE = "who whoever suffer suffers suffering suffered carry show present experience contract catch sustain"
_OF_PATIENTS = {"users", "stop", "stay", "switch", "naive"}
_OUT_OF = (("among",), ("amongst",), ("in",), ("for",), ("out",))
# The last words of a question that asks who meets the list, or leads into it.
_QUALIFY = "eligible|~qualify|included|~meet|~fit|~pass|~match|~satisfy|enroll|recruit"
_LEADS_ON = "(have|has|had|are|were|with|on|who|received|got) [:] $|is (this|that|it)"
_DEGREES = ("longer", "shorter", "older", "younger", "higher", "lower")


def measure(r: Request) -> Words:
    """Each frame names the cues that it can take. Any other asks for a second measure."""
    has_usually = any(cue.part.tokens[0].text in ("usually", "typically") for cue in r.cues)
    frames: tuple[tuple[Callable[[Request], Words | None], str], ...] = (
        (ranking, "top percent rate prevalence" + " stat" * has_usually),
        (strengths, "strength"),
        (survival, "survival percent risk rate stat time"),
        (persistence, "persistence percent rate stat"),
        (statistic, "stat age stay time each adherence observation rate dose starting_dose dose_unit"),
        (per_people, "rate observed"),
        (readmissions, "rate risk percent"),
        (frequency, "percent rate"),
        (_share, "percent rate risk prevalence"),
        (_count, ""),
    )
    if (how := r.cue("how")) and not (
        r.cue("varies change compare spread stat percent prevalence incidence risk survival") or r.groups
    ):
        unfit(how.part.tokens)
    if r.cue("top") and (dose := r.cue("dose starting_dose")):
        unfit(dose.part.tokens, "Daily doses are not ranked. Ask for their median, or for the most common strength.")
    _check_asked_once(r)
    asked = frequency_asked(r)
    for frame, names in frames:
        if (words := frame(r)) is not None:
            taken = {
                *_HARMLESS,
                *names.split(),
                *([asked, "incidence" * (asked == "cumulative")] if frame is frequency else []),
            }
            for m in (m for m in r.mentions if m.is_mortality):
                unfit(m.tokens, "Ask for one measure at a time.")
            if other := next((cue for cue in r.cues if cue.name not in taken), None):
                why = "Say when, or for how long." if other.name == "observed" else "Ask for one measure at a time."
                unfit(other.part.tokens, why)
            return words
    raise Declined(NOTHING_ASKED)


def _check_asked_once(r: Request) -> None:
    """ "What share of A, and what share of B?" are two questions."""
    for one, other in combinations([cue for cue in r.cues if cue.part.kind in ("percent", "measure")], 2):
        apart = follows(r, other) and follows(r, one) != follows(r, other) and other.link in ("and", "or")
        if one.name == other.name and apart and not r.is_a_group:
            unfit(other.part.tokens, "Ask one question at a time, or compare groups with “versus”.")


def _share(r: Request) -> Words | None:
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
    if r.out_of_all and not own and not any(item.line.role == "outcome" for item in r.items):
        asked = list(r.items)
    elif not asked and any(item.line.name for item in r.items):
        asked = _of_a_list(r, cue, own)
    if not asked:
        unfit(cue.part.tokens, "Say what the percentage is of.")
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
    events = isinstance(first, Mention) and first.names_events
    if isinstance(first, Mention) and asked == [first] and first.reason and is_plural(first) and not first.of_people:
        asked, first.reason = [first.reason], None  # "the share of stays for pneumonia"
    whole = first if first not in asked else next((m for m in r.mentions[:1] if m.lead[:1] == ("of",)), None)
    if isinstance(whole, Mention) and whole not in asked and is_followed_each(whole, asked):
        return share_of_visits(r, whole, asked)
    cases = first and first.kind == "condition" and has("cases", first.tokens) and first not in asked
    if (
        isinstance(first, Mention)
        and (is_plural(first) or events)
        and not (first.of_people or is_finite(first) or cases)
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
    if not first.of_people and any(one.side == "after" for one in first.limits):
        return first if all(m.of_people for m in others) else None
    last = others[-1]  # "A versus B, bleeding within 6 months"
    return last if last.link == "comma" and any(one.span and one.side in ("after", "") for one in last.limits) else None


def _count(r: Request) -> Words | None:
    cues = [cue for cue in r.cues if cue.name == "count"]
    asking = [cue for cue in cues if cue.part.value != "count" and follows(r, cue)]
    if len(asking) > 1 and follows(r, asking[0]) != follows(r, asking[1])[: len(follows(r, asking[0]))]:
        unfit(asking[1].part.tokens, "Ask one question at a time.")
    if degree := next((c for c in r.cues if c.name == "compare" and c.part.tokens[-1].text in _DEGREES), None):
        unfit(degree.part.tokens, "Say what to measure, as in “the mean length of stay”.")
    if r.is_a_group and not cues and (r.horizon or r.limits):
        unfit(r.horizon_tokens or r.limits[0].tokens, "Say what to measure, as in “the percentage readmitted”.")
    if not (cues or r.items or r.groups):
        return None
    for m in r.mentions[:1] if not r.cues else ():
        if m.kind == "measurement" and "baseline" in m.marks and not (m.values or m.line.name or m.of_people):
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
        return say("how many patients")
    if target.marks & {"first", "new"} and target.kind == "condition":
        target.said = ""
        return say("how many patients")
    for m in [m for m in r.mentions if not m.of_people and m.place > target.place and m.line is target.line]:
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
        elif target.kind == "drug" and m.kind == "condition" and m.lead[:1] == ("for",):
            unfit(m.tokens, "The data does not say what a drug was for. Say “within 7 days after” the diagnosis.")
        elif (
            m.negated or is_finite(m) or (target.kind == "visit" and m.kind != "death" and not m.limits)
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
    take_out(r, target, None)
    many = bool(target.said) or any(cue.part.value == "times" for cue in cues)
    target.said = target.said or ("any" if many and target.kind not in ("visit", "death") else "")
    if target.said == "any" and target.form == "many" and any(t.text in ("cases", "events") for t in target.tokens):
        return say("how many cases of", replace(target, said="").records(), target.times())
    return say("how many", target.records(many=many), target.times())


def _is_coded(m: Mention) -> bool:
    """ "How many admissions had both A and B?"."""
    return m.kind == "condition" and m.marks == {"both"} and not (m.negated or m.limited or m.count)


def _asks_which(m: Mention) -> bool:
    return m.led_by("what which") or (not m.heads and "first" in m.marks and m.form == "kinds")


def _counted(r: Request, cues: list[Cue]) -> Mention | None:
    """The records that are counted, where it is not patients."""
    plain = [
        m for m in r.mentions if not (m.count or m.negated or m.line.role or m.line.name or m.marks & _OF_PATIENTS)
    ]
    if times := next((cue for cue in cues if cue.part.value == "times"), None):
        asked = [m for m in predicate(r, times) if m in plain]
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
                or found.form in ("one", "kinds")
                or found.kind == "visit"
                or bare
                or (found.place > cue.place and not found.said and (found.kind != "condition" or r.mentions == [found]))
            ):
                return found
    if not cues and len(nouns := [m for m in plain if is_plural(m) and not m.lead and not m.link]) == 1:
        return nouns[0]  # "asthma patients ED visits by year"
    first = r.items[0] if r.items else None
    if not (cues or r.people) and plain == r.mentions == [first] and plain[0].names_events:
        plain[0].said, plain[0].form = plain[0].kind, "many"
        return plain[0]  # "cardioversions per year"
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
