"""Reads the parts that say what is true of a person."""

from dataclasses import replace
from typing import Literal

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts import anchoring, mentioning
from clues_core.cohort.grammar.request.parts.items import Fact, Mention, say, unfit
from clues_core.cohort.grammar.request.parts.listing import HEADS
from clues_core.cohort.grammar.request.parts.mentioning import FINITE, OPENERS
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part, Row

NOUNS = ("sex", "race", "minor")
_OLDEST = 110
_BEFORE_AN_AGE = {*f"{FINITE} who that be being of from the with all they in among for i mean".split()}
_MOST_COUNTED = 11
STAGES = {"adult": Amount(18, None, "from"), "child": Amount(18, None, "under")}
STAGES |= {"adults": STAGES["adult"], "children": STAGES["child"]}
_PRESENT = ("observed", "enrolled", "observation")


def fact(row: Row, current: Mention | None, *, dated: bool, after_people: bool) -> Fact | Literal[True] | None:
    """True where the words went to the `current` records. With `dated`, a year that follows an age is its date."""
    start, lead = row.at, row.peek().lead
    if current and _age_at_record(row, current):
        return True
    if has("none", row.peek().tokens):  # it stands for records
        return None
    negated = bool(row.take("no"))
    lead += row.peek().lead if negated else ()
    now = bool(row.take("mark.now"))
    found = _trait(row) or _age(
        row, dated=dated or not set(lead).isdisjoint(FINITE.split()), now=now, after_people=after_people
    )
    found = found or _observed(row) or _born(row) or _alive(row)
    if found is None:
        row.at = start
        return None
    if negated and found.amount and not found.amount.open and has("~turn", row.tokens_since(start)):
        found.options = [say(f"aged at least {found.amount}")]  # "had not yet turned 40"
    found.negated, found.lead = negated != found.negated, lead
    return found


def _trait(row: Row) -> Fact | None:
    if row.sees("group.sex group.race group.ethnicity"):  # "sex: female"
        ahead = 1 + row.sees("link.comma", 1)
        row.at += ahead if row.sees("sex race", ahead) else 0
    if not (part := row.take("sex minor race")):
        return None
    found = Fact(about=part.kind, options=[_named(part)])
    while row.sees("link.and link.or link.versus link.comma"):
        ahead = 1 + (row.sees("link.comma") and row.sees("link.and link.or", 1))
        link, non = row.peek(ahead - 1).value, row.sees("no", ahead)
        other = row.peek(ahead + non)
        if (
            other.kind != part.kind
            or (link == "comma" and part.kind != "race")
            or set(other.lead) - {"in", "for", "the", "among", "of"}
        ):
            break
        found.links.append(link)
        found.options.append(say("non" * non, _named(other)))
        row.at += ahead + non + 1
    if not row.peek().lead:
        row.take("group.sex group.race group.ethnicity")
    return found


def _named(part: Part) -> list:  # type: ignore[type-arg]
    return say(part.value if part.kind == "sex" else part.tokens)


