"""What patients must have done before they are followed: "after a year on statins", "once they have had both"."""

from clues_core.cohort.grammar.request.parts import mentioning
from clues_core.cohort.grammar.request.parts.items import PEOPLE, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Part
from clues_core.cohort.grammar.request.parts.state import FOLLOWING, Gathering


def follows(part: Part) -> bool:
    return part.kind in ("measure", "death") and part.value in FOLLOWING.split()


def qualifying(g: Gathering) -> bool:
    """Time at risk starts when the last criterion is met, so such an "after" only says who is followed."""
    row, start = g.row, g.row.at
    if not any(map(follows, row.parts)):
        return False
    if row.sees("mark.later") and (follows(row.peek(1)) and not row.peek(1).lead):  # "the subsequent rate"
        row.at += 1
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
