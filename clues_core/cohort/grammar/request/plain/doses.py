"""Requests for a statistic of a drug's daily dose."""

from dataclasses import replace
from itertools import pairwise

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Limit, Mention, Words, say, unfit
from clues_core.cohort.grammar.request.parts.whole import Cue, Request


def dose(r: Request, cue: Cue) -> Words:
    drugs = [m for m in r.mentions if m.kind == "drug" and m.is_required]
    own = [m for m in drugs if not m.of_people] or drugs
    if len({frozenset(m.about) for m in own}) != 1 or len(own[0].heads) > 1:
        unfit(cue.part.tokens, "Say of which one drug.")
    drug = own[0]
    nested = any(b.place == a.place + 1 for a, b in pairwise(c for c in r.cues if c.name == "stat"))  # "mean maximum"
    moment = any(one.span and not has("within|first", one.tokens) for one in (*drug.limits, *r.limits))  # "a year on"
    if drug.count or drug.marks - {"first", "start", "new", "users", "ever"} or r.cue("each") or nested or moment:
        unfit(drug.tokens, "The planner gives the daily dose of every prescription, or of each patient's first.")
    starting = cue.name == "starting_dose" or "first" in drug.marks
    starting = starting or ("start" in drug.added and drug.form != "many")  # not "prescriptions started in 2022"
    for owner in r.owners:
        kept = [limit for limit in owner.limits if not is_the_start(limit, drug)]
        starting, owner.limits = starting or kept != owner.limits, kept
    starters = [m for m in drugs if m.about == drug.about and m.marks & {"new", "start"} and m.of_people]
    unit = say(". in micrograms" * any(one.part.value == "micrograms" for one in r.cues))
    if not starting and (drug in starters or (drug.marks & {"new", "start"} and drug.form != "many")):
        unfit(drug.tokens, "Say “the starting daily dose”, or name the drug again for all its prescriptions.")
    if starting and drug.after_term:
        unfit(drug.tokens, "A starting dose is that of the drug's first prescription, whatever its strength.")
    if drug not in starters:
        r.items.remove(drug)
    if starting and starters:  # a new user's start need not be the first record ever
        at_start = "on the same day as the index date"
        return say(
            "daily dose of each prescription of", drug.terms(), at_start, drug not in starters and drug.times(), unit
        )
    each = replace(drug, marks={"first"} if starting else set(), said="drug", form="one")
    return say("daily dose of each", each.records(), drug.times(), unit)


def is_the_start(limit: Limit, drug: Mention) -> bool:
    """ "At initiation", "at the first prescription"."""
    at = limit.anchor
    if not at or limit.side != "at" or not at.marks & {"first", "start"}:
        return False
    return at.about == drug.about if at.heads else at.said in ("drug", "treatment", "")
