"""The rows that a request names for Table 1, taken out so that they cannot become criteria."""

from dataclasses import dataclass

from clues_core.cohort.grammar.amounts import LONGEST, named_number
from clues_core.cohort.grammar.phrases import end_of, family
from clues_core.cohort.grammar.request.characteristics import AGE, LEADS, SEX, WHOSE, asks_for_table_1
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.records.definition import INDEX, Definition, Events, Figure, Range, Topic, Window

Named = tuple[Events, Figure]

_ALWAYS_THERE = f"{AGE}|{SEX}|demographics"
_AND = ",|and|, and|or|, or"
_EARLIER = "[any] (<prior>|[a] [<prior>] history of)"
_BEFORE_A_TERM = (
    f"[[the] (prevalence of|<percentage> (with|on|taking))] [{_EARLIER}|baseline] [use of] [<stat.mean>]"
    " [[the] <last>|[the] number of]"
)
_AFTER_A_TERM = "[use|exposure|therapy|treatment|diagnosis|history|value|level|result|prescriptions]"
_ITEM = f"{_BEFORE_A_TERM} (§condition|§drug|§procedure|§measurement|§observation|<visit>) {_AFTER_A_TERM}"
_IN_THE = "(in|during|within|over) the"
_SPAN = "[<quantity>] <unit>"
_LOOK_BACK = f"{_IN_THE} (<prior> {_SPAN}|{_SPAN} (before|prior to|preceding) [<baseline>|initiation|starting])"
_SMDS = "[,] (with|and|plus) [the] (smd|smds|(standardised|standardized) [mean] differences)"


@dataclass(frozen=True)
class _Item:
    topic: Topic
    figure: Figure
    days: int | None  # of its own look-back
    history: bool  # a look-back after the list does not reach it


def covariates_apart(tokens: Words) -> tuple[Words, list[Named]]:
    """What is left asks for Table 1. A list that is not read to its end stays, and is declined later."""
    offset = 0
    for sentence in sentences(tokens):
        for start in range(len(sentence)):
            if found := _without_the_list(sentence, start, tokens):
                rest = [*tokens[:offset], *found[0], *tokens[offset + len(sentence) :]]
                return (rest, found[1]) if asks_for_table_1(rest) else (tokens, [])
        offset += len(sentence)
    return tokens, []


def fitted_to(definition: Definition, rows: list[Named]) -> list[Named]:
    """Where not everyone has an index date, a history is a record at any time, as in the rest of the table."""
    if all(group.entry for group in definition.groups or (definition.cohort,)):
        return rows
    stated = [events for events, _ in rows if (events.windows[0].days or Range()).low is not None]
    return [(events if events in stated else Events(events.topics), figure) for events, figure in rows]


def _without_the_list(sentence: Words, start: int, whole: Words) -> tuple[Words, list[Named]] | None:
    words = [*row(sentence), "."]
    first = _list_start(sentence, start, whole)
    items, end = _items(sentence, first) if first else ([], 0)
    if not items:
        return None
    before, said = sentence[:start], sentence[start:end]
    end = end_of(_SMDS, words, end) or end
    if words[end - 1] in ("before", "to", "preceding") and not before:  # "… in the year before first hip fracture"
        fits = end_of("[their] first <term> (.|?)", words, end)
        kept = [*standing_for(said, ["table", "1", "at"]), *sentence[end:]] if fits else None
    elif words[end - 1] in ("before", "to", "preceding") or not end_of(WHOSE, words, end):
        kept = None
    elif asks_for_table_1(whole):
        kept = [*before, *sentence[end:]]
    elif not before:
        kept = [*standing_for(said, ["table", "1"]), *sentence[end:]]
    else:
        untitled = [*before, *sentence[end:]]
        whom = words[0] in ("for", "among", "in") and words[start] == ","
        kept = [*standing_for(said, ["table", "1"]), *untitled] if whom else untitled
    return (kept, _named(items)) if kept else None


def _list_start(sentence: Words, start: int, whole: Words) -> int:
    """Age or sex as a bare item shows that a list is one of rows. Without them, it must be unlike the cohort's term."""
    words = row(sentence)
    if has("by|per|for|<standardised>|and", sentence[max(start - 1, 0) : start]):
        return 0
    leads = LEADS + "|by" * has("characterize|characterise", sentence[:1])
    first = end_of(f"{leads}|[,] (tabulate|showing) [the|their]", words, start)
    broken_down = has("by age", sentence[:start]) and words[first - 1] == ","
    if first <= start or broken_down:
        return 0
    if end_of(f"({_ALWAYS_THERE}) (,|and)", words, first):
        return first if asks_for_table_1(whole) or not has("<measure>|<counted>|by|<versus>", sentence[:start]) else 0
    terms = [token.topics[0].domain for token in sentence[:start] if token.topics]
    unlike = terms and end_of(_ITEM, words, first) and not end_of(f"§{terms[-1]}", words, first)
    return first if unlike and words[first - 1] in (":", "showing", "covering") and asks_for_table_1(whole) else 0


def _items(sentence: Words, at: int) -> tuple[list[_Item], int]:
    words, end, found = row(sentence), at, list[_Item]()
    while stop := end_of(_ITEM, words, at) or end_of(_ALWAYS_THERE, words, at):
        end = (end_of(_ITEM, words, at) and end_of(_LOOK_BACK, words, stop)) or stop
        if end_of(_ITEM, words, at):
            if (item := _item(sentence[at:stop], sentence[stop:end])) is None:
                return [], 0
            found.append(item)
        if not (at := end_of(_AND, words, end)):
            break
    return found, end


def _item(said: Words, look_back: Words) -> _Item | None:
    words = row(said)
    kinds = (kind for kind, match in family("visit").items() if any(len(words) in match(words, n) for n in range(9)))
    topic = next((token.topics[0] for token in said if token.topics), None) or Topic("visit", next(kinds, ""))
    lab, counted = topic.domain == "measurement", has("number of", said)
    if topic.domain == "visit" and topic.name not in ("inpatient", "outpatient", "emergency"):
        return None
    if has("<last>|<stat.mean>", said) and not (lab or counted):
        return None
    days = _days([token.text for token in look_back]) if look_back else None
    if look_back and not 0 < (days or 0) <= LONGEST:
        return None
    return _Item(topic, "count" if counted else "last" if lab else "any", days, has(_EARLIER, said))


def _days(words: list[str]) -> int:
    at, unit = next((n, days) for n in range(len(words)) for days, is_it in family("unit").items() if is_it(words, n))
    said = words[at - 1].replace(",", "")
    if said[0].isdigit():
        return int(said) * int(unit) if said.isdigit() else 0
    return (named_number(said) or 1) * int(unit)


def _named(items: list[_Item]) -> list[Named]:
    """A look-back that only the last item has is that of all. A value can be of the day of entry."""
    shared = items[-1].days if all(item.days is None for item in items[:-1]) else None
    found = []
    for item in items:
        days = item.days or (None if item.history else shared)
        window = Window(INDEX, Range(days and -days, 0 if item.figure == "last" else -1))
        found.append((Events((item.topic,), windows=(window,)), item.figure))
    return list(dict.fromkeys(found))
