"""A question about those who were there on one day counts its times from that day, and from no record."""

from datetime import timedelta

from clues_core.cohort.grammar.periods import MONTHS
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row, standing_for
from clues_core.cohort.grammar.request.parts.items import Words, dates
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY, days_in, scanned
from clues_core.records.definition import Period

_PRESENT = "<observed>|<alive>|in (the|our) <data>|prevalent|<prevalence>"
_ENDS = ".|?|,|;|\\)|and|but|by"
_SPAN = "[<quantity>] <unit>"
_THAT_DAY = "(that|this) (day|date)"
_BACK = f"(in|within|during|over) (the (<prior>|last) {_SPAN}|[the] {_SPAN} (<beforehand>|<before> {_THAT_DAY}))"
_AHEAD = (
    f"(in|within|during|over) (the (next|following|subsequent) {_SPAN}|[the] {_SPAN} (after|of|from) {_THAT_DAY})"
    f"|within {_SPAN}"
)
_RECORD = "<term>|<visit>|<admitted>|<dead>|<death>"
# With one of these, a patient has a date of their own, which a window could hang from.
_OWN_DATE = (
    "<first>|<new>|newly|initiators|starters|<verb.started>|<verb.starting>|index|§procedure|<visit>|<admitted>"
    "|(had|suffered|after) (a|an) §condition|later|then"
)
_HAPPENED = "(had|have|<verb>|diagnosed with|those with) [a|an] <term>"
_EARLIER = "(had|have|has) [a|an|any] (<prior>|<history>)"
_USING_NOW = "currently (on|taking|using) [a|an] §drug|current (§drug <users>|<users> of §drug)"
_USING_NOW += "|(a|an) current (§drug <noun.drug>|<noun.drug> (of|for) [a|an] §drug)"
_MONTH = f"({'|'.join(MONTHS)})"
_YEARLESS = f"on ({_MONTH} §number|§number {_MONTH}|new year day)"


def from_the_day(tokens: Words) -> Words:
    if not (has("§year", tokens) and has(_PRESENT, tokens)) or has("§include", tokens):
        return tokens
    tokens = _with_the_year(tokens)
    if not (period := only_period(tokens)):
        return tokens
    words = [*row(tokens), "."]
    for at in reversed(range(len(tokens))):
        if found := _in_use(tokens, words, at, period) or _of_the_day(tokens, words, at, period):
            end, said = found
            tokens = [*tokens[:at], *said, *tokens[end:]]
            words = [*row(tokens), "."]
    return tokens


def only_period(tokens: Words) -> Period | None:
    periods = {part.value for part in scanned(tokens, ANY_DAY) if part.kind == "period" and has("§year", part.tokens)}
    return periods.pop() if len(periods) == 1 else None


def _with_the_year(tokens: Words) -> Words:
    """In "the 2018 mortality of those enrolled on January 1", that is a day of the only year."""
    words, years = [*row(tokens), ".", "."], {t.text for t in tokens if has("§year", [t])}
    after_it = has("december", tokens) and has("<dead>|<mortality>", tokens)  # they cannot then die in that year
    for at in range(len(tokens)) if len(years) == 1 and min(years).isdigit() and not after_it else ():
        end = end_of(_YEARLESS, words, at)
        if end and end_of(".|?|, §word", words, end) and not has("each|every|annually|yearly", tokens):
            day = standing_for(tokens[at:end], ["on", "1", "january"]) if words[at + 1] == "new" else tokens[at:end]
            return [*tokens[:at], *day, *standing_for(day, list(years)), *tokens[end:]]
    return tokens


def _in_use(tokens: Words, words: list[str], at: int, period: Period) -> tuple[int, Words] | None:
    end = end_of(f"(were|was|had) ({_USING_NOW})", words, at)
    if not (end and words[end] in (".", "?", ",") and period.start and period.end):
        return None
    said = tokens[at:end]
    drug = [token for token in said if token.topics]
    return end, [*standing_for(said, ["were", "taking"]), *drug, *standing_for(said, dates(period).split())]


def _of_the_day(tokens: Words, words: list[str], at: int, period: Period) -> tuple[int, Words] | None:
    day = period.end
    if not day or period.start != day:
        return None
    alive = end_of("<patients> [who were] alive (on|at)", words, at) - 2
    if alive > 0 and has("<percentage>", tokens) and has("<dead>", tokens):  # only the observed can be seen to die
        return alive + 1, [*tokens[at:alive], *standing_for(tokens[alive : alive + 1], ["observed"])]
    earlier = end_of(_EARLIER, words, at)
    named = earlier and end_of("<term> [<noun>]", words, earlier)
    if named and words[named] in (".", "?") and not has(_OWN_DATE, tokens[:at]):
        said = tokens[at:named]
        return named, [tokens[at], *tokens[earlier:named], *standing_for(said, ["by", str(day)])]
    back, ahead = end_of(_BACK, words, at), end_of(_AHEAD, words, at)
    end = back or ahead
    own = max((n for n in range(at) if end_of(_RECORD, words, n)), default=None)
    if not (end and end_of(_ENDS, words, end)) or own is None or has(_OWN_DATE, tokens[:own]):
        return None
    dated = next(n for n in range(len(tokens)) if has("§year", [tokens[n]]))
    bare = end == end_of(f"within {_SPAN}", words, at)
    if bare and has(_HAPPENED, tokens[dated:own]) and "or" not in words[own - 2 : own]:
        return None  # "had pneumonia and died within 30 days"
    if not (days := days_in(tokens[at:end])):
        return None
    length = timedelta(days=days)
    stretch = Period(day - length, day) if back else Period(day, day + length)
    return end, standing_for(tokens[at:end], dates(stretch).split())
