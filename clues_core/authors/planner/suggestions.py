"""What to offer when the planner declines: near matches, and wordings that it does read."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from clues_core.cohort.grammar.parse import causal_words, unknown_runs
from clues_core.cohort.grammar.tokens import Token
from clues_core.cohort.grammar.unread import UnknownWords
from clues_core.errors import Declined
from clues_core.omop.concepts import Vocabulary, listed
from clues_core.omop.spelling import name_key, related, words_of

_SHOWN = 3
_VERBS = {"drug": "took", "procedure": "underwent"}


def explain(
    refusal: Declined, tokens: Sequence[Token], vocabulary: Vocabulary, reads: Callable[[str], bool]
) -> Declined:
    """The refusal with near matches, and with suggestions that have each been read to the end."""
    message, candidates = str(refusal), list(refusal.candidates)
    for start, end in unknown_runs(tokens)[:3] if isinstance(refusal, UnknownWords) else ():
        start, end = _whole_term(tokens, start, end)
        typed = _text(tokens[start:end])
        if near := vocabulary.candidates(typed, vocabulary.near(typed)):
            message += f" Near matches for “{typed}”: {listed(near)}."
        elif meant := related().get(name_key(words_of(typed))):
            message += f" “{typed}” can stand for {' or '.join(meant)}, which were not found either."
        for one in near:
            text = f"{_text(tokens[:start])} “{one.name}” {_text(tokens[end:])}".replace(" ?", "?").strip()
            candidates.append(replace(one, question=text) if reads(text) else one)
    suggestions = list(dict.fromkeys(one.question for one in candidates if one.question))[:_SHOWN]
    for text in (*_described(tokens), *(() if suggestions else _simple(tokens))):
        if len(suggestions) < _SHOWN and text not in suggestions and reads(text):
            suggestions.append(text)
    return Declined(message, words=refusal.words, suggestions=suggestions, candidates=candidates)


def _whole_term(tokens: Sequence[Token], start: int, end: int) -> tuple[int, int]:
    """An unknown word beside a term or a number is probably part of one longer term, as in "severe asthma"."""

    def joins(at: int) -> bool:
        return 0 <= at < len(tokens) and (bool(tokens[at].topics) or tokens[at].text in ("type", "disease") or (
            tokens[at].text.isdigit() and at > 0 and tokens[at - 1].text in ("type", "stage")))  # fmt: skip

    while joins(start - 1):
        start -= 1
    while joins(end):
        end += 1
    return start, end


def _described(tokens: Sequence[Token]) -> Iterator[str]:
    """In place of a question about cause and effect, the groups side by side."""
    terms = list({token.topics: token for token in tokens if token.topics}.values())
    conditions = [_text([token]) for token in terms if token.topics[0].domain == "condition"]
    conditions += ["death"] * any(token.text in ("death", "deaths", "mortality", "survival") for token in tokens)
    drugs = [_text([token]) for token in terms if token.topics[0].domain == "drug"]
    if not (cause := causal_words(tokens).lower()) or not conditions:
        return
    outcome = conditions.pop(0 if cause in ("caused", "because of", "due to") else -1)
    if len(drugs) > 1:
        yield f"Incidence of {outcome} in new users of {' versus '.join(drugs)}"
    for drug in drugs[:1]:
        yield f"Incidence of {outcome} in users versus non-users of {drug}"
    for condition in conditions[:1]:
        yield f"Incidence of {outcome} in patients with and without {condition}"


def _simple(tokens: Sequence[Token]) -> Iterator[str]:
    terms = [token for token in tokens if token.topics]
    if len(terms) > 1:
        later, earlier = sorted(terms[:2], key=lambda token: token.topics[0].domain == "drug")
        yield f"Among patients who {_clause(earlier)}, what percentage {_clause(later)} afterwards?"
    for token in terms[:2]:
        yield f"How many patients {_clause(token)}?"
    yield "How many patients are in the database, by sex?"


def _clause(token: Token) -> str:
    return f"{_VERBS.get(token.topics[0].domain, 'had')} {_text([token])}"


def _text(tokens: Sequence[Token]) -> str:
    text = " ".join(f"“{token.typed}”" if token.quoted else token.typed for token in tokens)
    return re.sub(r" (?=[?.,;:)])|(?<=\() ", "", text)
