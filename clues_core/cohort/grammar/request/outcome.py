"""A request that gives its outcome and its follow-up under headings of their own."""

from clues_core.cohort.grammar.phrases import matcher
from clues_core.cohort.grammar.request.idioms import row
from clues_core.cohort.grammar.tokens import Token, tokenise

# What a measure without a subject of its own is of.
_MEASURES = {"<incidence>|<risk>|<prevalence>|rate": "{} of", "<percentage>": "the percentage who had"}


def with_outcome(sentences: list[list[Token]]) -> list[Token]:
    outcome, follow = (_take(sentences, mark) for mark in ("§outcome", "§follow"))
    tokens = [token for sentence in sentences for token in sentence]
    if follow:
        follow = (
            _said("within", follow) + follow
            if outcome
            else _said("with", follow) + follow + _said("of follow up", follow)
        )
    outcome = outcome[max(matcher("[<patients> (with|who had)]")(row(outcome), 0)) :]
    if not outcome:
        return tokens + follow
    if any(matcher(f"{pattern}|<mortality>|<survival>")(row(outcome), at) for pattern in _MEASURES for at in range(3)):
        return tokens + outcome + follow
    words = row(tokens)
    for at in range(len(words)):
        for pattern, lead in _MEASURES.items():
            if end := max(matcher(f"({pattern}) [<the_outcome>]")(words, at), default=0):
                named = " ".join(words[at : max(matcher(pattern)(words, at))])
                return tokens[:at] + _said(lead.format(named), outcome) + outcome + follow + tokens[end:]
    return tokens + _said("the risk of", outcome) + outcome + follow


def _take(sentences: list[list[Token]], mark: str) -> list[Token]:
    """The first sentence under this heading. A second stays, and is not understood."""
    at = next((at for at, sentence in enumerate(sentences) if sentence and sentence[0].text == mark), None)
    return [] if at is None else [token for token in sentences.pop(at)[1:] if token.text != "."]


def _said(words: str, beside: list[Token]) -> list[Token]:
    return [Token(token.text, token.text, span=(beside[0].span[0],) * 2) for token in tokenise(words)]
