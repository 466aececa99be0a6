"""Words that point to the terms of a list, as "all three", "either drug" and "the other drug" do."""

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
_HAVING = "have|has|had|take|took|taking|received|started|starting|used|on|with"
_CLOSES = ".|?|,|in|on|at|during|within|before|after|by"
_HOW_MANY = {"both": 2, "either": 2, "neither": 2, "two": 2, "three": 3, "four": 4}


def with_the_terms(tokens: Words) -> Words:
    """Each term of the one list in place of "either drug" or "all three". A washout "for both" is of each too."""
    for at in reversed(range(1, len(tokens))) if has("both|either|neither|any|all|none", tokens) else ():
        if found := _any_of_them(tokens, at) or _all_of_them(tokens, at):
            end, said = found
            span = (tokens[at].span[0], tokens[end - 1].span[1])
            tokens = [*tokens[:at], *(replace(token, span=span) for token in said), *tokens[end:]]
    return tokens


def _any_of_them(tokens: Words, at: int) -> tuple[int, Words] | None:
    words = row(tokens)
    washout = any(end_of(_WASHOUT, words, start) == at for start in range(max(at - 7, 0), at))
    none = end_of(_NONE_OF_THEM, words, at)
    end = none or end_of(_ANY_OF_THEM + f"|(both|all [three|four]) [study] {_NOUN}" * washout, words, at)
    drugs = _listed(tokens[:at], "§drug", words[at:end]) if end else []
    if drugs and words[at - 1] == "or" and none:
        unfit(tokens[at:end], "Ask for each group apart.")
    return (end, say("no" * bool(none), _joined(drugs, "or"))) if drugs else None


def _all_of_them(tokens: Words, at: int) -> tuple[int, Words] | None:
    words = row(tokens)
    if end := end_of(f", <term> [,] or both [{_NOUN}]", words, at):  # "A, B or both"
        alone = has("<term>", tokens[at - 1 : at]) and end_of(_CLOSES, [*words, "."], end)
        return (end, say("or", [tokens[at + 1]])) if alone else None
    end = end_of(f"(both|all (three|four)) [{_NOUN}|conditions]", words, at)
    if not (end and has(_HAVING, tokens[at - 1 : at]) and end_of(_CLOSES, [*words, "."], end)):
        return None
    kinds = ("§drug", "§condition") if words[at - 1] in ("have", "has", "had", "with") else ("§drug",)
    kind = next((word for word in reversed(words[:at]) if word in kinds), "")
    terms = _listed(tokens[:at], kind, words[at:end])
    if terms and has("<versus>|~compare", tokens):  # within a group, both is the other one too
        return end, say("the other drug")
    said = end > at + 1 and words[end - 1] not in _HOW_MANY
    return (end, say("both" * (len(terms) == 2), _joined(terms, "and"))) if terms and (said or "or" in words) else None


def _listed(tokens: Words, kind: str, pointing: list[str]) -> Words:
    """Nothing where there are several lists of such terms, or where they are not as many as the words say."""
    words, lists = row(tokens), list[Words]()
    for at in (at for at, word in enumerate(words) if word == kind):
        linked = any(words[n] == kind and end_of(_LINK, words, n + 1) == at for n in range(max(at - 7, 0), at))
        lists += [[]] * (not linked)
        lists[-1] = [*lists[-1], tokens[at]]
    found = {tuple(token.topics for token in one): one for one in lists if len(one) > 1}
    named = list({token.topics: token for one in lists for token in one}.values())
    terms = next(iter(found.values())) if len(found) == 1 else named * (len(named) == 2 and kind == "§drug")
    return terms * all(_HOW_MANY.get(word, len(terms)) == len(terms) for word in pointing)


def _joined(terms: Words, link: str) -> Words:
    return [token for at, term in enumerate(terms) for token in say(link * bool(at), [term])]


def with_the_other_marked(tokens: Sequence[Token]) -> Words:
    """As one term, until the groups are known. Who "never" took it is told by the start, not by what came later."""
    found, words = list(tokens), row(tokens)
    for at in reversed(range(len(found))):
        if end := end_of(_THE_OTHER, words, at):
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
        return say("(", _joined(others, "or"), ")") if others[1:] else others

    return tuple(tuple(t for token in one for t in said(token, at)) for at, one in enumerate(questions))
