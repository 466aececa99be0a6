"""Which length of time a request is about: a stay, a course of a drug, or the time until something."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Limit, Mention, Words, say, unfit
from clues_core.cohort.grammar.request.parts.whole import Cue, Request
from clues_core.cohort.grammar.request.plain.roles import follows, is_cohort, loosen
from clues_core.cohort.grammar.tokens import typed


def length_of_time(r: Request, cue: Cue) -> Words:
    loosen(r, cue.place)
    if cue.name == "observation":
        if r.period and cue.part.value == "whole":
            unfit(r.period_tokens, "Observed time cannot be cut to a period.")
        if has("<prior>|baseline|lookback|look back", cue.part.tokens):
            return say("observation time before", _end_of_history(r))
        since = [one for one in r.limits if one.side == "after" and one.anchor and not one.span]
        r.limits = [one for one in r.limits if one not in since]
        return say("observation time" if cue.part.value == "whole" else "follow up", *(one.words() for one in since))
    stays = [m for m in r.mentions if m.about == {"inpatient"} and not m.negated and m.line.role != "exclude"]
    starts = [
        (owner, one) for owner in r.owners for one in owner.limits if one.side in ("after", "on_after") and not one.span
    ]
    ends = [
        m
        for m in follows(r, cue)
        if isinstance(m, Mention)
        and "stay" not in m.marks
        and not has("exposed", m.tokens)
        and (m.led_by("to until till") or (starts and (m.link == "and" or not is_cohort(m))))
    ]
    ends = [
        m
        for m in ends
        if not any(
            one.anchor and one.anchor.heads and one.anchor.about == m.about and "again" not in m.marks
            for _, one in starts
        )
    ]
    own = [m for m in follows(r, cue) if isinstance(m, Mention)][:2] or r.mentions[:2]
    if (
        cue.name == "time"
        and not starts
        and len(own) == 2
        and ("later" in own[1].marks or own[1].lead[:1] == ("to",))
        and not own[0].of_people
    ):
        r.limits.append(Limit("after", anchor=replace(own[0], marks={"first"})))  # "CKD to ESRD"
        starts, ends = [(r, r.limits[-1])], own[1:]
    ill, begun = ([m for m in r.mentions if m.kind == kind and not m.negated] for kind in ("condition", "drug"))
    if cue.name == "time" and not (starts or ends) and len(ill) == len(begun) == 1 and _is_begun(cue, begun[0]):
        r.limits.append(Limit("after", anchor=replace(ill[0], marks={"first"})))
        starts, ends = [(r, r.limits[-1])], begun
    if cue.name == "time" and not starts and (back := _time_back(r, cue)):
        return back
    if cue.name == "time" and (course := _course_after(r, cue, starts)):
        return course
    stayed = any(
        token.text in ("stay", "stayed", "spend") or token.text == "in" for m in stays for token in m.tokens[:1]
    )
    if cue.name == "stay" or stayed or (stays and not ends and not starts):
        for anchor in (anchor for anchor in r.anchors if anchor.about == {"inpatient"}):
            unfit(anchor.tokens, "Name the stays, as in “admissions with pneumonia”.")
        for left in (m for m in r.mentions if m.about == {"discharge"}):
            unfit(left.tokens, "Date the stays by their admission.")
        for later in (m for m in stays if "later" in m.marks and cue.name == "time"):
            unfit(later.tokens, "Say “the time from … to …”.")
        reasons = [
            m for m in follows(r, cue)[:1] if m.lead in (("for",), ("with",)) and m.kind in ("condition", "procedure")
        ]
        for reason in (m for m in r.mentions if m in reasons and not (stays or m.of_people or m.limited or m.marks)):
            head = replace(reason.heads[0], kind="visit", value="inpatient")  # "length of stay for hip fracture"
            reason.reason, reason.heads, reason.links = Mention(heads=reason.heads, links=reason.links), [head], []
            reason.said, stays = "", [reason]
        stay = stays[0] if stays else None
        for other in stays:
            r.items.remove(other)
            stay = other if other.reason or other.limited else stay
        if sum(bool(other.reason or other.limited) for other in stays) > 1:
            unfit(stays[-1].tokens)
        return say("length of stay", stay and say("for", stay.records(), ".", stay.times()))
    if cue.name == "time" and ends:
        end = ends[0]
        if end.negated or end.count or end.lead == ("on",):  # time on a drug is no time to it
            unfit(end.tokens)
        if "or" in [item.link for item in r.items[r.items.index(end) :][:2]]:
            unfit(end.tokens, "Ask for the time to one of them, or “what percentage had either within …?”.")
        if "readmitted" in end.marks and not starts:
            unfit(end.tokens, "Say from when, as in “from discharge”.")
        r.items[:] = [
            m
            for m in r.items
            if m is not end and not (isinstance(m, Mention) and m.about == end.about and m.place > end.place)
        ]
        if {"stop", "new", "users"} <= end.marks:  # "time to discontinuation for etanercept new users"
            r.items.append(end.as_cohort(marks={"new", "users"}, limits=[], period=None))
        start = None
        for owner, one in starts[:1]:
            owner.limits.remove(one)
            start = one.anchor
        if start and not (start.heads or start.said) and "again" in end.marks:  # "between the first and second stroke"
            start.heads, start.links = end.heads, end.links
        for owner in (end, r):  # "among those treated after diagnosis" says it again
            owner.limits = [
                one
                for one in owner.limits
                if one.side not in ("after", "on_after") or one.span or (one.anchor and one.anchor.heads)
            ]
        what = (
            say("discontinuation", end.heads and say("of", end.terms("or")))
            if "stop" in end.marks
            else (say("starting", end.terms("or")) if "start" in end.marks else end.records(skip="later"))
        )
        return say("time", start and say("from", start.as_anchor()), "until", what, ".", end.times())
    used = [m for m in r.mentions if m.kind in ("drug", "condition") and not m.negated and not m.line.role]
    drugs = [m for m in used if m.kind == "drug"] or [m for m in used if not m.of_people]
    loose = any(m.link == "and" or m.lead[:1] == ("to",) for m in r.mentions if m not in drugs and not m.of_people)
    # "After how long do they get the first?"
    given = any("first" in m.marks and m.led_by("receive get") for m in drugs)
    given = given or any(m.marks == {"start"} and any(one.side == "before" for one in r.limits) for m in drugs)
    of_another = any(
        m.lead == ("of",) and m not in drugs and not m.of_people for m in own[:1]
    )  # "duration of psoriasis"
    if len({frozenset(m.about) for m in drugs if m.heads}) != 1 or starts or loose or given or of_another:
        unfit(cue.part.tokens, "Say from what to what, or of which drug.")
    r.items[:] = [
        item
        for item in r.items
        if item not in drugs and not (isinstance(item, Mention) and not item.heads and "stay" in item.marks)
    ]
    drug = next(m for m in drugs if m.heads)
    if any(one.side == "at" for one in drug.limits):
        unfit(cue.part.tokens, "Say “the time from their first … to …”.")
    if cue.name == "adherence":
        over = [one for one in r.limits if one.side == "after" and one.span and not one.span.open]
        over = [one for one in over if not one.anchor or one.anchor.about in (drug.about, set())]
        r.limits = [one for one in r.limits if one not in over[:1]]
        if "new" in drug.marks:
            r.items.append(drug.as_cohort())
        first = [f"in the first {one.span.days} days" for one in over[:1] if one.span]
        return say("adherence to", drug.terms("or"), replace(drug, washout=None).times(), *first)
    stop = [one for one in drug.limits if one.side == "before" and one.anchor and one.anchor.marks == {"stop"}]
    new = any({"new", "users"} <= m.marks for m in drugs)
    if drug.kind == "drug" and (
        stop or new or "first" in drug.marks or "gap" in " ".join(r.blocks) + typed(r.settings)
    ):
        drug.limits = [one for one in drug.limits if one not in stop]
        r.notes.append("The length of the first episode is taken as the time until the drug is stopped.")
        r.items.append(replace(drug, marks={"new", "users"} if new else {"start"}, said="", form="", lead=(), link=""))
        return say("time to discontinuation of", drug.terms("or"))
    if "first" in drug.marks:
        unfit(drug.tokens, "The planner gives the length of every episode, not of the first alone.")
    episode = "each continuous episode of" * ("continuous" in drug.marks)
    episode = episode or "all use per patient of" * bool(r.cue("each") and drug.kind == "drug")
    drug.said = (
        "drug" if drug.form in ("one", "many") and has("~prescription|scripts|fills|dispensings", drug.tokens) else ""
    )
    return say("duration of", episode, drug.records(skip="first"), drug.times())


def _end_of_history(r: Request) -> Words:
    ends = ((o, one) for o in r.owners for one in o.limits if one.side in ("at", "before") and not one.span)
    owner, limit = next(ends, (r, None))
    if limit:
        owner.limits.remove(limit)
    return limit.anchor.as_anchor() if limit and limit.anchor else say("the index date")


def _time_back(r: Request, cue: Cue) -> Words | None:
    """ "How long before a stroke was AF diagnosed?" is the time from the AF to the stroke."""
    earlier = [m for m in follows(r, cue) if isinstance(m, Mention) and not (is_cohort(m) or m.negated or m.limited)]
    begun = all((m.kind == "condition" or m.marks & {"start", "first"}) and "last" not in m.marks for m in earlier)
    for limit in r.limits if len(earlier) == len(r.limits) == 1 else ():
        if limit.side == "before" and limit.anchor and not limit.span and limit.anchor.place == cue.place + 2:
            if not begun:
                unfit(earlier[0].tokens, "Say “the time from their first … to …”.")
            named = [m for m in r.mentions if m.kind == limit.anchor.kind and m not in earlier]
            end = limit.anchor if limit.anchor.heads else named[0] if len(named) == 1 else unfit(limit.tokens)
            r.limits.clear()
            r.items.remove(earlier[0])
            start, end = (Mention(heads=m.heads, links=m.links, marks={"first"}) for m in (earlier[0], end))
            return say("time from", start.as_anchor(), "until", end.as_anchor())
    return None


def _is_begun(cue: Cue, drug: Mention) -> bool:
    """ "After how many days do they start it?" asks for no time on it."""
    return "start" in drug.marks and has("after|within|soon|quickly|fast", cue.part.tokens)


def _course_after(r: Request, cue: Cue, starts: list[tuple[Request | Mention, Limit]]) -> Words | None:
    """The time on a drug "after PCI" is that of its first course from then on."""
    drugs = [m for m in r.mentions if m.kind == "drug" and m.is_required]
    if len(drugs) != 1 or len(starts) != 1:
        return None
    (drug,), ((owner, start),) = drugs, starts
    lasts = "stay" in drug.marks or drug.lead[:1] == ("on",) or cue.part.tokens[0].text in ("duration", "length")
    lasts = lasts and not drug.led_by("to until till")
    if not (lasts and start.anchor and start.anchor.heads and start.anchor.kind in ("condition", "procedure")):
        return None
    owner.limits.remove(start)
    r.restated.add("mark.continuous")
    drug.limits.append(Limit("on_after", anchor=replace(start.anchor, marks={"first"})))
    drug.marks, drug.said, drug.form, drug.lead = set(), "", "", ()
    return say("time to discontinuation of", drug.terms("or"))
