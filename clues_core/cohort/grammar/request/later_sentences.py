"""Sentences that would pass for one more criterion, although they widen, define or limit what was said before."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NoReturn

from clues_core.cohort.grammar.phrases import matcher, names_events
from clues_core.cohort.grammar.request.idioms import has, has_each, row, sentences
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import Unread
from clues_core.records.definition import CountPatients, CountRecords, Measure

_CRITERION = "would be taken for a criterion. Say it in the question itself."
_MAY_WIDEN = "could add patients or leave some out. Say “or”, or “only”."
_OF_YOURS = "is about your practice, and would be taken for a criterion."
_NOT_YET = "may not say what happened, and would be taken for a criterion. Leave it out, or say “only those who …”."
_DEFINES = "as [a|an|the] (case|cases|event|events|outcome)|count (a|an) (<visit>|<noun>) if"
_MOVES_THE_INDEX = "(second|last|later) [one|<noun>] (as|is|=) [the] (index|entry)|index = the second"
_MOVES_THE_INDEX += "|(entry|entering|index|indexed|indexing) (on|at) the second (one|.|,)"
_ALSO = "also (show|give|report|tell|list|calculate|compute|estimate|provide|include|want|need|like)"
_RECORDS = "<term>|<visit>|<setting>|<admitted>|<readmission>|readmissions|<death>"
# Of a sentence after the question. Each pattern of a key, parted by " & ", must be in it.
_WHY = {
    "^ (include|count) (anyone|anybody) (with|on|taking)|^ include <patients> (on|taking) & <term>": _MAY_WIDEN,
    "^ (include|count) [both] <term> [(and|or) <term>] $": _MAY_WIDEN,
    "~include|~count & too|as well|also (count|counts) & <term>|<death>": _MAY_WIDEN,
    "^ we [<adverb>] (~stop|~start|~begin|~prescribe|~switch|~introduce|~give) & §drug|it": _OF_YOURS,
    f"(can|may) be included|(fine|ok|okay) if & {_RECORDS}": "allows what is allowed anyway, and would require it.",
    f"^ any & will do|counts|qualifies|is (fine|ok|okay|acceptable) & {_RECORDS}|reason": _MAY_WIDEN,
    f"^ (i|we) [<be>|would] (~hope|~plan|planning|~aim|~intend|~try|trying|was in) & {_RECORDS}": _OF_YOURS,
    f"^ they (will|might|may|could|are (due|at risk)) & {_RECORDS}": _NOT_YET,
    "^ they should (be (on|taking)|take|switch)": _NOT_YET,
    "^ [it|they|that] (does|do) not (have|need) to": "allows what is allowed anyway, and would rule it out.",
    f"^ [a|the] (case|cases) (is|are|must|need|needs|have|means) & {_RECORDS}": _CRITERION,
    "^ (it|the (<term>|<noun>|bleed)) (must|should|has to) be (in|from|during|diagnosed in|made in|recorded in)"
    "|^ (only|using [only]) (<nouns.measurement>|<nouns.any>) (in|from) §year"
    "|^ only [count] (those|<visit>|stays|readmissions) for": "limits a record. Say it right after that record.",
}
_ONLY_COUNT = "^ (only (count|include)|count only)"
_OF_PATIENTS = "(count|want|mean) (distinct|unique) <patients>|count (each|every) <patients> [only|just] once"
_PERSONS = "<term> <people>|<first>|<new>|newly"
_OF_RECORDS = "(count|mean) (<visit>|<nouns>|stays) [,] (not|rather than) <patients>"


def check_it_adds(sentence: list[Token], whole: list[Token]) -> None:
    before = list(takewhile(lambda token: token is not sentence[0], whole))
    at = next((at for at, token in enumerate(sentence) if has("~count|counting|treat|treating", [token])), None)
    if has(_DEFINES, sentence) and at is not None and has("<measure>", [*before, *sentence[:at]]):
        _decline(sentence[at * (row(sentence)[at] != "counts") :], _CRITERION)
    if has(_MOVES_THE_INDEX, sentence):
        _decline(sentence, "moves the index. Say “before their second diagnosis”, or use the form.")
    if sentence[0].text[0] == "§" or not before:
        return
    if has("<measure>", before) and all(has(one, sentence) for one in (_ALSO, "<measure>", f"{_RECORDS}|age")):
        _decline(sentence, "asks for a second figure. Ask for one at a time.")
    marked = [Token("^", "^"), *(token for token in sentence if token.text not in ".?!"), Token("$", "$")]
    for patterns, why in _WHY.items() if has("<measure>", before) and not has("how|what|which", sentence) else ():
        if has_each(patterns, marked):
            _decline(sentence, why)
    narrows = has(_ONLY_COUNT, marked) and has(_RECORDS, sentence) and not has("<people>|first", sentence)
    if narrows and has("(<incidence>|<risk>|rate|<percentage>) of", before):
        _decline(sentence, "could limit the outcome or the patients. Say it in the question.")
    further = matcher("and|(what|how) about")(row(sentence), 0) and sentence[-1].text == "?" and has("<term>", sentence)
    combines = has("§include", whole) and has("(any|one|either) [one] of|either|optional", sentence)
    if (further or combines) and not has("<measure>", sentence):
        said = typed(sentence).rstrip(".?")
        raise Unread(f"It is unclear how “{said}” goes with the rest. Ask one question at a time.", [said], sentence)


def check_unit(tokens: Sequence[Token], measure: Measure) -> None:
    """What the request says is counted must hold of the reading."""
    for at, token in enumerate(tokens) if measure == CountPatients() and not has(_PERSONS, tokens) else ():
        if token.topics and names_events(token) and has("how many", tokens[max(at - 2, 0) : at]):
            _decline([token], "would be counted as patients. Ask “How many patients had …?”.")
    other = _OF_PATIENTS if isinstance(measure, CountRecords) else _OF_RECORDS if measure == CountPatients() else ""
    for sentence in list(sentences(tokens))[1:] if other else ():
        if has(other, sentence):
            _decline(sentence, "asks for another unit than the question does. Say it in the question itself.")


def _decline(words: list[Token], why: str) -> NoReturn:
    said = typed(words).rstrip(".?")
    raise Unread(f"“{said}” {why}", [said], words)
