"""An "and" that stands between groups, as in "the survival for lung cancer and pancreatic cancer"."""

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row, standing_for
from clues_core.cohort.grammar.request.parts.items import Words

_MEASURED = "<other_measure>|rates|<discontinuation>"
_OUTCOME = "(<survival>|<mortality>|rate|rates|<discontinuation>|persistence)"
_WHO = "(<users>|initiators|starters|<patients>)"
_ENDS = ".|?|,|<by>|in §year"
# The words up to the "and", and those after it.
_GROUPS = (
    (f"(in|of|for|among) <term> {_WHO}", f"[in|of|for|among] <term> {_WHO}"),
    (f"{_OUTCOME} (for|in|of) §condition [, §condition] [,]", f"[for|in] §condition ({_ENDS})"),
    (f"{_OUTCOME} (for|of) (§drug|§procedure) [, <term>] [,]", f"[for] (§drug|§procedure) ({_ENDS})"),
    ("age at [first] diagnosis (of|for) §condition", f"[of|for] §condition ({_ENDS})"),
    ("<stat> §measurement in §condition", f"[in] §condition ({_ENDS})"),
    ("(in|among) <stage>", "[in|among] <stage>"),
    ("<people> [aged] <compare> §number", f"[aged] <compare> §number ({_ENDS})"),
)


def with_groups_named(tokens: Words) -> Words:
    """Few patients are in both groups, and a figure for those few would look like the one that was asked for."""
    if not has(_MEASURED, tokens) or has("both|<versus>|<comparing>|§include|§exclude|<excluding>", tokens):
        return tokens
    words = [*row(tokens), "."]
    for one, other in _GROUPS:
        for at in range(len(tokens)):
            end = end_of(one, words, at)
            if end and words[end] == "and" and end_of(other, words, end + 1) and not _is_a_range(tokens[at : end + 4]):
                return [*tokens[:end], *standing_for(tokens[end : end + 1], ["versus"]), *tokens[end + 1 :]]
    return tokens


def _is_a_range(tokens: Words) -> bool:
    """ "Over 40 and under 75"."""
    return has("(<compare.over>|<compare.from>) §number and [aged] (<compare.under>|<compare.upto>)", tokens)
