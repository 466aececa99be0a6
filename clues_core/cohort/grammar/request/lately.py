"""Whether "the past year" ends with the data, or on each patient's index date."""

from collections.abc import Iterator
from itertools import pairwise

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row, standing_for
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.cohort.grammar.tokens import Token

_SPAN = "[<quantity>] <unit>"
_ENDS = ".|?|,|;|\\)|and|or|but|by|§include|§exclude"
_PAST = f"(in|within|during|over) [the] (past|last) {_SPAN}"
_ON_A_DAY = "(on|as of) (§number §word|§word §number [,]) §year"
_USERS = "(<new>|first time) [§drug] <users>|initiators|starters"
_STARTS = f"{_USERS}|<verb.started>|<verb.starting>|newly|<first> <term>|<verb.underwent>|<verb.undergoing>"
_HAD = "had (been|used|taken|had|received|filled|undergone)"
_EVENTS = f"{_STARTS}|<new>|diagnosed|<admitted>|<visit>|§procedure"
_AHEAD = "<measure>|<death>|<dead>|<readmitted>|<stopped>|~switch|<quantity> [<or_more>] (<nouns>|<visit>|<term>)|then"
_LACKS = "no|without|<excluding>"
_RECORD = "<term>|<visit>|<admitted>"


def with_the_past_settled(tokens: Words, choices: Choices) -> Words:
    return _at_entry(_of_the_index(_of_the_day(_not_lately(_in_a_list(tokens))), choices), choices)


def _of_the_day(tokens: Words) -> Words:
    """After "on 1 July 2020", "the past 90 days" are those before it."""
    for at, end in _places(_PAST, tokens) if not has("have|has", tokens) else ():
        if has(_ON_A_DAY, tokens[:at]) or any(
            has("on|of", [a]) and b.text.count("-") == 2 for a, b in pairwise(tokens[:at])
        ):
            tokens = _as_previous(tokens, at, end)
    return tokens


def _places(pattern: str, tokens: Words) -> Iterator[tuple[int, int]]:
    """Where the pattern ends a clause, from the last to the first."""
    words = [*row(tokens), "."]
    found = {end: at for at in reversed(range(len(tokens))) if (end := end_of(pattern, words, at))}
    return ((at, end) for end, at in found.items() if end_of(_ENDS, words, end))


def _put(tokens: Words, at: int, end: int, words: str, *rest: Words) -> Words:
    return [*tokens[:at], *standing_for(tokens[at:end], words.split()), *(t for one in rest for t in one)]


def _as_previous(tokens: Words, at: int, end: int) -> Words:
    span = tokens[end_of("(in|within|during|over) [the] (past|last)", row(tokens), at) : end]
    return _put(tokens, at, end, "in the previous", span, tokens[end:])


def _in_a_list(tokens: Words) -> Words:
    """A protocol rules out "a bleed within 6 months", and wants a test "within 90 days of screening", beforehand."""
    if not has("§include|§exclude", tokens):
        return tokens
    for at, end in _places(f"within {_SPAN} of (baseline|screening|enrollment|enrolment|randomization)", tokens):
        tokens = _put(tokens, at, at + 1, "within the past", tokens[at + 1 : end - 2], tokens[end:])
    for at, end in _places(f"within {_SPAN}", tokens):
        start = max((n for n in range(at) if tokens[n].text.startswith("§")), default=0)
        item = max((n for n in range(start + 1, at) if end_of(",|;|<unit> or", row(tokens), n)), default=start)
        line, own = tokens[start:at], tokens[item:at]
        recent = has("§measurement", line) or (has("<visit>", line) and has("month|months|year|years", tokens[at:end]))
        tested = has("§include", line) and recent and not has(_EVENTS, tokens[:start])
        if tested or (has("§exclude", line) and not has(_AHEAD, own)):
            tokens = _put(tokens, at, at + 1, "within the past", tokens[at + 1 :])
    return tokens


def _not_lately(tokens: Words) -> Words:
    """Those who "have not had a test in a year" have had none in the last one."""
    for at, end in _places(f"(in|for) [over|more than|at least] {_SPAN}", tokens):
        clause = tokens[max(at - 7, 0) : at]
        lasted = tokens[at].text == "for" and not has(
            "had|seen|visited|attended", clause
        )  # "not in hospital for a week"
        if (
            not lasted
            and has("(have|has) (not|had no|not had)", clause)
            and not has(f"{_STARTS}|<after>|<before>", tokens)
        ):
            span = tokens[end_of("(in|for) [over|more than|at least] [a]", row(tokens), at) : end]
            tokens = _put(tokens, at, end, "in the last", span, tokens[end:])
    return tokens


def _of_the_index(tokens: Words, choices: Choices) -> Words:
    """It can only hang from an index that is named before the records that it limits."""
    for at, end in _places(f"{_PAST}|recent ({_RECORD})", tokens):
        recent, before = tokens[at].text == "recent", tokens[:at]
        start = _start_of_the_list(tokens[: at + 2 * recent])
        earlier = tokens[:start]
        perfect = has("(a|an) §condition", earlier) and has(_HAD, before)
        if not (has(_RECORD, earlier) and (perfect or _has_an_index(earlier))) or has("most|there", before[-1:]):
            continue
        if has(f"{_STARTS}|(<other_measure>|rates) of", tokens[max(start - 3, 0) : at]) and not has(
            _LACKS, before[-6:]
        ):
            continue  # the time is that of the start itself, or of the measure
        likely = perfect or has(
            "(<verb.started> [a|an] §drug|§procedure) (with|without) [no] [a|an|any] [<prior>] $",
            [*earlier, Token("$", "$")],
        )
        likely = likely or has(f"{_USERS}|§exclude|<incidence>|<risk>|<excluding> <prior>", before)
        if choices.pick("lately", open=True, among=None if likely else ("data", "index")) == "data":
            continue
        if recent:
            tokens = [*before, *tokens[at + 1 : end], *_put(tokens[at:], 0, 1, "in the previous year", tokens[end:])]
        else:
            tokens = _as_previous(tokens, at, end)
    return tokens


def _has_an_index(tokens: Words) -> bool:
    return has(f"{_STARTS}|had [a|an] §procedure (with|without)", tokens) or (
        has("§include", tokens)
        and has("(<admitted>|<visit.inpatient>) [with|for] [<term>] in §year|§include §procedure (.|in)", tokens)
    )


def _at_entry(tokens: Words, choices: Choices) -> Words:
    """In a list of criteria for those who start something, "currently taking" is said of that day."""
    for at, end in _places("(§include|§exclude) (currently (taking|on|using)|current [use of]) §drug", tokens):
        if _has_an_index(tokens[:at]) and choices.pick("lately", open=True) == "index":
            drug = tokens[end - 1 : end]
            tokens = [
                *_put(tokens, at + 1, end - 1, "taking", drug),
                *standing_for(drug, ["at", "baseline"]),
                *tokens[end:],
            ]
    return tokens


def _start_of_the_list(tokens: Words) -> int:
    """Of the last records that are named, as in "warfarin, aspirin or heparin"."""
    words = row(tokens)
    start = max((at for at in range(len(words)) if end_of(_RECORD, words, at)), default=0)
    while start > 1 and words[start - 1] in ("or", ",", "/", "versus") and end_of("<term>", words, start - 2):
        start -= 2
    return start
