"""Words that point to the drugs of a list, as "both drugs" and "the other drug" do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import and_

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.request.parts.items import Words, say, unfit
from clues_core.cohort.grammar.tokens import Token
from clues_core.records.definition import Topic

_OTHERS = (Topic("drug", "\nthe other groups' drugs"),)
_NOUN = "(drug|drugs|medication|medications|agent|agents|treatment|treatments)"
_THE_OTHER = f"the (other|comparator) {_NOUN}"
_ANY_OF_THEM = f"either [study] {_NOUN}|(any|either) of (the|these) (two|three|four) [{_NOUN}]|any of these {_NOUN}"
_NONE_OF_THEM = f"neither {_NOUN}|none of (the|these) (two|three|four) [{_NOUN}]|none of these {_NOUN}"
_LINK = "[<users>|initiators|starters] (,|[,] (or|and)|<versus>) [[<new>] <users> of]"
_WASHOUT = "(washout|wash out) [period] [of <quantity> <unit>] (for|of|from|on)"
_HOW_MANY = {"both": 2, "either": 2, "neither": 2, "two": 2, "three": 3, "four": 4}


def with_the_drugs(tokens: Words) -> Words:
    """Each drug of the one list in place of "either drug". A washout "for both" is of each too."""
    for at in reversed(range(len(tokens))):
        words = row(tokens)
        washout = any(end_of(_WASHOUT, words, start) == at > 0 for start in range(max(at - 7, 0), at))
        none = end_of(_NONE_OF_THEM, words, at)
        end = none or end_of(_ANY_OF_THEM + f"|(both|all [three|four]) [study] {_NOUN}" * washout, words, at)
        drugs = _listed(tokens[:at]) if end else []
        if drugs and all(_HOW_MANY.get(word, len(drugs)) == len(drugs) for word in words[at:end]):
            span = (tokens[at].span[0], tokens[end - 1].span[1])
            said = say("no" * bool(none), _either(drugs))
            tokens = [*tokens[:at], *(replace(token, span=span) for token in said), *tokens[end:]]
    return tokens


def _listed(tokens: Words) -> Words:
    """Nothing where there are several lists of drugs."""
    words, lists = row(tokens), list[Words]()
    for at in (at for at, word in enumerate(words) if word == "§drug"):
        linked = any(words[n] == "§drug" and end_of(_LINK, words, n + 1) == at for n in range(max(at - 7, 0), at))
        lists += [[]] * (not linked)
        lists[-1] = [*lists[-1], tokens[at]]
    found = {tuple(token.topics for token in one): one for one in lists if len(one) > 1}
    named = list({token.topics: token for one in lists for token in one}.values())
    return next(iter(found.values())) if len(found) == 1 else named * (len(named) == 2)


def _either(drugs: Words) -> Words:
    return [token for at, drug in enumerate(drugs) for token in say("or" * bool(at), [drug])]


def with_the_other_marked(tokens: Sequence[Token]) -> Words:
    """As one term, until the groups are known. Who "never" took it is told by the start, not by what came later."""
    found = list(tokens)
    for at in reversed(range(len(found))):
        if end := end_of(_THE_OTHER, row(found), at):
            span = (found[at].span[0], found[end - 1].span[1])
            never = has("never", found[max(at - 3, 0) : at]) and row(found[end : end + 1]) in ([], *map(list, ".,?"))
            found[at:end] = say("prior" * never, [Token("the other drug", "the other drug", False, _OTHERS, span=span)])
    return found


def with_the_others(questions: Sequence[Sequence[Token]]) -> tuple[tuple[Token, ...], ...]:
    """In each group's question, the drugs that set the other groups apart."""
    drugs = [Counter(t for t in one if row([t]) == ["§drug"] and t.topics != _OTHERS) for one in questions]
    own = [list(one - reduce(and_, drugs)) for one in drugs]

    def said(token: Token, group: int) -> Words:
        if token.topics != _OTHERS:
            return [token]
        if not all(own):
            unfit([token], "Name the drug, as in “censoring at a switch to warfarin”.")
        others = [drug for at, one in enumerate(own) if at != group for drug in one]
        return say("(", _either(others), ")") if others[1:] else others

    return tuple(tuple(t for token in one for t in said(token, at)) for at, one in enumerate(questions))
