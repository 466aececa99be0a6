"""What is given in place of a figure that the records cannot give as it was asked for. A note says so each time."""

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.request.idioms import has, row, standing_for
from clues_core.cohort.grammar.request.parts.items import Words

_MID_YEAR = "[the] mid year [observed] population"
_AS_DENOMINATOR = f"[,] [using|based on|with|over] {_MID_YEAR} [as [the] denominator] [,]"
_SCALE = "per §number [<patients>]"


def with_stand_ins(tokens: Words, choices: Choices) -> Words:
    return _with_horizons(_in_person_years(tokens, choices), choices)


def _in_person_years(tokens: Words, choices: Choices) -> Words:
    at = start_of(_AS_DENOMINATOR, row(tokens))
    if at is None or not has("<mortality>|<incidence>|rate", tokens) or has("<prevalence>", tokens):
        return tokens
    said = tokens[at : end_of(_AS_DENOMINATOR, row(tokens), at)]
    rest = [*tokens[:at], *tokens[at + len(said) :]]
    scale = start_of(_SCALE, row(rest))
    if scale is None:
        return tokens
    choices.notes.append("The denominator is the person-years observed, of which a mid-year population is an estimate.")
    return [*rest[: scale + 2], *standing_for(said, ["person", "years"]), *rest[end_of(_SCALE, row(rest), scale) :]]


def _with_horizons(tokens: Words, choices: Choices) -> Words:
    words = row(tokens)
    at = start_of("<cumulative>", words)
    estimated = has("competing|competes|~censor|censoring", tokens) or has("plot|draw|curve", tokens)
    if at is None or not (estimated and has("<after>", tokens)) or has("<unit>|§year|lifetime|ever|age", tokens):
        return tokens
    choices.notes.append("The question names no time, and a cumulative incidence is given at one.")
    return [*tokens[:at], *standing_for(tokens[at : at + 1], ["1", ",", "3", "and", "5", "year"]), *tokens[at:]]
