"""The rows that a request names for Table 1, taken out so that they cannot become criteria."""

from dataclasses import dataclass, replace

from clues_core.cohort.grammar.amounts import LONGEST, in_days, named_number
from clues_core.cohort.grammar.phrases import end_of, family
from clues_core.cohort.grammar.request.characteristics import AGE, AT_BASELINE, LEADS, SEX, WHOSE, asks_for_table_1
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.errors import Declined
from clues_core.records.definition import INDEX, Definition, Events, Figure, Range, Topic, Window

Named = tuple[Events, Figure]

_ALWAYS_THERE = f"{AGE}|{SEX}|demographics"
_AND = "(,|;) [and|or]|and|or"
_EARLIER = "[any] (<prior>|[a] [<prior>] history of)"
_BEFORE_A_TERM = (
    f"[[the] (prevalence of|<percentage> (with|on|taking))] [{_EARLIER}|baseline] [use of] [<stat.mean>]"
    " [[the] <last>|[the] number of [<prior>]]"
)
_NOUN = "use|exposure|therapy|treatment|diagnosis|diagnoses|history|value|level|result|prescriptions"
_AFTER_A_TERM = f"[{_NOUN}] [{AT_BASELINE}]"
_ITEM = f"{_BEFORE_A_TERM} (§condition|§drug|§procedure|§measurement|§observation|<visit>) {_AFTER_A_TERM}"
_SPAN = "[<quantity>] <unit>"
_BEFORE = "before|prior to|preceding"
_LOOK_BACK = (
    f"(in|during|within|over) (the (<prior>|last) {_SPAN}|[the] {_SPAN} ({_BEFORE}) [<baseline>|initiation|starting])"
)
_SMDS = "[,] (with|and|plus) [the] (smd|smds|(standardised|standardized) [mean] differences)"
_SHOWN = ":|\\(|[,] (report|reporting|show|showing|tabulate|covering|summarize|summarise) [the|their]"
_NOT_CRUDE = "~match|~adjust|adjusted|weighted|weighting|controlling|propensity"
_OF_THE_COHORT = (
    "only|<excluding>|without|<versus>|how many|what (<percentage>|is)|who|among|with|by|instead|~restrict|same"
)


@dataclass(frozen=True)
class _Item:
    topics: tuple[Topic, ...]
    figure: Figure
    days: int | None  # of its own look-back
    history: bool


def covariates_apart(tokens: Words) -> tuple[Words, list[Named]]:
    """What is left asks for Table 1. A list that is not read to its end stays, and is declined later."""
    end = 0
    for sentence in sentences(tokens) if has(f"{_ALWAYS_THERE}|{_EARLIER}|<last>", tokens) else ():
        offset, end = end, end + len(sentence)
        for start in range(len(sentence)):
            if found := _without_the_list(sentence, start, tokens):
                rest = [*tokens[:offset], *found[0], *tokens[end:]]
                # A later sentence could go on with the list.
                unsure = has("<term>|<visit>|<unit>", tokens[end:]) or has(_NOT_CRUDE, tokens)
                return (rest, found[1]) if asks_for_table_1(rest) and not unsure else (tokens, [])
    return tokens, []


def fitted_to(definition: Definition, rows: list[Named]) -> list[Named]:
    """Where not everyone has an index date, a history is a record at any time, as in the rest of the table."""
    if all(group.entry for group in definition.groups or (definition.cohort,)):
        return rows
    stated = [events for events, _ in rows if (events.windows[0].days or Range()).low is not None]
    return [(events if events in stated else Events(events.topics), figure) for events, figure in rows]


def check_not_of_rows(follow_up: Words) -> None:
    """After a list of rows, "remove stroke" need not be meant of the patients."""
    if has("<term>", follow_up) and (has("~remove|~drop|~add|also", follow_up) or not has(_OF_THE_COHORT, follow_up)):
        raise Declined(
            "That could be meant of the patients or of the rows of Table 1. Say “only those with …” or “exclude "
            "those with …”, or edit the interpretation's “Covariate” lines."
        )


