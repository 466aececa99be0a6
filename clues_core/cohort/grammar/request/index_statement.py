"""A sentence that declares the index, as "Index is the first prescription" or "Use each patient's first stay"."""

from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for
from clues_core.cohort.grammar.request.parts.items import Words, say

_INDEX = "[the] (index [date|event]|[cohort] entry [date]|time zero) (is|=|:|will be) [the date of|at|on]"
_INDEX += "|index [<patients>|them|each patient] (on|at)"
_INDEX += "|(<patients>|they) (enter|join) [the (cohort|study)] (at|on|with) [the date of]"
_USE = "(use|take) [only]"
_FIRST = "[the|their|each <patients>] <first>"
_ONCE = "(per|for each) <patients>"
_AS_INDEX = "as [the] (index [date|event]|time zero)"
_LABEL = "\\( index [date|event] [(=|is|:) [the] first (diagnosis|prescription|exposure|one)] \\)"
_NOUNS = {
    "diagnosis": "diagnosis|§condition",
    "prescription": "prescription|exposure|dispensing|fill|§drug",
    "procedure": "procedure|surgery|session|§procedure",
    "visit": "<visit>|stay",
}


def with_the_index(tokens: Words) -> tuple[Words, list[Words]]:
    """As a criterion, with the setting that holds the planner to it."""
    tokens, settings = _without_label(tokens)
    said = list(sentences(tokens))
    kept: Words = []
    for sentence in said:
        words, opens = row(sentence), sentence is said[0]
        declared = end_of(_INDEX, words, 0) * (not opens or (len(said) > 1 and not has("<measure>", sentence)))
        used = end_of(_USE, words, 0) * (not opens)
        start = end_of(_FIRST, words, declared or used) if declared or used else 0
        kind = _kind(sentence[start : start + 3]) if start else ""
        closes = next((at for at in range(start, len(words)) if end_of(f"{_ONCE}|{_AS_INDEX}", words, at)), 0)
        if not kind or not (declared or closes or has("each", sentence[:start])) or settings:
            kept += sentence
            continue
        end = end_of(f"{_ONCE}|{_AS_INDEX}", words, closes) if closes else 0
        rest = [*sentence[start:closes], *sentence[end:]] if closes else sentence[start:]
        kept += [*standing_for(sentence[:start], ["include", "patients", "with", "their", "first"]), *rest]
        term = [token for token in sentence[start : start + 3] if token.topics][: kind != "visit"]
        settings.append(say("entering on their first", kind, term))
    return kept, settings


def _without_label(tokens: Words) -> tuple[Words, list[Words]]:
    """An item of a list can say it in brackets: "First metformin in 2020 (index)"."""
    for sentence in sentences(tokens):
        words = row(sentence)
        terms = [token for token in sentence if token.topics]
        if (at := start_of(_LABEL, words)) is not None and len(terms) == 1 and (kind := _kind(sentence[:at])):
            gone = set(map(id, sentence[at : end_of(_LABEL, words, at)]))
            setting = say("entering on their first", kind, terms * (kind != "visit"))
            return [token for token in tokens if id(token) not in gone], [setting]
    return tokens, []


def _kind(words: Words) -> str:
    """Of "a stroke admission", the last word tells."""
    return "visit" if has(_NOUNS["visit"], words) else next((k for k, nouns in _NOUNS.items() if has(nouns, words)), "")
