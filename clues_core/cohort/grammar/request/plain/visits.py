"""Requests whose rows are visits or other records, not patients."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import PEOPLE, Fact, Item, Limit, Mention, Words, say, unfit
from clues_core.cohort.grammar.request.parts.persons import STAGES
from clues_core.cohort.grammar.request.parts.scanning import Amount
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain.roles import is_plural

_CARRIED = ("condition", "procedure", "drug")
_AT_A_VISIT = ("age", "sex", "race")


def is_of_it(limit: Limit) -> bool:
    return not limit.anchor or (limit.anchor.kind == "visit" and not limit.anchor.led_by("a an any"))


def is_in_it(m: Mention) -> bool:
    """Whether the records are said to be made in the visit that was named."""
    inside = m.led_by("include included including carry carried involved") or bool(m.limits) or m.link == "and"
    plain = not (m.negated or m.marks - {"both"} or m.count or m.period or m.values) and m.kind in _CARRIED
    return inside and plain and all(_is_inside(one) and is_of_it(one) for one in m.limits)


def _is_inside(limit: Limit) -> bool:
    by_its_end = limit.side in ("before", "on_before") and _is_its_end(limit) and not limit.span
    return limit.side in ("during", "at") or by_its_end


def _is_its_end(limit: Limit) -> bool:
    return limit.anchor is not None and limit.anchor.about == {"discharge"}


def ages_of(age: Fact) -> Amount:
    return age.amount or STAGES.get(age.options[0][0].text) or unfit(age.tokens, "Give the ages.")


def is_at_it(age: Fact) -> bool:
    then = age.anchor and age.anchor.kind == "visit" and not (age.anchor.marks or age.anchor.reason)
    return (replace(age, anchor=None) if then else age).is_plain


def _are_traits(asked: list[Item]) -> bool:
    return all(isinstance(item, Fact) and item.is_plain and item.kind in _AT_A_VISIT for item in asked)


def is_taken_each(m: Mention, asked: list[Item]) -> bool:
    """Episodes, procedures and prescriptions can be rows, as visits are. A chronic illness has many records."""
    events = has("episodes", m.tokens) or m.names_events
    each = events if m.kind == "condition" else m.kind in ("drug", "procedure") and is_plural(m)
    timed = any(one.span or one.side == "same" for item in asked if isinstance(item, Mention) for one in item.limits)
    whose = [item.kind == "condition" and item.lead[-3:] == ("in", PEOPLE, "with") for item in asked] == [True]
    return bool(each and (timed or whose or _are_traits(asked)) and m.heads) and not (
        m.of_people or m.marks or m.count or m.negated
    )


def where_made(m: Mention) -> Mention | None:
    """The visit in "what share of colonoscopies were done during an outpatient visit?", which it takes from them."""
    if (
        m.kind not in ("procedure", "condition", "drug")
        or not (is_plural(m) or m.names_events)
        or m.lead[:1] != ("of",)
    ):
        return None
    if m.of_people or m.marks or m.count or m.negated or not m.heads:
        return None
    during = [one.anchor for one in m.limits if one.side == "during" and one.is_asked and one.anchor]
    if len(m.limits) == len(during) == 1 and during[0].kind == "visit" and not (m.setting or during[0].marks):
        m.limits = []
        return replace(during[0], lead=("had",))
    return None


def per_records(r: Request) -> Words | None:
    """ "Per 100 admissions" is out of them, and not of patients or of their time."""
    whole = next((m for m in r.mentions if m.place == r.scaled_at and not (m.lead or m.of_people)), None)
    if whole is None or not (is_plural(whole) or whole.names_events):
        return None
    asked: list[Item] = [m for m in r.mentions if m.place < whole.place and not m.of_people]
    in_it = whole.kind == "visit" and not any(
        isinstance(m, Mention) and (m.kind == "visit" or is_plural(m)) for m in asked
    )
    if len(asked) != 1 or not (in_it or is_taken_each(whole, asked)):
        unfit(whole.tokens, "Say when, as in “What percentage of … were followed by … within 30 days?”.")
    return share_of_visits(r, whole, asked)


def share_of_visits(r: Request, visit: Mention, asked: list[Item]) -> Words:
    """What is asked is tested on each visit: in it, unless a window says otherwise."""
    r.items[:] = [item for item in r.items if item not in asked]
    r.notes += ["Each record counts once, even if it repeats the one before."] * (visit.kind == "condition")
    (m, *more), others = asked, [other for other in r.mentions if other is not visit]
    if not others and _are_traits(asked):
        visit.period, r.period = visit.period or r.period, None
        each = say("at any (", visit.records(), visit.times(), ")")
        for stage in (
            item for item in asked if isinstance(item, Fact) and item.about == "stage" and visit.kind != "visit"
        ):
            stage.options = [say(f"aged {ages_of(stage)}")]
        said = [say("and" * bool(n), item.clause(), each * (item.kind == "age")) for n, item in enumerate(asked)]
        return say("the percentage of entries at which they", *said)
    others = [other for other in others if not (other.of_people and m.kind == "death")]
    several = more or others or (m.kind == "visit" and "and" in getattr(m, "links", ()))
    if several or not isinstance(m, Mention) or m.count or m.marks - {"later", "again", "readmitted"}:
        unfit(visit.tokens, "Of records, the planner gives the share with one kind of record in or after them.")
    if has("only the first", r.settings):
        unfit(visit.tokens, "For each patient's first, say “among patients with …”.")
    limits = [*m.limits, *r.limits]
    visit.period, r.period, m.period = visit.period or r.period or m.period, None, None
    if len(limits) > 1 or not all(map(is_of_it, limits)) or (m.marks and not limits) or r.horizon:
        unfit(m.tokens, "Say when, as in “within 30 days after the visit”.")
    r.limits.clear()
    for age in [item for item in r.items if isinstance(item, Fact) and item.kind == "age" and is_at_it(item)]:
        visit.last += say(f"at age {ages_of(age)}")
        r.items.remove(age)
    if not limits and m.kind == "condition" and (m.names_people or PEOPLE in m.lead or m.end in r.people):
        limits = [Limit("on_before")]  # the visits of "patients with asthma" need not be for it
    r.restated.add("mark.again")
    each, limit = say("any (", visit.records(), visit.times(), ")"), limits[0] if limits else Limit("during")
    if not limit.span and _is_its_end(limit):
        limit = Limit("during") if limit.side == "before" else unfit(limit.tokens, "Say “during the stay”.")
    if limit.span:
        left = _is_its_end(limit)
        again = m.about == visit.about or "readmitted" in m.marks
        days = f"{int(again)} to {limit.span.days} days"
        if limit.side not in ("", "after") or limit.span.open:
            unfit(limit.tokens)
        tie = say(days, "after", "the end of" * bool(left or (again and visit.about == {"inpatient"})), each)
    elif limit.side == "same" and "and" not in m.links and m.about != visit.about:
        tie = say("on the same day as", each)
    elif limit.side == "on_before":
        tie = say("on or before", each)
    elif limit.side in ("during", "at") and m.is_state and (limit.side == "at" or not limits):
        tie = say("at the time of", each)
    elif limit.side in ("during", "at"):
        tie = say("during" if m.kind == "death" else "in the same visit as", each)
    else:
        unfit(limit.tokens)
    clause = replace(m, marks=set(), limits=[], setting="", last=tie).clause()
    return say("the percentage of entries at which they", clause)
