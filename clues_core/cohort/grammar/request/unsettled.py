"""Wordings that the grammar would take in a sense that is seldom meant."""

from collections.abc import Sequence

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.tokens import Token
from clues_core.errors import Declined

_WHY = {
    "(within|in|during) (a|any|one|the same) [single] calendar year (.|?|,)": (
        "The planner cannot test each calendar year apart. Name one, or say “within 12 months of each other”."
    ),
    "<quantity> [<or_more>] <nouns> including": "It is unclear what that number is of. Say “at least 3 of …”.",
    "<risk> of [a|an] <term> and [a|an] (<term>|death)": "Ask for one outcome at a time, or join them with “or”.",
    "rank [the] <term> by [the] number of <nouns>": "A ranking is by the number of patients.",
    "ever §observation <versus> never": "Name each group, as in “smokers versus ex-smokers versus never smokers”.",
}
_HAD_NEVER = "had never (had|been|undergone|received|<verb.prescribed>)"


def check_settled(tokens: Sequence[Token]) -> None:
    for pattern, why in _WHY.items():
        if has(pattern, [*tokens, Token(".", ".")]):
            raise Declined(why)
    if has("§year", tokens[:4]) and has(_HAD_NEVER, tokens):
        raise Declined("It is unclear until when “never” holds. Put the date after it, as in “… by the end of 2022”.")
