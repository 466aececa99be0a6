"""A text with its clinical terms found in the vocabulary, and its spelling slips mended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, product
from typing import cast

from clues_core.authors.planner.meanings import key_of, picked
from clues_core.cohort.grammar.cohort_names import Mention, mentions, with_cohorts
from clues_core.cohort.grammar.parse import is_known, tag_terms
from clues_core.cohort.grammar.phrases import WORDS
from clues_core.cohort.grammar.request.covariates import covariates_apart
from clues_core.cohort.grammar.request.layout import laid_out
from clues_core.cohort.grammar.request.sifting import sift
from clues_core.cohort.grammar.tokens import Token
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.naming import Match
from clues_core.omop.searching import slips
from clues_core.omop.spelling import abbreviations, is_slip, name_key, stem, words_of
from clues_core.records import Notice
from clues_core.records.definition import Domain, Topic

_MOST_SLIPS = 6
_MOST_MENDINGS = 32
_LEADS_TO_A_PART = (
    "excluding except other only sole different another apart aside besides ( such like including e : §include"
    " second next"
)
_LINKS = frozenset({"with", "without", "in", "on", "after", "before", "during", "following", "and", "or"})


@dataclass(frozen=True)
class Wording:
    tokens: tuple[Token, ...]
    matches: dict[tuple[str, str], tuple[str, Match]]  # by a topic's domain and name: the words typed, and their match
    notices: tuple[Notice, ...]
    choices: dict[tuple[str, str], str]  # likewise: the key of the decision between its meanings


def read_wording(
    text: str, vocabulary: Vocabulary, own: Mapping[str, Topic], given: Mapping[str, str], cohorts: Sequence[str] = ()
) -> Wording:
    """`own` holds the words that, in quotes, stand for a date or a cohort. `given` chooses between concepts."""
    tagger, tokens = _Tagger(vocabulary, own, given), laid_out(text)
    named = cohorts_in(tokens, cohorts, vocabulary)
    tokens = with_cohorts(tokens, named)
    tagged, notices = tagger.tagged(tokens), []
    strange = [word for word in _unknown(tagged) if len(word) > 3 and word.isascii() and word.isalpha()]
    # Mending is all or nothing, so that a refusal quotes what the user typed.
    if 0 < len(strange) <= _MOST_SLIPS and (mended := _mended(tokens, strange, tagger)):
        tagged = tagger.tagged(_with(tokens, mended))
        notices = [Notice(code="spelling", message=f"“{a}” was read as “{b}”.", note=True) for a, b in mended.items()]
    for name in (
        mention.name for mention in named if not mention.marked and vocabulary.matches(words_of(mention.name))
    ):
        message = f"“{name}” is read as the saved cohort of that name, although it is a clinical term too."
        notices.append(Notice(code="named-cohort", message=message))
    matches: dict[tuple[str, str], tuple[str, Match]] = {}
    choices = {}
    for token in reversed(tagged):
        for match in tagger.matches(token.text) if token.topics and token.topics[0].domain != "cohort" else ():
            slipped, topic = words_of(token.typed) != words_of(token.text), (match.domain, match.chosen.name)
            matches[topic] = token.typed, replace(match, slipped=slipped)
            if len(match.meanings) > 1:
                choices[topic] = key_of(token.text, match)
    if len(matches) > 1 and _may_name_a_part(tagged):
        tagged = _related(tagged, matches, vocabulary)
    return Wording(tuple(tagged), matches, tuple(notices), choices)


def cohorts_in(tokens: Sequence[Token], names: Sequence[str], vocabulary: Vocabulary) -> list[Mention]:
    return mentions(tokens, names, lambda words: bool(vocabulary.matches(words))) if names else []


def _unknown(tokens: list[Token]) -> list[str]:
    if all(map(is_known, tokens)):
        return []
    asked, rows = covariates_apart(tokens)
    return [token.text for token in chain(sift(asked).tokens, *rows.unread) if not (is_known(token) or token.quoted)]


def _may_name_a_part(tokens: list[Token]) -> bool:
    return any(
        one.text in _LEADS_TO_A_PART.split()
        or (one.topics and (other.topics or one.text.endswith("ed")))
        or (other.topics and one.text in ("the", "that", "first", "initial"))
        or (other.text == "with" and one.text.startswith(("start", "beg", "anticoagula")))
        for one, other in pairwise(tokens)
    )


def _related(
    tokens: list[Token], matches: dict[tuple[str, str], tuple[str, Match]], vocabulary: Vocabulary
) -> list[Token]:
    """ "Cancer excluding breast cancer" can leave out records; "asthma excluding COPD" can only leave out patients."""
    ids = {key: set(vocabulary.term(*found).concept_ids) for key, found in matches.items()}

    def broader(token: Token) -> frozenset[str]:
        own = [ids[topic.domain, topic.name] for topic in token.topics if (topic.domain, topic.name) in ids]
        return frozenset(name for (_, name), members in ids.items() if any(mine < members for mine in own))

    return [replace(token, broader=broader(token)) for token in tokens]


class _Tagger:
    def __init__(self, vocabulary: Vocabulary, own: Mapping[str, Topic], given: Mapping[str, str]) -> None:
        self.vocabulary, self._own, self._given = vocabulary, own, given

    def matches(self, text: str) -> list[Match]:
        return [picked(text, match, self._given) for match in self.vocabulary.matches(words_of(text))]

    def tagged(self, tokens: Sequence[Token]) -> list[Token]:
        names = set(self.vocabulary.set_names)
        whole = tag_terms(tokens, self._meanings, lambda words: bool(names) and name_key(words) in names)
        tagged = [part for token in whole for part in self._parts(token)]
        return [replace(t, topics=(self._own[t.text],)) if t.quoted and t.text in self._own else t for t in tagged]

    def recorded(self, tokens: Sequence[Token]) -> bool:
        return all(
            any(match.recorded for match in self.matches(t.text))
            for t in tokens
            if t.topics and t.topics[0].domain != "cohort"
        )

    def _meanings(self, words: Sequence[str]) -> tuple[Topic, ...]:
        text = " ".join(words)
        matches = self.vocabulary.matches(words_of(text) if len(words) == 1 else words)
        if unclear := next((match for match in matches[:1] if match.guessed and not match.recorded), None):
            raise self.vocabulary.unclear(text, unclear)
        return tuple(Topic(cast("Domain", m.domain), picked(text, m, self._given).chosen.name) for m in matches)

    def _parts(self, token: Token) -> list[Token]:
        """A large vocabulary has "anemia in chronic kidney disease". Where nobody has that, its parts are meant."""
        words = token.text.split()
        if token.quoted or not token.topics or _LINKS.isdisjoint(words) or self.recorded([token]):
            return [token]
        typed = token.typed.split() if len(token.typed.split()) == len(words) else words
        own = [replace(token, text=a, typed=b, topics=()) for a, b in zip(words, typed, strict=True)]
        parts = tag_terms(own, lambda run: self._meanings(run) if len(run) < len(words) else ())
        return parts if all(map(is_known, parts)) and any(t.topics for t in parts) and self.recorded(parts) else [token]


def _with(tokens: Sequence[Token], mended: Mapping[str, str]) -> list[Token]:
    return [replace(token, text=mended.get(token.text, token.text)) for token in tokens]


def _mended(tokens: Sequence[Token], strange: list[str], tagger: _Tagger) -> dict[str, str]:
    """The one way to mend the words that leaves none unknown. Of several, the one whose terms are recorded."""
    options = {word: found for word in strange if (found := _meant(word, tagger.vocabulary))}
    ways = [dict(zip(options, way, strict=True)) for way in islice(product(*options.values()), _MOST_MENDINGS)]
    read = [(way, tagged) for way in ways if way and not _unknown(tagged := tagger.tagged(_with(tokens, way)))]
    best = [way for way, tagged in read if tagger.recorded(tagged)] or [way for way, _ in read]
    return best[0] if len(best) == 1 else {}


def _meant(word: str, vocabulary: Vocabulary) -> list[str]:
    """The known words that this could be a slip for. A word that the vocabulary has is no slip."""
    own = {part for key in (*abbreviations(), *vocabulary.set_names) for part in key}
    if stem(word) in own or vocabulary.index.has_any([stem(word)]):
        return []
    plain = {known for known in WORDS if len(word) > 5 and is_slip(word, known)}
    return list({stem(known): known for known in slips(word, vocabulary.index, own) + sorted(plain, key=len)}.values())
