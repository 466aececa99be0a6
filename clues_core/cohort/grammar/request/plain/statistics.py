"""Requests for a statistic: of an age, a lab value, a length of time or a number of records."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.calendar import year_of
from clues_core.cohort.grammar.request.parts.items import Limit, Mention, Words, say, unfit
from clues_core.cohort.grammar.request.parts.whole import Cue, Request
from clues_core.cohort.grammar.request.plain.doses import dose
from clues_core.cohort.grammar.request.plain.lengths import length_of_time
from clues_core.cohort.grammar.request.plain.roles import beside, follows, is_plural, take_out


def statistic(r: Request) -> Words | None:
    cue = r.cue("stat") or r.cue("age stay time each adherence dose starting_dose")
    cue = cue or next((one for one in r.cues if one.name == "observation" and "total" in one.lead), None)
    lab = next((m for m in r.mentions if m.kind == "measurement" and m.heads and not (m.values or m.negated)), None)
    compared = lab and (not lab.of_people or any(one.place + 1 == lab.place for one in r.cues))
    if compared and r.is_a_group and all(one.name in ("compare", "how") for one in r.cues):
        cue = r.cue("compare")  # "how does HbA1c compare between them?"
    if not cue and not (lab and (cue := r.cue("spread")) and not r.groups):
        return None
    if not r.cue("stat") and any(one.part.value == "many" and one.place + 1 in r.people for one in r.cues):
        unfit(cue.part.tokens, "The question asks how many patients. Ask for one measure at a time.")
    if cue.lead[-1:] == ("by",) and not r.cue("stat"):
        unfit(cue.part.tokens, "An answer cannot be broken down by that. Ask for its quartiles.")
    names = [
        c.part.value if c.part.value != "other" else " ".join(t.text for t in c.part.tokens)
        for c in r.cues
        if c.name == "stat"
    ]
    stats = [c for c in r.cues if c.name == "stat"]
    if (
        len(stats) == 2
        and not r.cue("dose starting_dose")
        and (not stats[1].link or stats[1].lead == ("on",) or _are_apart(r, stats))
        and sum(has("<stat.min>|<stat.max>", c.part.tokens) for c in stats) == 1
    ):
        unfit(stats[1].part.tokens, "A statistic is taken over all values, or over each patient's first or last.")
    spread = cue.name == "spread" or (cue.name == "each" and r.cue("spread") and not r.groups)
    head = say("the", " and ".join(dict.fromkeys(names)) or ("quartiles" if spread else "mean"))
    quantities = {c.name for c in r.cues} & {"age", "stay", "time", "adherence", "observation"}
    if len(quantities - {"time"}) > 1:
        unfit(r.cues[-1].part.tokens, "Ask for one measure at a time.")
    if daily := r.cue("dose starting_dose"):
        if quantities or not r.cue("stat spread compare") or r.cue("count rate"):
            unfit(daily.part.tokens, "Ask for its mean or median, or limit it, as in “more than 20 mg a day”.")
        return say(head if r.cue("stat") or not r.cue("spread") else "the quartiles", dose(r, daily))
    if unit := r.cue("dose_unit"):
        unfit(unit.part.tokens, "Only a daily dose is given in another unit.")
    if age := r.cue("age"):
        died = [m for m in follows(r, age) if isinstance(m, Mention) and m.kind == "death" and not m.negated]
        moments = [one for one in r.limits if one.side == "at" and one.anchor]
        if moments and not age.anchor:
            age.anchor = moments[0].anchor
            r.limits.remove(moments[0])
        if died and not age.anchor and age.part.value == "asked":  # "at what age do they die?"
            age.anchor = replace(died[0], limits=[], period=None, lead=("their",))
        visits = [m for m in r.mentions if m.kind == "visit" and is_plural(m) and not (m.of_people or r.people)]
        if len(visits) == 1 and age.anchor and age.anchor.about == visits[0].about and not age.anchor.marks:
            return say(head, "age at any (", visits[0].records(), visits[0].times(), ")")
        if "time" in quantities or (lab and not lab.of_people):
            unfit(age.part.tokens, "Ask for one measure at a time.")
        if r.period and r.period == year_of(r.period) and r.period.end and not (r.mentions or age.anchor):
            year, r.period = r.period.end.year, None
            return say(head, f"age in the calendar year {year}")
        return say(
            head,
            "age",
            (
                age.anchor
                and (age.anchor.heads or age.anchor.said or age.anchor.marks)
                and say("at", age.anchor.as_anchor())
            )
            or None,
        )
    if quantities:
        stays = r.cue("stay") or any(m.about == {"inpatient"} for m in r.mentions)
        if stays and not names and (each := r.cue("each")):
            unfit(each.part.tokens, "The planner gives the length of each stay, or the total of all.")
        length = length_of_time(r, r.cue("stay adherence observation") or r.cue("time") or cue)
        head = say("the total") if not names and "total" in (r.cue("observation stay") or cue).lead else head
        return say("the median" if not names and has("time (to|until) discontinuation", length) else head, length)
    stay = next((m for m in follows(r, cue)[:1] if isinstance(m, Mention) and m.about == {"inpatient"}), None)
    if stay and any(token.text == "stay" for token in stay.tokens) and not r.cue("each count"):
        return say(head, length_of_time(r, replace(cue, part=replace(cue.part, kind="measure", value="stay"))))
    if lab and any(one.part.value == "times" for one in r.cues):
        lab.said, lab.form = "measurement", "many"
    counted = next((m for m in r.mentions if is_plural(m) and not m.count and not m.negated), None)
    if not counted and (count := r.cue("count")) and (m := beside(r, count)) and m.names_events:
        counted, m.said, m.form = m, m.kind, "many"  # "how many exacerbations, on average?"
    if counted and has("shortest|longest", cue.part.tokens):
        unfit(cue.part.tokens, "Say “the longest duration of …”.")
    for visit in (m for m in r.mentions if counted and m.kind == "visit" and m.lead == ("per",)):
        unfit(visit.tokens, "Records are counted per patient, not per visit.")
    if counted and (r.cue("each count") or not lab):
        users = counted.of_people or "users" in counted.marks or any(has("user", c.part.tokens) for c in r.cues)
        words = take_out(r, counted, cue).records(many=True)
        if users and counted.kind in ("drug", "procedure") and counted.heads:  # out of those who have one
            r.items.append(counted.as_cohort(form="", marks=set(), period=counted.period or r.period))
        yearly = [group for group in r.groups if group.by == "year" and (r.cue("each") or group.is_a_unit)]
        r.groups[:] = [group for group in r.groups if group not in yearly]
        return (
            say("the mean annual number of", words, ".", counted.times())
            if yearly
            else say(head, "number of", words, counted.times(), "per patient")
        )
    if lab is None:
        unfit(cue.part.tokens, "Say what it is of: an age, a lab value, a length of time or a number of records.")
    if (each := r.cue("each")) and not lab.marks & {"first", "last"}:
        unfit(each.part.tokens, "Say which of a patient's values, as in “the last”.")
    for drug in (m for m in r.mentions if m.place == lab.end and m.is_taken_then and not m.limited):
        start = Limit("after", anchor=Mention(marks={"baseline"}))  # groups must share their measure
        taken = Limit("during", anchor=Mention(heads=drug.heads, links=drug.links, lead=("any",)))
        lab.limits.append(start if r.is_a_group else taken)
    take_out(r, lab, cue)
    if "first" in lab.marks and (lab.limited or r.limits or r.period):
        unfit(lab.tokens, "The planner can take the first value ever, but not the first from a date on.")
    lab.said = ""
    return say(head, lab.records(), lab.times())


def _are_apart(r: Request, stats: list[Cue]) -> bool:
    """In "the lowest eGFR of each patient, median", the second is taken over the first."""
    between = any(stats[0].place < item.place < stats[1].place for item in r.items)
    return (between and stats[1].link == "comma") or any(m.lead == ("per",) for m in r.mentions)
