"""Gives each window and length of time to what it limits."""

from dataclasses import replace
from datetime import timedelta

from clues_core.cohort.grammar.request.parts import anchoring, mentioning, persons
from clues_core.cohort.grammar.request.parts.calendar import enter_on, span_from_a_day, take_period, year_of
from clues_core.cohort.grammar.request.parts.items import Limit, Mention, say, unfit
from clues_core.cohort.grammar.request.parts.listing import HEADS
from clues_core.cohort.grammar.request.parts.mentioning import FINITE
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part, Row
from clues_core.cohort.grammar.request.parts.state import CUES, FOLLOWING, Gathering
from clues_core.cohort.grammar.request.parts.whole import Breakdown, Cue
from clues_core.records.definition import Period


def time(g: Gathering) -> bool:
    row, current, start = g.row, g.current, g.row.at
    apart = g.link and not g.line.name and not row.sees("link.open", -1)
    if row.sees("side.before") and row.sees("then", 1) and g.last_period and g.last_period.start:
        row.at += 2
        return take_period(g, Period(None, g.last_period.start - timedelta(days=1)), start, apart=False)
    if row.sees("period") and row.peek().led_by("go goes went gone") and row.sees("no", 1) and row.sees(HEADS, 2):
        end = 3 + row.sees("record", 3)  # "went all of 2021 without a test"
        row.parts[row.at : row.at + end] = [*row.parts[row.at + 1 : row.at + end], replace(row.peek(), lead=())]
        return False
    if not current and mentioning.dates_what_follows(row):
        return False
    ahead = int(row.sees("within"))
    if period := span_from_a_day(row.peek(ahead), row.peek(ahead + 1)):
        g.request.restated |= {row.peek(ahead).value, row.peek(ahead + 1).value}
        row.at += ahead + 2
        return take_period(g, period, start, apart=bool(apart))
    if row.sees("side.before side.after") and row.sees("mark.again", 1) and row.sees("stop end link.comma", 2):
        unfit(row.peek(1).tokens, "Name the record, as in “their second stroke”.")
    if part := row.take("period then"):
        if part.kind == "then" and any(group.by == "year" for group in g.request.groups):
            return True
        if part.kind == "period" and part.led_by("each every per") and part.value.start != part.value.end:
            g.request.groups.append(Breakdown("year", row.at))  # "in each of the years 2019 to 2024"
        last = next((p.kind for p in reversed(row.parts[:start]) if p.kind in ("period", "span")), "")
        if part.kind == "then" and (g.last_period is None or (last == "span" and part.tokens[-1].text == "period")):
            unfit(part.tokens)
        if part.kind == "then" and g.last_period and part.tokens[-1].text in ("year", "yr"):
            g.last_period = year_of(g.last_period) or unfit(part.tokens, "Name the year.")
        return take_period(g, part.value if part.kind == "period" else g.last_period, start, apart=bool(apart))
    if current and _of_several(g, current):
        return True
    if row.sees("side.before side.after") and row.peek().lead[-1:] in (("had",), ("got",)) and row.sees("term", 1):
        unfit(row.peek().tokens, "It is unclear which came first.")  # "who had before a stroke"
    if g.link == "and" and row.sees("mark.later") and row.sees("link.comma", 1):
        return _then_within(g)
    if g.link == "and" and row.sees("side.after") and row.peek(1).led_by(FINITE):  # "and afterwards had"
        row.parts[row.at] = replace(row.peek(), kind="mark", value="later")
        return False
    if row.sees("side.after") and row.sees("span unit", 1) and row.sees("no", 2) and not row.peek(1).value.high:
        return _free_before(g)
    if row.sees("mark.later mark.first") and row.peek().led_by("through") and row.sees("no", 2):
        row.at += 1
        row.parts[row.at] = replace(row.peek(), lead=("through",))
    if row.sees("span unit") and _is_gone_through(row) and not row.peek().value.open:
        return _gone_without(g)
    limit = anchoring.limit(row) or _moment(g)
    if limit is None:
        return False
    limit.tokens = row.tokens_since(start)
    limit.is_asked = any(part.led_by(FINITE) for part in row.parts[current.end : start + 1]) if current else False
    if (
        current
        and current.negated
        and limit.side == "after"
        and not limit.span
        and row.parts[start].led_by("until till")
    ):
        current.negated, current.marks = False, current.marks | {"first"}  # "not diagnosed until after their stroke"
        g.request.restated.add("no")
    if current and not g.link and _is_taken_that_long(current, limit, row.parts[start]):
        unfit(limit.tokens, "Say “within a year after …” for any use, or “after … for at least a year” for its total.")
    if row.parts[start].lead[:1] == ("which",) and current and any(one.anchor for one in current.limits):
        unfit(limit.tokens, "It is unclear which record it limits.")
    if g.link == "versus" and (earlier := _alike_but_for_its_term(g, limit)):
        earlier.heads, earlier.links = earlier.heads + limit.anchor.heads, [*earlier.links, "versus"]  # type: ignore[union-attr]
        g.link = ""
        return True
    leads = limit.span and limit.side == "after" and not limit.anchor and row.peek().led_by(FINITE)
    if g.link == "and" and current and leads and (found := mentioning.mention(row)):  # "and in the next week got it"
        found.limits.append(limit)
        g.add(found, start)
        g.current = found
        return True
    if row.parts[start - 1].kind == "meaning" or (g.link == "or" and g.request.limits and not current):
        unfit(limit.tokens, "Give the whole window at once, as in “0 to 7 days before”.")
    if g.link == "versus" or (g.link in ("and", "or") and limit.side == "at"):
        unfit(limit.tokens, "Ask for each time apart.")
    if row.take("each_other"):
        if not current or not limit.span:
            unfit(row.tokens_since(start))
        current.close = limit.span.days
    elif (
        current
        and g.link in ("", "comma")
        and (not g.link or not row.sees(CUES + " link.comma") or g.line.name or g.of_people)
    ):
        dated = current.limits[-1] if current.limits and not current.limits[-1].span else None
        dated = dated if dated and dated.side not in ("during", "at", "same") else None
        if dated and limit.span and not limit.anchor and limit.side in ("", dated.side):  # "after X, first 30 days"
            dated.span = limit.span
        else:
            current.limits.append(limit)
    elif row.parts[start].lead == ("given",) and not g.own() and [m.kind for m in g.request.mentions[-1:]] == ["drug"]:
        g.request.mentions[-1].limits.append(limit)  # a line of its own, below the drug
    elif (
        not (limit.anchor or limit.span or limit.side == "none")
        or (g.link in ("and", "or", ", or") and current)
        or g.line.name
        or g.line.role == "exclude"
    ):
        unfit(limit.tokens)
    else:
        g.request.limits.append(limit)
    g.link, g.begun = "", True
    start_of = limit.anchor
    if start_of and start_of.heads and start_of.marks & {"first", "start", "new"} and limit.side in ("after", ""):
        g.start_of = start_of
        if row.sees("period") and g.request.cue(FOLLOWING):
            enter_on(g, start_of)
    eras = row.sees("period") and row.sees("link.versus", 1) and row.sees("period", 2) and not year_of(row.peek().value)
    if (
        start_of
        and start_of.heads
        and limit.side == "after"
        and eras
        and g.current
        and g.current.about != start_of.about
    ):
        start_of.marks.add("first")
        enter_on(g, start_of)  # "after an MI in 2010-2014 versus 2015-2019"
    if start_of and start_of.heads and limit in g.request.limits and not g.current and row.sees("period"):
        enter_on(g, start_of)  # "Within 14 days of an ER visit in 2019, ..."
    return True


