"""Requests for the most common records."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Fact, Limit, Mention, Words, dates, say, unfit
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain.doses import is_the_start
from clues_core.cohort.grammar.request.plain.roles import is_plural, take_out
from clues_core.cohort.grammar.request.plain.visits import ages_of


def ranking(r: Request) -> Words | None:
    if not (cue := r.cue("top")):
        return None
    whole = [m for m in r.mentions if not m.heads and m.said]
    whole.sort(key=lambda m: m.form in ("verb", "taking"))
    classes = [m for m in r.mentions if m.kind == "drug" and len(m.heads) == 1]
    classes = [m for m in classes if not m.of_people or (m.place == cue.place + 1 and "first" in m.marks)]
    if (
        not (targets := whole if whole and (whole[0].form not in ("verb", "taking") or not classes) else classes)
        or targets[0].negated
        or targets[0].count
    ):
        unfit(cue.part.tokens, "Say what to rank: conditions, drugs or procedures.")
    target = take_out(r, targets[0], cue)
    _among_those_listed(r, target)
    if target.form == "many" and any(
        token.text in ("drugs", "medications", "medicines", "conditions") for token in target.tokens
    ):
        unfit(target.tokens[-1:], "A ranking is by the number of patients.")
    for m in (m for m in r.mentions if m.line.role == "exclude" and m.kind == target.kind):
        if not (m.of_people or m.line.name):
            unfit(m.tokens, "Patients can be left out of a ranking, but not terms.")
    r.items[:] = [item for item in r.items if not isinstance(item, Mention) or item.heads or item.said != target.said]
    single = not any(t.text.endswith("s") for t in target.tokens) and target.form != "verb" and not target.heads
    limit, what = (
        r.top or (1 if single and cue.part.tokens[0].text != "top" else 10),
        target.terms() or replace(target, form="kinds", marks=set()).records(),
    )
    if target.marks == {"start"} and target.kind == "drug":
        return say(
            f"the top {limit} ingredients of starts allowing a gap of 30 days among prescriptions",
            target.heads and say("of", what),
            target.times(),
        )
    visits = [m for m in r.mentions if m.kind == "visit" and not m.negated and not m.line.role and not m.count]
    of_visits = any(
        (is_plural(m) and not m.of_people) or m.tokens[0].text in ("inpatients", "outpatients") for m in visits
    )
    if target.tokens[0].text in ("reason", "reasons") or (of_visits and not target.limits and not r.limits):
        visit = visits[0] if len(visits) == 1 else unfit(target.tokens)
        r.items.remove(visit)
        target.limits, target.period = [Limit("during", anchor=replace(visit, lead=("any",)))], visit.period
        for age in [f for f in r.items if isinstance(f, Fact) and f.kind == "age" and f.is_plain]:
            target.last += say(f"at age {ages_of(age)}")
            r.items.remove(age)
    if "first" in target.marks or "start" in target.marks or target.after_term:
        start = next((one.anchor for one in (*target.limits, *r.limits) if one.side == "after" and not one.span), None)
        if start and start.kind == "drug":
            unfit(start.tokens, "Name the class, as in “the second-line diabetes drug after metformin”.")
        if len(target.limits) + len(r.limits) > bool(start) or target.kind not in ("drug", "treatment"):
            unfit(target.tokens)
        r.limits.clear()
        target.after_term = []
        return say(
            f"what top {r.top or 10} first",
            say("(", target.terms(), ")") if target.links else target.terms() or "drugs",
            "after",
            start.as_anchor() if start else "diagnosis",
            dates(target.period),
        )
    if target.marks - {"other", "ever"}:
        unfit(target.tokens)
    for m in (m for m in r.mentions if m.place > target.place and not m.negated and len(r.mentions) == 1):
        target.limits += [one for one in m.limits if not one.anchor]  # "... in patients with AKI, 30 days before"
        m.limits = [one for one in m.limits if one.anchor]
    for one in (*target.limits, *r.limits):
        one.of_a_state = False
    what = say("ingredients") if has("ingredients", target.tokens) and not target.heads else what
    other = "other" * (target.form == "others" or "other" in target.marks)
    place = target.setting and f"in an {target.setting} visit"
    return say(f"the top {limit} most common", other, what, place, target.times())


def _among_those_listed(r: Request, target: Mention) -> None:
    """The drugs after "which comes first:" are what is ranked, and no criterion."""
    for m in r.mentions[-1:]:
        listed = m.links and m.link == "comma" and not (m.lead or m.negated or m.limited or m.marks or m.line.name)
        if listed and m.kind == target.kind == "drug" and not m.line.role and m.place > target.place:
            r.restated |= target.about
            target.heads, target.links = m.heads, ["or"] * len(m.links)
            r.items.remove(m)


def strengths(r: Request) -> Words | None:
    if not (cue := r.cue("strength")):
        return None
    drugs = [m for m in r.mentions if m.kind == "drug" and not m.negated]
    drugs = [m for m in drugs if not m.of_people] or [m for m in drugs if "first" in m.marks and m.form == "one"]
    if len(drugs) != 1 or len(drugs[0].heads) != 1 or drugs[0].count or drugs[0].marks - {"start", "first"}:
        unfit(cue.part.tokens, "Say of which one drug.")
    drug = take_out(r, drugs[0], cue)
    for owner in (r, drug):
        starts = [one for one in owner.limits if is_the_start(one, drug)]
        owner.limits = [one for one in owner.limits if one not in starts]
        drug.marks |= {"first"} if starts else set()
    return say("the most common", "starting" * bool(drug.marks), "strength of", drug.terms(), ".", drug.times())
