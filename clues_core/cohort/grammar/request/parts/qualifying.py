"""What patients must have done before they are followed: "after a year on statins", "once they have had both"."""

from clues_core.cohort.grammar.request.parts import mentioning
from clues_core.cohort.grammar.request.parts.items import PEOPLE, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part
from clues_core.cohort.grammar.request.parts.state import FOLLOWING, Gathering


def follows(part: Part) -> bool:
    return part.kind in ("measure", "death") and part.value in FOLLOWING.split()


def qualifying(g: Gathering) -> bool:
    """Time at risk starts when the last criterion is met, so such an "after" only says who is followed."""
    row, start = g.row, g.row.at
    if not any(map(follows, row.parts)):
        return False
    subsequent = row.sees("mark.later") and follows(row.peek(1)) and not row.peek(1).lead  # "the subsequent rate"
    if subsequent or (row.sees("nth.any") and any(m.count or m.last for m in g.request.mentions)):
        row.at += 1
    elif row.sees("side.after") and (end := _the_qualifying_one(g)):
        row.at += end
        g.request.restated.add("mark.again")
    elif row.sees("side.after") and not g.request.items and _from_the_nth(g):
        pass
    elif row.sees("side.after when") and row.sees("people", 1) and not g.own() and not row.peek(1).led_by("a the"):
        row.at += 1
        g.lead = ("among",)
    elif row.sees("side.after") and row.sees("span unit", 1) and row.peek(2).lead[:1] in (("of",), ("on",)):
        span = row.peek(1).value
        row.at += 2
        found = mentioning.mention(row)
        if not (found and found.kind == "drug" and found.heads) or span.comparison not in ("", "from") or span.high:
            row.at = start
            return False
        if found.negated or found.count:
            unfit(row.tokens_since(start))
        found.last, found.lead = say(f"for at least {span.days} days"), ("among", PEOPLE, "with")
        g.add(found, start)
        found.of_people, g.current = True, found
    return row.at > start


def _the_qualifying_one(g: Gathering) -> int:
    """How many parts say "from the second one", of those with at least two records."""
    row, counts = g.row, [m.count.low for m in g.request.mentions if m.count and m.count.comparison in ("", "from")]
    end = 2 + row.sees("record", 2)
    return end if counts == [_place(row.peek(1))] and row.sees("stop end link.comma", end) else 0


def _place(part: Part) -> int | None:
    return {"again": 2, "3": 3, "4": 4}.get(part.value) if part.kind in ("mark", "nth") else None


def _from_the_nth(g: Gathering) -> bool:
    """ "From the third prescription" and "from the second of two diagnoses" follow those who have so many."""
    row, start, place = g.row, g.row.at, _place(g.row.peek(1))
    if not place or not (place > 2 or row.sees("number", 2)):
        return False
    row.at += 2
    found = mentioning.mention(row)
    if not (found and found.heads) or found.negated or found.count not in (None, Amount(place)):
        row.at = start
        return False
    found.count, found.lead = Amount(place, comparison="from"), ("among", PEOPLE, "with")
    found.said = found.said or found.kind
    g.add(found, start)
    found.of_people, g.current = True, found
    g.request.restated.add("mark.again")
    return True