def _alike_but_for_its_term(g: Gathering, limit: Limit) -> Mention | None:
    """The first anchor in "after CABG versus after PCI"."""
    for other in (g.current or g.request).limits[-1:]:
        one, two = other.anchor, limit.anchor
        if (
            one
            and two
            and one.heads
            and two.heads
            and (other.side, other.span, one.marks) == (limit.side, limit.span, two.marks)
        ):
            return one
    return None


def _free_before(g: Gathering) -> bool:
    """ "started X after 180 days without Y"."""
    row, start, span = g.row, g.row.at, g.row.peek(1).value
    row.at += 2
    found = mentioning.mention(row)
    if not (found and found.heads and g.current) or span.comparison not in ("", "from"):
        unfit(row.tokens_since(start))
    if "start" in g.current.marks and found.about == g.current.about and found.kind == "drug":
        g.current.marks, g.current.washout = g.current.marks - {"start"} | {"new", "users"}, span.days
        return True
    found.limits.append(Limit("before", replace(span, comparison=""), tokens=row.tokens_since(start)))
    g.add(found, start)
    return True


def _then_within(g: Gathering) -> bool:
    """ "A and then, within 30 days, B"."""
    row, start = g.row, g.row.at
    row.at += 2
    limit = anchoring.limit(row)
    found = mentioning.mention(row) if limit and row.take("link.comma") else None
    if not (limit and found and found.heads) or limit.side not in ("", "after"):
        unfit(row.parts[start].tokens, "Put the time after the second record.")
    found.limits, found.marks = [replace(limit, side="after")], found.marks | {"later"}
    g.add(found, start)
    g.current = found
    return True


def _is_gone_through(row: Row) -> bool:
    return row.peek().led_by("go goes went gone") or (row.peek().led_by("through") and row.sees("no", 1))


