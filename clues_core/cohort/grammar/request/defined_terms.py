"""A term that the request defines, as in "Anemia is defined as a hemoglobin below 12", gives way to its definition."""

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.request.parts.items import Words, say
from clues_core.cohort.grammar.tokens import typed
from clues_core.cohort.grammar.unread import Unread

_AGAIN = "§condition (is|are|was) defined (as|by)|define §condition as|where §condition (is|means)|§condition means"
_MEMBERS = "§drug (are|means|(is|are) defined as)|by §drug (i|we) mean|(that|this) means"
_VALUE = "[of] (<compare> §number [§word / §word|%|mmhg]|§number [§word / §word|%|mmhg] (<or_more>|<or_less>))"
_LAB = f"[a|an|any] §measurement [<noun.measurement>] {_VALUE}"
_PLAIN = f"{_LAB}|[a|an|either] <term> [, <term>] [, <term>] [,] or [a|an] <term>"
_OF_IT = "(<prevalence>|<incidence>|<risk>|rate) of [a|an] §condition"


def _with_members(tokens: Words) -> Words:
    """ "By NSAIDs I mean ibuprofen and naproxen": any one of them, in place of the class."""
    words = [*row(tokens), "."]
    for at in (at for at in range(1, len(tokens)) if words[at - 1] in (".", "?")):
        start = end_of(_MEMBERS, words, at)
        end = end_of("§drug [, §drug] [, §drug] [, §drug] [,] (and|or) §drug (.|?)", words, start) if start else 0
        named = {token.topics for token in tokens[at:start] if token.topics}
        uses = [n for n in range(at) if words[n] == "§drug" and (not named or tokens[n].topics in named)]
        if end and len(uses) == 1:
            members = [say("or", [token]) for token in tokens[start:end] if token.topics]
            return say(tokens[: uses[0]], members[0][1:], *members[1:], tokens[uses[0] + 1 : at], tokens[end:])
    return tokens


def with_definitions(tokens: Words) -> Words:
    tokens = _with_members(tokens)
    words = [*row(tokens), "."]
    for at in range(1, len(tokens)):
        if (end := end_of(_AGAIN, words, at)) and words[at - 1] in (*".?,;", "and"):
            return _replaced(tokens, at - (words[at - 1] in (",", ";", "and")), end)
        end = end_of(", defined (as|by)", words, at)
        if end and words[at - 1] != "§condition" and not has(".|?|<discontinuation>", tokens[:at]):
            return _replaced(tokens, at, end)
        if words[at - 1] == "§condition" and (end := end_of(f"\\( [defined as] ({_LAB}) \\)", words, at)):
            start = end_of("\\( [defined as]", words, at)
            return [*tokens[: at - 1], *tokens[start : end - 1], *tokens[end:]]
    return tokens


def _replaced(tokens: Words, start: int, meaning: int) -> Words:
    """A definition that cannot take the term's place is declined where it would be taken for a criterion."""
    words, named = [*row(tokens), "."], {token.topics for token in tokens[start:meaning] if token.topics}
    uses = [at for at in range(start) if words[at] == "§condition" and (not named or tokens[at].topics in named)]
    end = end_of(_PLAIN, words, meaning)
    if len(uses) == 1 and end and words[end] in (".", "?"):
        after = tokens[end + (words[start - 1] in ".?") :]
        return [*tokens[: uses[0]], *tokens[meaning:end], *tokens[uses[0] + 1 : start], *after]
    last = next(at for at in range(meaning, len(words)) if words[at] in (".", "?"))
    others = {token.topics for token in tokens[meaning:last] if token.topics} - {tokens[at].topics for at in uses}
    measured = any(end_of(_OF_IT, words, at) - 1 in uses for at in range(start))
    if uses and (measured or (others and named)) and not has("§include", tokens):
        said = typed(tokens[start:last]).strip(" ,")
        raise Unread(
            f"“{said}” would be taken for a criterion. Say it in place of the term.", [said], tokens[start:last]
        )
    return tokens