def _age(row: Row, *, dated: bool, now: bool, after_people: bool) -> Fact | None:
    start, anchor = row.at, None
    if stage := row.take("stage"):
        word = stage.tokens[0].text
        found = Fact(
            about="stage", options=[say({"older": "elderly", "childhood": "children"}.get(word) or stage.tokens)]
        )
        if (word in STAGES and row.peek().lead[:1] == ("at",)) or row.sees("when"):
            found = Fact(about="age", options=[say(f"aged {STAGES[word]}")]) if word in STAGES else found
            found.anchor = moment(row) if found.about == "age" else None
        return found
    if marked := row.take("age.age"):
        anchor = moment(row)
        row.take("link.comma" if row.sees("number span", 1) else "")
    part = row.peek()
    years = (
        part.kind == "span"
        and part.value.unit == "365"
        and not row.sees("side observation washout gap apart mark.prior mark.later", 1)
    )
    years = years and not (row.peek(1).lead[:1] == ("of",) and not row.sees("age", 1))
    bare = (
        part.kind == "number"
        and not part.value.unit
        and not mentioning.counts(row)
        and not row.sees("days times mark.different", 1)
    ) or (years and (marked or (after_people and not part.led_by("for in")) or row.sees("people sex", 1)))
    old = part.kind == "number" and part.value.unit == "old"
    # "At least one" and "2 or more" are counts, unless they are said to be ages.
    bare = bare and (
        marked
        or part.value.low > _MOST_COUNTED
        or part.value.comparison in ("under", "upto")
        or (part.value.high or 0) > _MOST_COUNTED
        or (row.sees("people stage minor", -1) and not part.lead)
    )
    bare = bare and not part.led_by("those these the" if part.kind == "span" else "get gets got" * (not marked))
    bare = bare and (marked or (set(part.lead) <= _BEFORE_AN_AGE and not row.sees("side.before side.after", 1)))
    if not (old or (bare and (marked or part.value.open))) or (part.value.high or part.value.low) > _OLDEST:
        row.at = start
        return None
    if marked and row.parts[start].lead[-1:] == ("by",) and not part.value.open:  # "by age 50"
        part = replace(part, value=replace(part.value, comparison="upto"))
    row.at += 1
    row.take("age.age" if row.peek().lead in ((), ("of",), ("in",)) and not row.sees("number", 1) else "")
    found = Fact(about="age", amount=part.value, options=[say(f"aged {part.value}", "now" * now)])
    found.anchor = anchor or moment(row)
    if row.sees("mark.now") and not found.anchor:
        row.at += 1
        found.options[0] += say("now")
    elif row.sees("then") and not found.anchor and (years := [p for p in row.parts[: row.at] if p.kind == "period"]):
        row.parts[row.at], dated = years[-1], True  # "aged 65 that year"
    if row.sees("period") and not found.anchor:
        period = row.peek().value
        if (
            period.start
            and period.end
            and (period.start == period.end or (dated and period.start.year == period.end.year))
        ):
            found.period = period
            row.at += 1
    return found


def _age_at_record(row: Row, current: Mention) -> bool:
    """ "before age 12", "before they turned 5", "at 40 or older"."""
    side = row.peek().value if row.sees("side.before side.after") else ""
    ahead = bool(side or row.sees("when"))
    marked = row.sees("age.age", ahead)
    part = row.peek(ahead + marked)
    at = not side and (
        ahead
        or row.peek().lead[-1:] == ("at",)
        or row.peek().lead[:2] == ("at", "the")
        or (marked and row.peek().lead[:1] == ("by",) and not getattr(part.value, "open", False))
    )
    listed = row.sees("link.comma link.and", ahead + marked + 1) and row.sees("number", ahead + marked + 2)
    if part.kind not in ("number", "span") or not (side or at) or part.value.low > _OLDEST or (listed and marked):
        return False
    if part.value.unit not in ("", "old") and not (
        part.value.unit == "365" and (marked or (at and part.value.low > _MOST_COUNTED))
    ):
        return False
    if (side and part.value.open) or (not marked and part.value.unit != "old" and part.value.low <= 12):
        return False
    by = "by" if row.peek().lead[:1] == ("by",) else side
    reached = row.peek(ahead).tokens[0].text.startswith("turn") or row.peek(ahead).led_by("reaching reached reach")
    by = "from" if by == "after" and reached else by
    current.last += say(f"{by} age {part.value}" if by else f"at age {part.value}")
    row.at += ahead + marked + 1
    return True


def moment(row: Row, *, of: bool = False) -> Mention | None:
    """ "at first diagnosis", "when they started", "at the time"."""
    start = row.at
    when = row.take("when side.same")
    if row.peek().lead[:2] == ("at", "which"):
        return None
    if not (
        when or of or row.peek().lead[:1] in (("at",), ("upon",)) or (row.sees("index") and row.peek().led_by("on of"))
    ):
        return None
    told = when and when.tokens[0].text == "at" and not row.peek().lead and row.sees("mark.start mark.stop")
    if told:  # in "aged 40 at the time started it", the verb is the sentence's own
        return Mention(marks={"baseline"})
    found = anchoring.anchor(row) if not when or row.sees(f"{OPENERS} people") else None
    if found is None and when and row.sees("stop end link"):
        return Mention()
    if found is None and when and row.peek().lead[:1] and row.peek().lead[0] in FINITE.split():
        return Mention()  # "aged 80 at the time had a stroke"
    row.at = row.at if found else start
    return found


