"""A text with its clinical terms found in the vocabulary, and its spelling slips mended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from clues_core.cohort.grammar import stages
from clues_core.cohort.grammar.parse import is_known, tag_terms
from clues_core.cohort.grammar.phrases import WORDS
from clues_core.cohort.grammar.request.layout import laid_out
from clues_core.cohort.grammar.request.sifting import sift
from clues_core.cohort.grammar.tokens import Token
from clues_core.omop.concepts import Match, Names, Vocabulary
from clues_core.omop.spelling import is_slip, stem, words_of
from clues_core.records import Notice
from clues_core.records.definition import Domain, Topic

_MOST_SLIPS = 6


@dataclass(frozen=True)
class Wording:
    tokens: tuple[Token, ...]
    matches: dict[tuple[str, str], tuple[str, Match]]  # by a topic's domain and name: the words typed, and their match
    notices: tuple[Notice, ...]


def read_wording(text: str, vocabulary: Vocabulary, own: Mapping[str, Topic]) -> Wording:
    """`own` holds the words that, in quotes, stand for a date or a cohort and not for a concept."""
    tokens = laid_out(text)
    words = frozenset(word for token in tokens for word in (words_of(token.text) if token.quoted else [token.text]))
    words |= stages.WORDS if words & stages.KINDS else set()
    names = vocabulary.spelt_with(words, frozenset())
    tagged, notices = _tagged(tokens, names, vocabulary, own), []
    strange = [word for word in _unknown(tagged) if len(word) > 3 and word.isascii() and word.isalpha()]
    if 0 < len(strange) <= _MOST_SLIPS:
        names = vocabulary.spelt_with(words, frozenset(strange))
        mended = {word: meant for word in strange if (meant := _meant(word, names))}
        retagged = _tagged([replace(t, text=mended.get(t.text, t.text)) for t in tokens], names, vocabulary, own)
        # Mending is all or nothing, so that a refusal quotes what the user typed.
        if mended and not _unknown(retagged):
            tagged = retagged
            notices = [
                Notice(code="spelling", message=f"“{a}” was read as “{b}”.", note=True) for a, b in mended.items()
            ]
    matches: dict[tuple[str, str], tuple[str, Match]] = {}
    for token in reversed(tagged):
        for topic, match in zip(
            token.topics,
            names.matches(words_of(token.text)) if token.topics and token.text not in own else (),
            strict=False,
        ):
            slipped = words_of(token.typed) != words_of(token.text)
            matches[topic.domain, topic.name] = (
                token.typed,
                replace(match, by=f"{match.by}, after a spelling slip") if slipped else match,
            )
    if {"excluding", "except", "other", "apart", "aside", "besides"} & words:
        tagged = _related(tagged, matches, vocabulary)
    return Wording(tuple(tagged), matches, tuple(notices))


def _unknown(tokens: list[Token]) -> list[str]:
    if all(map(is_known, tokens)):
        return []
    return [token.text for token in sift(tokens).tokens if not (is_known(token) or token.quoted)]


def _related(
    tokens: list[Token], matches: dict[tuple[str, str], tuple[str, Match]], vocabulary: Vocabulary
) -> list[Token]:
    """ "Cancer excluding breast cancer" can leave out records; "asthma excluding COPD" can only leave out patients."""
    ids = {key: set(vocabulary.term(*found).concept_ids) for key, found in matches.items()}

    def broader(token: Token) -> frozenset[str]:
        own = [ids[topic.domain, topic.name] for topic in token.topics if topic.is_set]
        return frozenset(name for (_, name), members in ids.items() if any(mine < members for mine in own))

    return [replace(token, broader=broader(token)) for token in tokens]


def _tagged(tokens: Sequence[Token], names: Names, vocabulary: Vocabulary, own: Mapping[str, Topic]) -> list[Token]:
    def meanings(words: Sequence[str]) -> tuple[Topic, ...]:
        text = " ".join(words)
        matches = names.matches(words_of(text) if len(words) == 1 else words)
        return tuple(Topic(cast("Domain", match.domain), vocabulary.widest(text, match)[0].name) for match in matches)

    tagged = tag_terms(tokens, meanings)
    return [replace(t, topics=(own[t.text],)) if t.quoted and t.text in own else t for t in tagged]


def _meant(word: str, names: Names) -> str | None:
    """The one known word that this is a slip for. A word that the vocabulary has is no slip."""
    if stem(word) in names.words:
        return None
    clinical = {
        known
        for known in names.words
        if is_slip(stem(word), known) or is_slip(word, known) or is_slip(word, known + "s")
    }
    plain = {known for known in WORDS if len(word) > 5 and is_slip(word, known)}
    candidates = {stem(known): known for known in sorted(clinical) + sorted(plain, key=len)}
    return next(iter(candidates.values())) if len(candidates) == 1 else None
