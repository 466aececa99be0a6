"""What holds at one moment: on a date, at the index, or beside a drug."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Fact, Limit, Mention, dates, say, unfit
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain.roles import is_cohort


def one_window(r: Request) -> None:
    """In "at diagnosis, taking the last value in the year before", the year ends at the diagnosis."""
    for m in r.mentions:
        spans = [one for one in m.limits if one.span and not (one.anchor and one.anchor.heads)]
        owner = m if len(m.limits) == 2 else r if m.kind == "measurement" else None
        moments = [one for one in (owner.limits if owner else ()) if one.side == "at" and one.anchor]
        if owner and len(spans) == len(moments) == 1 and spans[0].side in ("before", "on_before"):
            if moments[0].anchor and moments[0].anchor.values:  # "when their eGFR was under 30 in the year before"
                unfit(spans[0].tokens, "Say which comes first, as in “within 90 days after an eGFR under 30”.")
            spans[0].anchor = moments[0].anchor
            owner.limits.remove(moments[0])


def at_that_time(r: Request) -> None:
    """ "At their first stroke, what share had AF?" is asked of those with a stroke."""
    for limit in [one for one in r.limits if one.side in ("at", "same") and one.anchor and one.anchor.heads]:
        anchor, loose = limit.anchor, [m for m in r.mentions if not (m.limited or is_cohort(m) or m.line.role)]
        if limit.side == "same" and not any(m.is_state for m in loose):
            continue
        if not (anchor and len(loose) == 1 and r.cue("percent count") and loose[0].kind in ("condition", "drug")):
            continue
        (m,) = loose
        side = "before" if m.marks & {"prior", "history"} else "on_before" if "ever" in m.marks else "at"
        m.limits, m.marks = [replace(limit, side=side)], m.marks - {"prior", "history", "ever", "known"}
        r.limits.remove(limit)
        r.items.insert(0, anchor.as_cohort(marks=set(anchor.marks)))
    for m in (
        m
        for m in r.mentions[:1]
        if [(one.side, bool(one.anchor and one.anchor.heads)) for one in m.limits] == [("at", True)]
    ):
        if (cue := r.cue("prevalence")) and not r.is_a_group:  # that "at diagnosis" is a share on that day
            cue.part, m.lead = replace(cue.part, kind="percent", value="percent"), ("have",)


def current_users(r: Request) -> None:
    """A rate among "current users" is that on treatment."""
    dated = r.period or r.limits or any(m.limited for m in r.mentions)
    for m in (m for m in r.mentions if m.kind == "drug" and not m.negated):
        on = m.lead == ("on",) and not (m.marks or m.line.name or "and" in m.links or r.horizon)
        on = on and not has("time at risk|as assigned|with [death] censoring", r.settings)
        current = m.marks == {"now", "users"} or (on and (r.is_a_group or not m.of_people))
        if current and r.cue("incidence rate") and not (dated or r.has_lacking):
            m.marks = {"users"}
            r.blocks += ["on treatment"] * ("on treatment" not in r.blocks and not has("on treatment", r.settings))


def beside_a_drug(r: Request) -> None:
    """What is not taken "concurrently" is judged when the drug is: on its date, or in the time that is stated."""
    drugs = [m for m in r.mentions if m.kind == "drug" and not m.negated]
    for m in (m for m in r.mentions if m.negated and "together" in m.marks and drugs):
        m.limits = [one for one in m.limits if one.side != "at" or (one.anchor and one.anchor.heads)]  # "at the time"
        if r.period and r.period.start == r.period.end and not (drugs[0].period or r.cue("percent")):
            drugs[0].period, r.period = r.period, None
        if m.period or m.limits or drugs[0].period:
            m.marks = m.marks - {"together"}
            m.period = m.period or (None if m.limits else drugs[0].period)
            m.marks |= {"ongoing"} if not any(one.span for one in m.limits) else set()
        else:
            m.marks, m.limits = m.marks - {"together"}, [Limit("with", anchor=_own_use(drugs[0]))]


def _own_use(drug: Mention) -> Mention:
    starts = drug.marks & {"start", "new", "first"}
    return Mention(heads=drug.heads, links=drug.links, marks={"first"} if starts else set(), lead=("any",))


def ongoing(r: Request) -> None:
    """To be on a drug on some day is a state, where a prescription on that day is a record."""
    if any(one.side == "during" and one.anchor and "ongoing" in one.anchor.marks for o in r.owners for one in o.limits):
        r.restated.add("mark.ongoing")
    for m in r.mentions:
        if (
            m.is_state
            and not (m.period or m.limits or m.last)
            and r.period
            and r.period.start == r.period.end
            and not r.cue("point prevalence")
        ):
            m.marks.add("ongoing")
        day = m.period or (r.period if "now" in m.marks else None)
        if (
            m.kind == "drug"
            and (m.is_state or "now" in m.marks or has("exposed", m.tokens))
            and day
            and day.start == day.end
        ):
            m.marks.add("ongoing")
        for limit in (one for one in m.limits if one.side == "same" and (m.is_state or "ongoing" in m.marks)):
            limit.side, limit.anchor = "at", limit.anchor or Mention(marks={"baseline"})
            m.marks -= {"prior", "ongoing"}
        inside = m.kind == "visit" and (m.heads[0].kind, m.heads[0].value) == ("setting", "inpatient")
        if inside and m.period and m.period.start == m.period.end:  # "were in hospital on 1 March"
            m.marks.add("ongoing")
        if "ongoing" not in m.marks:
            continue
        day = m.period or r.period
        if not day or day.start != day.end:
            unfit(m.tokens, "Say on which day.")
        if not m.period:
            r.period, enrolled = None, any(item.kind == "enrolled" for item in r.items)
            observed = Fact(about="enrolled", options=[say("observed")], period=day, of_people=True)
            r.items[:0] = [observed] * bool(r.cue("percent") and not enrolled)
        m.last, m.period, m.marks = say(m.last, "ongoing", dates(day)), None, m.marks - {"ongoing", "now"}


def starting_strength(r: Request) -> None:
    """Those who "start on 80 mg" have that strength on the day of their start, whatever they take later."""
    for m in (m for m in r.mentions if m.resumes and m.after_term and not m.negated):
        at_start = "start" in m.marks or any(one.side == "at" for one in m.limits)
        if at_start and m.resumes and m.resumes.marks & {"start", "new", "first"}:
            m.marks, m.limits, m.lead = set(), [Limit("same", anchor=Mention(marks={"baseline"}))], ("had",)


def before_the_start(r: Request) -> None:
    """Prior observation comes before the one start that the request names."""
    for anchor in [f.anchor for f in r.items if isinstance(f, Fact) and f.about.startswith("observed") and f.anchor]:
        if anchor.heads and all(m.about != anchor.about for m in r.mentions) and r.cue("percent count"):
            r.items.insert(0, anchor.as_cohort(marks=set()))
    starts = [a for a in r.anchors if a.heads and a.marks & {"start", "first", "new"}]
    for fact in (f for f in r.items if isinstance(f, Fact) and f.about == "observed before" and not f.anchor):
        if len(starts) == 1 and all(m.kind == "measurement" or m.negated for m in r.mentions):
            fact.anchor = starts[0]


def still_on(r: Request) -> None:
    """ "A year after starting it, what share are still taking it?"."""
    stays = [m for m in r.mentions if "stay" in m.marks and not m.limited]
    times = [one for one in r.limits if one.span and not one.span.open and one.side == "after" and one.anchor]
    if len(stays) == len(times) == 1 and times[0].span and times[0].anchor and "start" in times[0].anchor.marks:
        r.limits.remove(times[0])
        stays[0].last = say(f"at {times[0].span.days} days")
        if times[0].anchor.heads and all(m.about != times[0].anchor.about for m in r.mentions):
            r.items.insert(0, times[0].anchor.as_cohort())