def with_span(row: Row, kinds: str) -> tuple[Part, Amount] | None:
    """A word such as "washout", with the length of time before or after it."""
    start = row.at
    for first, second in (("span unit", kinds), (kinds, "span unit")):
        one = row.take(first)
        while one and (row.take("mark.prior mark.continuous") or (first == kinds and row.take("link.comma meaning"))):
            pass
        if one and (other := row.take(second)):
            word, span = (other, one) if second == kinds else (one, other)
            if span.value.high is None and (span.kind == "span" or span.led_by("a an")):
                return word, span.value
        row.at = start
    return None


def _observed(row: Row) -> Fact | None:
    start = row.at
    prior = row.sees("mark.prior index") and row.sees("observation", 1) and row.take("mark index")
    throughout = bool(row.take("mark.continuous")) or any(t.text.startswith("continuous") for t in row.peek().tokens)
    kinds = "observation" + " record.any.many mark.history" * (row.sees("span unit") and row.peek(1).led_by("of"))
    if (pair := with_span(row, kinds)) is None:
        if row.sees("observation") and row.sees("mark.ever", 1) and row.sees("period then", 2):
            del row.parts[row.at + 1]  # "observed at some time in 2019"
        whole = row.sees("unit", 1) and row.peek(1).led_by("entire whole")
        throughout = throughout or whole or row.peek(1).led_by("throughout entire whole all")
        if row.sees("observation") and (row.sees("then", 1) or whole):
            dates = [part for part in row.parts[: row.at] if part.kind == "period"]
            row.parts[row.at + 1] = dates[-1] if dates else row.peek(1)
        if row.sees("observation") and row.sees("period", 1) and not row.peek(1).led_by("to until"):
            throughout = throughout or row.peek(1).tokens[0].text == "throughout"
            row.at += 2
            return Fact(
                about="enrolled", options=[say("continuously" * throughout, "observed")], period=row.peek(-1).value
            )
        if (
            row.sees("observation.before")
            and row.peek().tokens[-1].text in _PRESENT
            and not row.sees("span unit side", 1)
        ):
            row.at += 1
            return Fact(about="enrolled", options=[say("continuously" * throughout, "observed")])
        row.at = start
        return None
    word, span = pair
    said = {token.text for token in row.tokens_since(start)}
    side = (
        "before" if prior or said & {"prior", "previous", "earlier", "baseline", "lookback", "look", "history"} else ""
    )
    side = "after" if word.value == "after" or (row.peek(-1).lead == ("at",) and not side) else side  # "at 90 days"
    anchor = None
    if stated := row.take("side.before side.after"):
        side, anchor = stated.value, anchoring.anchor(row)
    elif row.sees("when") and (anchor := moment(row)):
        side = "before"
    elif row.sees("mark.prior") and not row.sees(HEADS, 1):
        side = "before"
        row.at += 1
    if span.comparison in ("upto", "exact"):
        row.at = start
        return None
    if row.sees("period") and not side and not anchor and row.peek().tokens[0].text in ("in", "during"):
        unfit(row.tokens_since(start), "Say “observed in 2020”, or “observed throughout 2020”.")
    option = say(f"observed for at least {span.days + (span.comparison == 'over')} days", side)
    short = span.comparison == "under"
    return Fact(about=f"observed {side}".strip(), amount=span, options=[option], anchor=anchor, negated=short)


def _born(row: Row) -> Fact | None:
    if not (row.sees("born") and row.sees("period", 1)):
        return None
    row.at += 2
    return Fact(about="born", options=[say("born")], period=row.peek(-1).value)


def _alive(row: Row) -> Fact | None:
    if not row.take("alive"):
        return None
    if period := row.take("period"):
        return Fact(about="alive", options=[say("alive")], period=period.value)
    row.take("side.after" if row.sees("span unit", 1) else "")
    if row.sees("unit") and row.peek().lead == ("from", "the") and row.peek().value.unit == "1":
        row.at += 1  # "from the day they start"
        return Fact(about="alive", options=[say("alive")], anchor=anchoring.anchor(row))
    span = row.take("span unit")
    if span is None:
        row.take("mark.now")
        return Fact(about="alive", options=[say("alive")])
    row.take("mark.later")
    anchor = anchoring.anchor(row) if row.take("side.after") or row.peek().lead[:1] == ("from",) else None
    option = say(f"survived for at least {span.value.days} days", anchor and "after")
    return (
        Fact(about="survived", amount=span.value, options=[option], anchor=anchor)
        if span.value.comparison in ("", "from", "over")
        else None
    )