def _gone_without(g: Gathering) -> bool:
    """ "went 3 years after their PCI without a stroke"."""
    row, start, limit = g.row, g.row.at, Limit("after", g.row.peek().value)
    row.at += 1
    limit.anchor = anchoring.anchor(row) if row.take("side.after") else None
    found = mentioning.mention(row)
    if not (found and found.heads and found.negated):
        unfit(row.tokens_since(start))
    limit.anchor = limit.anchor or (anchoring.anchor(row) if row.take("side.after") else None)
    found.limits, found.lead = [limit], ("had",)
    g.add(found, start)
    g.current = found
    return True


def _moment(g: Gathering) -> Limit | None:
    """ "at baseline", "at the time of their stroke", and where a length of time starts."""
    row, start = g.row, g.row.at
    begins = g.request.cue("time survival") and row.peek().led_by("from between") and not row.peek().led_by("to")
    if begins and row.peek().led_by("between"):  # "how much time passes between"
        row.parts[row.at] = replace(row.peek(), lead=row.peek().lead[row.peek().lead.index("between") :])
    if begins or (
        g.request.cue(FOLLOWING) and row.peek().lead[:1] == ("from",) and row.sees("mark.start mark.first index")
    ):
        found = anchoring.anchor(row)
        return Limit("after", anchor=found) if found else None
    holders: list[Breakdown | Cue] = [*g.request.groups, *g.request.cues]
    holder = next((one for one in holders if one.awaits_a_date), None)
    if holder and "at" in row.peek().lead and row.peek().led_by("they"):  # "what age they had at"
        row.parts[row.at] = replace(row.peek(), lead=row.peek().lead[row.peek().lead.index("at") :])
    if holder and row.peek().lead[:1] == ("of",) and row.sees("death") and row.sees("stat", -1):
        holder.anchor = anchoring.anchor(row)
        return Limit("none")
    if not row.sees("when") and not (row.peek().lead[:1] == ("at",) and not row.sees("visit setting")):
        return None
    if row.sees("went", 1) and g.request.cue("stay time") and row.take("when"):  # "how long when admitted"
        return Limit("none")
    anchor = persons.moment(row)
    if anchor and g.current and not anchor.heads and anchor.said == g.current.kind == "measurement":
        row.at = start  # "at the last measurement" says which value
        return None
    if holder and not anchor and row.take("when"):  # "the age when people first get it"
        return Limit("none")
    if anchor and holder:
        holder.anchor = anchor
        return Limit("none")
    row.at = row.at if anchor else start
    return Limit("at", anchor=anchor) if anchor else None


def _is_taken_that_long(drug: Mention, limit: Limit, first: Part) -> bool:
    """To take it "for a year after" an operation is more than one prescription in that year."""
    taken = drug.kind == "drug" and (drug.form in ("verb", "taking") or drug.led_by("on"))
    lasting = first.kind in ("span", "unit") and first.lead[:1] == ("for",) and first.value.comparison != "upto"
    return taken and lasting and limit.side in ("before", "after") and not (drug.negated or drug.marks or drug.count)


def _of_several(g: Gathering, current: Mention) -> bool:
    """ "30 days apart", "on different days", "for at least a year"."""
    row, part = g.row, g.row.peek()
    if (
        part.kind == "span"
        and row.sees("apart", 1)
        and part.value.comparison in ("", "from", "over")
        and not part.value.high
    ):
        current.last += say(f"at least {part.value.days + (part.value.comparison == 'over')} days apart")
        row.at += 1
    elif row.sees("days") and current.count:
        current.last += say("on different days")
    elif part.kind in ("span", "unit") and "stay" in current.marks:
        current.last += say(f"at {part.value.days} days")
        row.at += row.sees("mark.later", 1)
        if row.sees("side.after", 1) and row.sees("mark.start index", 2):
            row.at += 2
    elif part.kind in ("span", "unit") and part.led_by("for") and not row.sees("side observation", 1):
        if current.negated and current.kind != "drug" and not part.value.open:  # "free of it for a year"
            current.limits.append(Limit("after", part.value))
            row.at += 1
            return True
        span = part.value
        short = span.high is not None or span.comparison in ("under", "upto")
        if span.comparison == "exact" or (short and (current.kind != "drug" or current.negated or current.marks)):
            return False
        if short and g.request.cue(FOLLOWING):  # it could be how long they are followed
            return False
        if short:
            current.shorter = Amount(span.high or span.low, unit=span.unit).days + (span.comparison != "under")
        if not short or span.high:
            current.last += say(f"for at least {span.days + (span.comparison == 'over')} days")
    else:
        return False
    row.at += 1
    g.link = ""
    return True
