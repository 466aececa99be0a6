"""Several stages or types of a disease: "stage 3 CKD or worse", "CKD stage 3 to 5", "type 1 or 2 diabetes"."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from clues_core.cohort.grammar.phrases import end_of, matcher, start_of
from clues_core.cohort.grammar.tokens import Token, tokenise
from clues_core.records.definition import Topic

Meanings = Callable[[Sequence[str]], tuple[Topic, ...]]
_WORSE = "(or|and) (worse|higher|above|greater|later|up|beyond|more (advanced|severe))|+"
# From one stage to another is no range.
_FROM_ONE = "(time|long|~go|~move|~progress|progression|~advance|~worsen|transition) from [§word] [§word] [§word] $"
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}
KINDS = frozenset({"stage", "stages", "type", "types"})
_SMOKING = "smokers versus ex-smokers versus never smokers"
_BY_SMOKING = {
    "<by> smoking status (?|.|,)": "in",
    "(<distribution> of|describe) smoking status (among|in)": "number of",
    "smoking status <distribution> (among|in)": "number of",
}
_BEFORE_A_STAGE = ("to", "or", "and", "have", "reach", "reached", "develop", "developed", "versus", "vs", "a", "first")
_LAST = 5
_END_STAGE = "end stage renal disease"  # which vocabularies list beside stage 5, or in its place
_NUMBERS = frozenset(map(str, range(1, _LAST + 1)))


def with_stages(tokens: list[Token], meanings: Meanings) -> list[Token]:
    """Each stage that the vocabulary has, as alternatives in brackets. The first must exist."""
    for at, token in enumerate(tokens):
        if token.text in KINDS and not token.topics and (found := _stages(tokens, at, meanings)):
            start, end, listed = found
            span = (tokens[start].span[0], tokens[end - 1].span[1])
            between = [part for term in listed for part in (Token("or", "or"), term)][1:]
            whole = [Token("(", "("), *between, Token(")", ")")] if listed[1:] else listed
            return with_stages([*tokens[:start], *(replace(t, span=span) for t in whole), *tokens[end:]], meanings)
    return tokens


def types_apart(tokens: list[Token]) -> list[Token]:
    """In "type 1 versus type 2 diabetes", the first is a diabetes too."""
    words = [token.text for token in tokens]
    for at in reversed(range(len(words))):
        for end in matcher("type §number ((and|<versus>) [with|a|in]|or (in|with)) type §number")(words, at):
            tokens[at + 2 : at + 2] = [replace(noun, span=tokens[at + 1].span) for noun in tokens[end : end + 1]]
    words = [*(token.text for token in tokens), "."]
    bare = start_of("type (1|2) (diagnosis|.|?)", words)
    named = start_of(
        f"{'' if bare and words[bare - 1] == 'with' else 'type (1|2)'} (diabetes|diabetic|diabetics)", words
    )
    if named is not None and bare is not None and bare > named:
        tokens.insert(bare + 2, replace(tokenise("diabetes")[0], span=tokens[bare + 1].span))
    return tokens


def smoking_apart(tokens: list[Token]) -> list[Token]:
    """ "By smoking status" asks for a group of each, and in a list of characteristics for a row of each."""
    words = [token.text for token in tokens]
    for at in range(len(words)):
        if end := end_of(
            "smoking status \\( (current|smoker) , (former|ex) [smoker] , [and|or] never [smoked|smoker] \\)", words, at
        ):
            return smoking_apart([*tokens[: at + 2], *tokens[end:]])
        if end_of("(,|and) smoking [status] (,|and|.|?|at|for|in)", [*words, "."], at) and _lists_rows(words[: at + 1]):
            end = end_of("(,|and) smoking [status]", words, at)
            span = tokens[at + 1].span[0], tokens[end - 1].span[1]
            said = [replace(token, span=span) for token in tokenise(_SMOKING.replace(" versus", ","))]
            return [*tokens[: at + 1], *said, *tokens[end:]]
        if (end := end_of("by [their|the] <last> [recorded] smoking status", words, at)) and "smokers" not in words:
            said = [replace(token, span=tokens[end - 1].span) for token in tokenise(f"in {_SMOKING},")]
            return [*tokens[:at], *said, *tokens[at:]]  # the clause stays, to say which record counts
        if end := end_of("ever (smoker|smokers|smoked|smoking)", words, at):
            either = "smokers or ex-smokers" if words[at + 1] == "smokers" else "smoker or ex-smoker"
            span = tokens[at].span[0], tokens[end - 1].span[1]
            own = [
                replace(token, span=span) for token in tokenise(f"{'were a ' * (words[at + 1] == 'smoked')}{either}")
            ]
            start = at - (words[at + 1] == "smoked" and words[at - 1] in ("have", "has", "had"))
            return smoking_apart([*tokens[:start], *own, *tokens[end:]])
        for pattern, lead in _BY_SMOKING.items():
            if end := end_of(pattern, [*words, "."], at):
                span, said = (tokens[at].span[0], tokens[end - 2].span[1]), tokenise(f"{lead} {_SMOKING}")
                return [*tokens[:at], *(replace(token, span=span) for token in said), *tokens[end - 1 :]]
    return tokens


def _lists_rows(words: list[str]) -> bool:
    """Whether the words end in a list of the rows of Table 1, and not in one of breakdowns."""
    items = words[max((at for at, word in enumerate(words) if word == ":"), default=0) :]
    return start_of("age ,", items) is not None and start_of("by|per", items) is None


def _stages(tokens: list[Token], at: int, meanings: Meanings) -> tuple[int, int, list[Token]] | None:
    words = [token.text for token in tokens]
    low = _number(words, at + 1)
    if low is None:
        return None
    stages, end, kind = [low], at + 2, words[at].removesuffix("s")
    while (to := end_of(f"(to|-|or|and|,|/) [{kind}]", words, end)) and (high := _number(words, to)):
        if words[end] == "and" and (kind == "type" or "both" in words[:at]):
            return None
        if words[end] == "to" and start_of(_FROM_ONE, [*words[max(at - 5, 0) : at], "$"]) is not None:
            break
        stages += range(stages[-1] + 1, high + 1) if words[end] in ("to", "-") else [high]
        end = to + 1
    if kind == "type" and len(stages) == 1:
        return None
    worse = end_of(_WORSE, words, end)
    end = worse or end
    places = [(at, end + n, words[end : end + n]) for n in range(4, 0, -1) if end + n <= len(words)]
    places += [(at - n, end, words[at - n : at]) for n in range(min(4, at), 0, -1)]
    if words[at - 1 : at] == ["("] and words[end : end + 1] == [")"]:
        places = [(at - 1 - n, end + 1, words[at - 1 - n : at - 1]) for n in range(min(4, at - 1), 0, -1)]
    places += [(at, end, name) for name in _staged_before(words, at)]
    for start, end, name in places:
        disease = meanings(name) if all(word.isalnum() for word in name) and not {"the", "of"} & set(name) else ()
        if not disease:
            continue
        later = end_of(_WORSE, words, end)
        stages += range(stages[-1] + 1, _LAST + 1) if worse or later else ()
        texts = [f"{disease[0].name.lower()} {kind} {n}" for n in stages]
        texts += [_END_STAGE] * (_LAST in stages[1:] and "kidney" in disease[0].name.lower())
        listed = [Token(text, text, topics=meanings(text.split())) for text in texts]
        return (start, later or end, [token for token in listed if token.topics]) if listed[0].topics else None
    return None


def _staged_before(words: list[str], at: int) -> list[list[str]]:
    """After "CKD stage 3", "stage 4" alone is of that disease."""
    if words[at - 1] not in _BEFORE_A_STAGE:
        return []
    named = (re.fullmatch(rf"(.+) {words[at]} \d", word) for word in reversed(words[:at]))
    return [found[1].split() for found in named if found][:1]


def _number(words: list[str], at: int) -> int | None:
    word = words[at] if at < len(words) else ""
    return int(word) if word in _NUMBERS else _ROMAN.get(word)
