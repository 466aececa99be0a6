"""The fewest words to leave out of a request that is not understood, so that the rest is."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row, sentences
from clues_core.cohort.grammar.request.preamble import preamble
from clues_core.cohort.grammar.tokens import Token, normalised
from clues_core.cohort.grammar.unread import Unanswerable, Unfitted, UnknownWords, Unread
from clues_core.errors import Declined

Span = tuple[int, int]
_MOST_TRIES = 400
_MOST_FORCED = 2  # cuts of words that are known. What is read after more is seldom like the request
_REACH = 4  # how many words before the place where reading stopped can be at fault
_SAYS_WHO = "<term>|<sex>|<stage>|<race>|<ethnicity>|<aged>|<years_old>|<visit>|<admitted>|<observation>|<alive>"
_NEXT_CLAUSE = (
    "(;|,|[,] and) (~censor|censoring|~exclude|excluding|~require|requiring|~count|counting|~use|using|~treat|treating"
    "|~report|~give|~follow|~include|~restrict|~allow|~keep|keeping|~leave|~drop|~show|~express|~define|~end|do not)"
)
_BESIDE_A_TERM = "<term>|or|no|<prior>|with"
_MARKS = tuple(".?!,;:")


def left_out(tokens: Sequence[Token], read: Callable[[Sequence[Token]], object]) -> list[Span] | None:
    """Stretches of the text. `read` raises where it does not understand."""
    tries = iter(range(_MOST_TRIES))

    def fault(kept: list[Token]) -> Declined | None:
        try:
            read(kept)
        except Declined as refusal:
            return refusal
        return None

    kept, forced = list(tokens), 0
    while refusal := fault(kept):
        if isinstance(refusal, Unanswerable):
            return None
        if talk := _talk_at_fault(kept, refusal) or _clauses_at_fault(kept, refusal):
            fewer: list[Token] | None = _without(kept, talk)
        elif isinstance(refusal, Unread) and not isinstance(refusal, Unfitted):
            forced += not isinstance(refusal, UnknownWords)
            fewer = _without(kept, list(_with_dependents(kept, refusal.tokens)))
        else:
            fewer = _past(kept, refusal, lambda kept: fault(kept) if next(tries, None) is not None else refusal)
            forced += 1
        if fewer is None or len(fewer) == len(kept) or forced > _MOST_FORCED:
            return None
        kept = fewer
    spans = {token.span for token in kept}
    if any(_is_a_heading(sentence, spans) for sentence in sentences(tokens)):
        return None  # without their heading, those who are left out could be required
    if any(_is_turned_round(sentence, spans) for sentence in sentences(tokens)):
        return None
    runs = (list(run) for gone, run in groupby(filter(_is_typed, tokens), lambda t: t.span not in spans) if gone)
    return [(run[0].span[0], run[-1].span[1]) for run in runs]


def _talk_at_fault(kept: list[Token], refusal: Declined) -> list[Token]:
    """A sentence before the question goes whole, or the rest of its words would become criteria."""
    spans = {token.span for token in refusal.tokens} if isinstance(refusal, Unread) else set()
    talk = (one for one in preamble(kept) if not isinstance(refusal, Unfitted) and not has("only|just", one))
    return [token for one in talk if spans & {token.span for token in one} for token in one if _is_typed(token)]


def _clauses_at_fault(kept: list[Token], refusal: Declined) -> list[Token]:
    """So does a clause on the design after the question, unless the word at fault only describes a term."""
    spans = {token.span for token in refusal.tokens} if isinstance(refusal, Unread) else set()
    said = list(sentences(kept))
    asked = next((at for at, one in enumerate(said) if has("<measure>", one)), len(said))
    cut: list[Token] = []
    for sentence in (one for one in said[asked + 1 :] if one[0].text[0] != "§"):
        words = row(sentence)
        starts = [0, *(at for at in range(1, len(words)) if end_of(_NEXT_CLAUSE, words, at))]
        for clause in (sentence[start:end] for start, end in pairwise([*starts, len(words) - (words[-1] in _MARKS)])):
            own = [at for at, token in enumerate(clause) if token.span in spans]
            named = isinstance(refusal, UnknownWords) and own and has(_BESIDE_A_TERM, clause[own[0] - 1 : own[-1] + 2])
            cut += filter(_is_typed, clause) if own and not named else ()
    return cut


def _is_a_heading(sentence: list[Token], kept: set[Span]) -> bool:
    """Whether the sentence's first words were left out, and could say that what follows is ruled out."""
    unknown = row(sentence)[1:2] == [":"] and has("<term>", sentence)
    rules_out = has("<rules_out>", sentence) and not has("<term>|inclusion", sentence)
    return sentence[0].span not in kept and (unknown or rules_out)


