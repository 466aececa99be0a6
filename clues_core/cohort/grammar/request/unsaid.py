"""Words that a request leaves out because it has said them already."""

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.request.parts.items import Words, say

_COUNTED = "(<quantity> [<or_more>]|single) (prescription|prescriptions|fill|fills|dispensings)|number of fills"
_USERS = "§drug (<users>|initiators|starters)|(<users>|initiators) of §drug|(started|starting) §drug"
_LEFT = "discharged [alive] (after|following|from|with)"


def completed(tokens: Words) -> Words:
    return _from_discharge(_of_their_drug(tokens))


def _of_their_drug(tokens: Words) -> Words:
    """The "two fills" of statin users are of a statin."""
    words, drugs = row(tokens), list({t.topics: t for t in tokens if row([t]) == ["§drug"]}.values())
    for at in range(len(tokens)) if len(drugs) == 1 and has(_USERS, tokens) and not has("§include", tokens) else ():
        end = end_of(_COUNTED, words, at)
        if end and not end_of("(of|for) (<term>|a|an|any|it|the|other|anything)|<term>", words, end):
            return say(tokens[:end], "of", drugs, tokens[end:])
    return tokens


def _from_discharge(tokens: Words) -> Words:
    """For those "discharged after" a stay, "within 30 days" starts then."""
    words = [*row(tokens), "."]
    left = next((at for at in range(len(tokens)) if end_of(_LEFT, words, at)), len(tokens))
    for at in range(left, len(tokens)):
        if (end := end_of("within <quantity> <unit>", words, at)) and words[end] in (".", "?", ","):
            return say(tokens[:end], "of discharge", tokens[end:])
    return tokens