def _without_the_list(sentence: Words, start: int, whole: Words) -> tuple[Words, list[Named]] | None:
    before, first = sentence[:start], _list_start(sentence, start)
    items, end = _items(sentence, first) if first else ([], 0)
    if not (items and _is_of_rows(before, sentence[start:first], sentence[first:end])):
        return None
    words, title = [*row(sentence), "."], standing_for(sentence[start:end], ["table", "1"])
    end = end_of(_SMDS, words, end) or end
    end += words[first - 1] == "(" and words[end] == ")"
    after, ends = sentence[end:], words[end] in (".", "?")
    if not (before or ends) and has(_BEFORE, sentence[end - 1 : end]):  # "… in the year before first hip fracture"
        fits = end_of("[their] first <term> (.|?)", words, end)
        return ([*title, *standing_for(title, ["at"]), *after], _named(items)) if fits else None
    if not (ends or (end_of(WHOSE, words, end) and not (has("<term>", before) and has("<term>|<people>", after)))):
        return None
    if asks_for_table_1(whole):
        return [*before, *after], _named(items)
    # Without a title, only its words show that the list is of a time before the index.
    if not (any(item.history or item.days for item in items) or has("baseline|describe", whole)):
        return None
    whom = not before or (words[0] in ("for", "among", "in") and words[start] == ",")
    return [*title * whom, *before, *after], _named(items)


def _list_start(sentence: Words, start: int) -> int:
    if has("by|per|for|<standardised>|and", sentence[max(start - 1, 0) : start]):
        return 0
    first = end_of(f"{LEADS}|{_SHOWN}" + "|by" * has("characterize|characterise", sentence[:1]), row(sentence), start)
    return first if first > start else 0


def _is_of_rows(before: Words, lead: Words, listed: Words) -> bool:
    """Age or sex as a bare item shows that. So does a history that is shown for a cohort which is named in full."""
    words, shown = row(listed), has(_SHOWN, lead)
    if row(lead) == [","] and has(",|:|by|according|report|show", before):
        return False  # it is the tail of another list
    if end_of(f"({_ALWAYS_THERE}) (,|;|and)", words, 0):
        return not has("<measure>|<counted>", before) or asks_for_table_1(before)
    if has(f"(,|;) ({_ALWAYS_THERE})", listed):
        return shown and not has("with|following", before[-1:])
    named = has("<term>|<people>|<users>|initiators|starters", before[-1:]) and asks_for_table_1(before)
    led = (shown or has("including", lead)) and not has("\\(", lead)  # in brackets, it says who they are
    return named and led and bool(end_of(f"{_EARLIER}|<last>", words, 0))


def _items(sentence: Words, at: int) -> tuple[list[_Item], int]:
    words, end, found, run = row(sentence), at, list[_Item](), list[_Item]()
    while stop := (named := end_of(_ITEM, words, at)) or end_of(_ALWAYS_THERE, words, at):
        end = (named and end_of(_LOOK_BACK, words, stop)) or stop
        if named:
            if (item := _item(sentence[at:stop], sentence[stop:end])) is None:
                return [], 0
            goes_on = run and not item.history and run[0].topics[0].domain == item.topics[0].domain
            item = replace(item, history=run[0].history) if goes_on and words[at - 1] == "or" else item
            run = [*run, item] if goes_on and words[at - 1] != "and" else [item]
            found.append(item)
            if words[at - 1] == "or" and run[1:] and item.figure == "any":  # each of them, and then any of them
                found.append(replace(item, topics=tuple(one.topics[0] for one in run)))
        if not (at := end_of(_AND, words, end)):
            break
    return found, end


def _item(said: Words, look_back: Words) -> _Item | None:
    words = row(said)
    kinds = (kind for kind, match in family("visit").items() if any(match(words, n) for n in range(len(words))))
    topic = next((token.topics[0] for token in said if token.topics), None) or Topic("visit", next(kinds, ""))
    lab, counted = topic.domain == "measurement", has("number of", said)
    if topic.domain == "visit" and topic.name not in ("inpatient", "outpatient", "emergency"):
        return None
    if has("<last>|<stat.mean>", said) and not (lab or counted):
        return None
    days = _days([token.text for token in look_back]) if look_back else None
    if look_back and not 0 < (days or 0) <= LONGEST:
        return None
    return _Item((topic,), "count" if counted else "last" if lab else "any", days, has(_EARLIER, said))


def _days(words: list[str]) -> int:
    at, unit = next((n, days) for n in range(len(words)) for days, is_it in family("unit").items() if is_it(words, n))
    said = words[at - 1].replace(",", "")
    if said[0].isdigit():
        return in_days(int(said), int(unit)) if said.isdigit() else 0
    return in_days(named_number(said) or 1, int(unit))


def _named(items: list[_Item]) -> list[Named]:
    """A look-back at the end is that of all, but of a history only if it follows one. A value can be of day 0."""
    last = items[-1]
    shared = last.days if all(item.days is None or set(item.topics) <= set(last.topics) for item in items) else None
    found = []
    for item in items:
        days = item.days or (None if item.history and not last.history else shared)
        window = Window(INDEX, Range(days and -days, 0 if item.figure == "last" else -1))
        found.append((Events(item.topics, windows=(window,)), item.figure))
    return list(dict.fromkeys(found))
