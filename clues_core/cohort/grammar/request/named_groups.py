"""An "and" that stands between groups, as in "the survival for lung cancer and pancreatic cancer"."""

from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.request.first_treatment import plain_first_treatment
from clues_core.cohort.grammar.request.idioms import has, row, standing_for
from clues_core.cohort.grammar.request.parts.items import Words, unfit
from clues_core.cohort.grammar.tokens import Token
from clues_core.cohort.grammar.unread import Unanswerable

_MEASURED = "<other_measure>|<stay>|rates|<discontinuation>|persistence"
_OUTCOME = "(<survival>|<mortality>|rate|rates|<discontinuation>|persistence)"
_WHO = "(<users>|initiators|starters|<patients>)"
_ENDS = ".|?|,|<by>|in §year"
# The words up to the "and", and those after it.
_GROUPS = (
    (f"(in|of|for|among) <term> {_WHO}", f"[in|of|for|among] <term> {_WHO}"),
    (f"{_OUTCOME} (for|in|of) §condition [, §condition] [,]", f"[for|in] §condition ({_ENDS})"),
    (f"{_OUTCOME} (for|of) (§drug|§procedure) [, <term>] [,]", f"[for] (§drug|§procedure) ({_ENDS})"),
    (
        "(rates|risks|<stat> §measurement) [of [a|an] (§condition|<visit>|<death>)] for (§drug|§procedure)",
        "for (§drug|§procedure)",
    ),
    ("(rates|risks) [of [a|an] (§condition|<visit>|<death>)] (on|with) §drug , §drug [, §drug] [,]", "[on] §drug"),
    ("age at [first] diagnosis (of|for) §condition", f"[of|for] §condition ({_ENDS})"),
    ("<stay> for §condition [, §condition] [,]", f"[for] §condition ({_ENDS})"),
    ("<stat> §measurement in §condition", f"[in] §condition ({_ENDS})"),
    ("(in|among) <stage>", "[in|among] <stage>"),
    ("<people> [aged] <compare> §number", f"[aged] <compare> §number ({_ENDS})"),
)
_ERA = "§year (-|to|through) §year"
_FOR_EACH = "(,|.|?|with|and) [with|and] [give|show] [the] [<patients>] (count|counts|numbers)"
_FOR_EACH += " for each [one|<medicine>] [please]"
_HAS_ROWS = "<commonest>|top|<versus>|<by>|(each|every) (year|quarter|month)|yearly|annual|monthly|quarterly"
_FOLLOWED = "<survival>|<mortality>|<risk>|<incidence>|<stat>|persistence"
_AUXILIARIES = ("do", "does", "did", "are", "is", "were", "was", "have", "has", "had")
_USE = "take|use|receive|get|have|had|taken|used|received|taking|using|receiving|on|prescribed|given|undergo|undergone"
_YES_AND_NO = "|".join(f"{verb} (and|or|/) {verb} not" for verb in _AUXILIARIES)
# Both sides of one term, which is left to follow.
_BOTH_SIDES = (
    f"[who] ({_YES_AND_NO}) ({_USE}|treated with|diagnosed with)",
    f"[who] ({_USE}) (and|or) (do|did) not ({_USE})",
    f"[who (were|have|had)] ever (and|or|/) never ({_USE}|treated with)",
    "[who (were|are)] (treated (and|or) (not treated|untreated) with|exposed (and|or) (not exposed|unexposed) to)",
)
# A share with both sides as all that it asks. As two groups, they would become whom it is out of.
_SHARE_OF_BOTH = (
    "<percentage> [of them|of [the|all] (<people> with <term>|<term> <people>)] [who] [are|were]"
    f" (with and without|({_USE}) and (do|did) not ({_USE})|({_USE}) §drug <versus> (do|did) not) [[a|an|any] <term>]"
    " [in §year] (.|?)"
)


