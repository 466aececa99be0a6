"""Requests for records, or for a drug's users, per so many people."""

from dataclasses import replace

from clues_core.cohort.grammar.request.parts.items import Fact, Mention, Words, say
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain.roles import is_finite, is_plural, take_out
from clues_core.records.definition import CALENDAR


def per_people(r: Request) -> Words | None:
    scale = next((block for block in r.blocks if block.startswith("per") and "person" not in block), None)
    before = [m for m in r.mentions if m.place < r.scaled_at]
    target = next((m for m in before if not m.led_by("among amongst") and (m.link == "comma" or not m.of_people)), None)
    target = target or next(iter(before), None)
    if not (scale and target) or r.cue("percent prevalence point incidence cumulative risk stat"):
        return None
    series = {group.by for group in r.groups} & set(CALENDAR)
    # By year, or in one period, those who are prescribed a drug are an ordinary share.
    given = target.form == "verb" and (r.cue("observed") or series - {"year"})
    users = bool(target.kind == "drug" and target.heads and ("users" in target.marks or given))
    if target.names_events and target.kind == "condition" and not target.said:  # "strokes per 1,000 patients"
        target.said, target.form = "condition", "many"
    cases = target.kind == "condition" and target.said != "condition"  # which could be patients or their records
    each = is_plural(target) or (target.kind == "visit" and bool(series - {"year"}))  # "the monthly admission rate"
    records = each and not cases and (not target.of_people or target.link == "comma")
    plain = not (target.negated or target.count or target.limits or target.marks - {"users"} or r.limits)
    observed = [f for f in r.items if isinstance(f, Fact) and f.about == "enrolled" and f.period and not f.negated]
    undated = r.cue("rate") and not (series or observed or r.period or any(m.period for m in r.mentions))
    if not ((users or records) and plain and _all_of_the_people(r, target)) or undated:
        return None
    for fact in observed[:1] if not (r.period or target.period) else ():  # "per 1,000 people observed in 2020"
        r.period = fact.period
        r.items[:] = [item for item in r.items if item is not fact or fact.options != [say("observed")]]
    take_out(r, target, None)
    r.blocks.remove(scale)
    own = replace(target, marks=set(), said="drug", form="one").records() if users else target.records(many=True)
    return say("the number of", "patients with a" * users, own, target.times(), scale, "patients under observation")


def _all_of_the_people(r: Request, target: Mention) -> bool:
    """Whatever else is said will limit the denominator too, which "female users per 1,000 people" does not mean."""
    opened = False
    for item in (item for item in r.items if item is not target and not item.line.role):
        opened = opened or bool({"among", "amongst", "in", "for"} & set(item.lead))
        if is_finite(item) or not (item.of_people if item.place >= r.scaled_at else opened):
            return False
    return not target.led_by("among amongst")