def _is_turned_round(sentence: list[Token], kept: set[Span]) -> bool:
    """Whether a term is still there, but not the word that ruled it out."""
    for at in (at for at, token in enumerate(sentence) if _is_typed(token) and token.span not in kept):
        anywhere = has("exclusion|excludes|excluded|ineligible|untreated", [sentence[at]])
        left = [token for token in sentence[at + 1 :] if token.span in kept and token.text != "("]
        near = [*sentence[at + 1 : at + 3], *left[:1]] * has("no|not|never|without", [sentence[at]])
        near = sentence if anywhere else near
        if any(token.topics and token.span in kept for token in near):
            return True
    return False


def _with_dependents(kept: list[Token], unknown: Sequence[Token]) -> Iterator[Token]:
    """Left behind, a negation would go to the next term. An item of a list with nothing else to say goes whole."""
    spans = {token.span for token in unknown}
    yield from unknown
    for sentence in sentences(kept):
        for at in (at for at, token in enumerate(sentence) if token.span in spans):
            rest = [token for token in sentence[at:] if token.span not in spans]
            lead = next((n for n in range(at, max(at - 5, 0), -1) if has("no|not|never|without", [sentence[n - 1]])), 0)
            limit = end_of("<compare> §number [%]", row(sentence), at + 1)
            yield from sentence[at:limit]  # or it would be taken for an age
            if sentence[0].text[0] == "§" and not has(_SAYS_WHO, sentence):
                yield from filter(_is_typed, sentence)
            elif lead and not has("<term>", sentence[lead:at]) and not has("<term>|or|,|<aged>", rest[:1]):
                yield from sentence[lead - 1 : at]


def _past(kept: list[Token], refusal: Declined, fault: Callable[[list[Token]], Declined | None]) -> list[Token] | None:
    """The cheapest cut with which all is read, or else the cheapest with which reading gets further."""
    stuck = refusal.tokens[0].span[0] if isinstance(refusal, Unfitted) and refusal.tokens else None
    further = None
    for cut in sorted((cut for cut in _cuts(kept, stuck) if not _reverses(cut, kept)), key=_cost):
        fewer = _without(kept, cut)
        if (found := fault(fewer)) is None:
            return fewer
        if stuck is None or not (isinstance(found, Unfitted) and found.tokens) or found.tokens[0].span[0] <= stuck:
            continue
        between = [token.text for token in fewer if cut[-1].span[1] <= token.span[0] < found.tokens[0].span[0]]
        if {".", "?", "!"} & set(between):
            return fewer
        further = further or (fewer if len(between) > 1 else None)
    return further


def _cuts(kept: list[Token], stuck: int | None) -> Iterator[list[Token]]:
    for sentence in sentences(kept):
        words = [token for token in sentence if _is_typed(token) and token.text not in ".?!"]
        if stuck is None:  # the parts were read, and do not go together
            ends = [at for at, token in enumerate(words) if token.text in (*_MARKS, "and", "by")]
            yield from (words[at:end] for end in (*ends, len(words)) for at in range(max(end - 10, 0), end))
        elif words and sentence[0].span[0] <= stuck <= sentence[-1].span[1]:
            place = sum(token.span[0] < stuck for token in words)
            starts = range(max(place - _REACH, 0), min(place + 2 * _REACH, len(words)))
            yield from (words[at:end] for at in starts for end in {*range(at + 1, min(at + 6, len(words))), len(words)})
            yield words


def _reverses(cut: list[Token], kept: list[Token]) -> bool:
    """Without its "no", a term that is ruled out would be required."""
    following = [token for token in kept if cut and token.span[0] >= cut[-1].span[1]][:3]
    return has("no|not|never|without", cut) and not has("<term>", cut) and has("<term>", next(sentences(following), []))


def _cost(cut: list[Token]) -> int:
    """To lose a term, a negation or what is asked for takes the reading further from the request."""
    weights = {
        "<term>": 6,
        "<patients>": 3,
        "§number|no|not|never|without|<sex>|<stage>|<dead>": 4,
        "many|<percentage>|<stat>|<risk>": 12,
    }
    weights["<incidence>|<prevalence>|<survival>|<mortality>|rate|common|top"] = 12
    return sum(next((w for pattern, w in weights.items() if has(pattern, [token])), 1) for token in cut)


def _is_typed(token: Token) -> bool:
    return token.span[0] < token.span[1]


def _without(tokens: list[Token], cut: Sequence[Token]) -> list[Token]:
    def gone(token: Token) -> bool:
        return _is_typed(token) and any(c.span[0] <= token.span[0] < c.span[1] for c in cut)

    left = sentences([token for token in tokens if not gone(token)])
    return [t for sentence in left if any(_is_typed(t) and t.text not in _MARKS for t in sentence) for t in sentence]


def text_without(text: str, spans: Sequence[Span]) -> str:
    text = normalised(text)
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    lines = (re.sub(r"(?<=\S) +(?=[ ?.,;:!])", "", line.rstrip()) for line in text.splitlines())
    return "\n".join(line for line in lines if not re.fullmatch(r"\s*(\d+[.)]|[^\w\s]+)", line)).strip()