def with_groups_named(tokens: Words) -> Words:
    """Few patients are in both groups, and a figure for those few would look like the one that was asked for."""
    tokens = _eras(_both_sides(_each_of(_counts_for_each(tokens))))
    if has(_SHARE_OF_BOTH, [*tokens, Token(".", ".")]):
        raise Unanswerable("That asks for two shares. Ask for one side, as in “what percentage received …?”.")
    if not has(_MEASURED, tokens) or has("both|<versus>|<comparing>|§include|§exclude|<excluding>", tokens):
        return tokens
    words = [*row(tokens), "."]
    for one, other in _GROUPS:
        for at in range(len(tokens)):
            end = end_of(one, words, at)
            if end and words[end] == "and" and end_of(other, words, end + 1) and not _is_a_range(tokens[at : end + 4]):
                return _versus(tokens, end)
    return tokens


def _both_sides(tokens: Words) -> Words:
    """Those "who do and do not take warfarin" are those with and without it."""
    words = [*row(tokens), "."]
    for at in range(len(tokens)):
        end = max(end_of(pattern, words, at) for pattern in _BOTH_SIDES)
        if end and end_of("[a|an|any] <term>", words, end):
            return [*tokens[:at], *standing_for(tokens[at:end], ["with", "and", "without"]), *tokens[end:]]
        if end_of(_YES_AND_NO, words, at):
            return _versus(tokens, at + 1)
    return tokens


def _counts_for_each(tokens: Words) -> Words:
    """After "A, B or C", that asks for a figure for each. A table has them anyway."""
    words = [*row(tokens), "."]
    at = start_of(f"{_FOR_EACH} (.|?)", words)
    if at is None:
        return tokens
    end = end_of(_FOR_EACH, words, at)
    before, links = tokens[:at], {words[n] for n in range(at) if end_of("(or|and) <term>", words, n)}
    if plain_first_treatment(tokens) or (has("<medicine>", tokens[at:end]) and not links):
        return tokens
    if has(_HAS_ROWS, before) and not has("<medicine>", tokens[at:end]):
        return [*before, *tokens[end:]]
    if len(links) != 1 or has("first|both", before):
        unfit(tokens[at:end], "Name the groups, as in “warfarin versus apixaban”.")
    return [*before, *standing_for(tokens[at:end], ["separately"]), *tokens[end:]]


def _each_of(tokens: Words) -> Words:
    """The number "on each of A, B and C" is one for each."""
    words = [*row(tokens), "."]
    for at in range(len(tokens)) if not has("been|ever|[<compare>] <quantity> <nouns>", tokens) else ():
        start = end_of("(for|on|taking) each of", words, at)
        end = start and end_of("§drug [, §drug] [, §drug] [, §drug] (,|[,] and) §drug (.|?|in)", words, start)
        if end:
            between = standing_for(tokens[at:start], ["versus"])
            listed = [token for drug in tokens[start : end - 1] if drug.topics for token in (*between, drug)]
            return [*tokens[:at], *standing_for(tokens[at:start], ["on"]), *listed[1:], *tokens[end - 1 :]]
    return tokens


def _eras(tokens: Words) -> Words:
    """The survival of those "diagnosed in 2005-2012 and in 2013-2020" is not of those diagnosed in both."""
    words = [*row(tokens), "."]
    for at in range(len(tokens)) if has(_FOLLOWED, tokens) and not has("both|<versus>", tokens) else ():
        end = end_of(f"(in|from|during) {_ERA}", words, at)
        if end and end_of(f"and [in|from|during] {_ERA}", words, end):
            return _versus(tokens, end)
    return tokens


def _versus(tokens: Words, at: int) -> Words:
    return [*tokens[:at], *standing_for(tokens[at : at + 1], ["versus"]), *tokens[at + 1 :]]


def _is_a_range(tokens: Words) -> bool:
    """ "Over 40 and under 75"."""
    return has("(<compare.over>|<compare.from>) §number and [aged] (<compare.under>|<compare.upto>)", tokens)
