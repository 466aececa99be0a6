"""Concepts and words that resemble a text. They are offered, and only a plain slip is ever mended unasked."""

from collections.abc import Callable, Iterable

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from clues_core.omop.index import TermIndex
from clues_core.omop.index.wordings import INITIALS
from clues_core.omop.spelling import abbreviations, is_slip, key_of_stems, related, stem, stems_of
from clues_core.records import Concept

_VAGUE = frozenset(
    stems_of("problem issue trouble disease disorder condition illness complaint medication medicine drug pill agent")
)
_OPPOSITE = ("non", "anti")
_POOL = 200
_MOST_WORDS = 40  # that one word of the text may stand for
_LONGEST = 12  # words of a text


def slips(word: str, index: TermIndex, further: Iterable[str]) -> list[str]:
    """The stems, of the vocabulary or among `further`, that this word could be a slip for."""
    close = {*_close(word, index, OSA.distance, 3), *further}
    return sorted(k for k in close if is_slip(stem(word), k) or is_slip(word, k) or is_slip(word, k + "s"))


def containing(text: str, index: TermIndex, limit: int, domain: str = "") -> list[Concept]:
    """The concepts with a wording that holds every word of the text, also inside a longer word. Recorded ones lead."""
    groups = [_holding(word, index) for word in stems_of(text)[:_LONGEST]]
    found = index.holding(groups, limit, recorded=True, domain=domain)
    found += index.holding(groups, limit, recorded=False, domain=domain) if len(found) < limit else []
    return list(dict.fromkeys(found))[:limit]


def near(text: str, index: TermIndex, limit: int, domain: str = "") -> list[Concept]:
    """The likeliest first. Concepts without records are offered only where no recorded one fits."""
    typed = stems_of(text)[:_LONGEST]
    stems = [word for word in typed if word not in _VAGUE] or typed
    key = key_of_stems(stems)
    others = [stems_of(name) for name in (*abbreviations().get(key, ()), *related().get(key, ()))]
    groups = [
        [w for w in _holding(word, index) if w.startswith(word) or (w.endswith(word) and not w.startswith(_OPPOSITE))]
        if len(word) > 3
        else [word]
        for word in stems
    ]
    groups = [
        group if index.has_any(group) or len(word) < 4 else _close(word, index, fuzz.ratio, 75)[:_MOST_WORDS]
        for word, group in zip(stems, groups, strict=True)
    ]

    def found(wanted: list[list[str]], recorded: bool) -> list[Concept]:
        concepts = index.holding(wanted, _POOL, recorded=recorded, domain=domain)
        return [c for c in concepts if "non" in typed or not any(f"non-{word}" in c.name.lower() for word in stems)]

    def whole(recorded: bool) -> list[Concept]:
        concepts = found(groups, recorded)
        for name in others:
            concepts += found([[word] for word in name], recorded)[: _POOL if recorded else 1]
        initials = recorded and not concepts and len(stems) == 1 and text.isupper()
        return _ranked(found([[INITIALS + text.lower()]], True) if initials else concepts, [stems, *others], index)

    if concepts := whole(True):
        return concepts[:limit]
    # "Severe asthma" is near asthma, and not near everything severe.
    meant = {word for group in groups for word in group} | _VAGUE
    parts = [c for group in groups for c in found([group], True) if meant.issuperset(stems_of(c.name))]
    parts += [
        one.concept
        for size in range(len(typed) - 1, 0, -1)
        for at in range(len(typed) - size + 1)
        for one in index.named(key_of_stems(typed[at : at + size]))
        if one.usable and domain in ("", one.concept.domain) and index.reach([one.concept.id])
    ]
    return list(dict.fromkeys([*_ranked(parts, [stems], index), *whole(False)]))[:limit]


def _ranked(concepts: list[Concept], wordings: list[list[str]], index: TermIndex) -> list[Concept]:
    """By the words that a name has too many or too few, and then by patients."""
    reach = index.reach([c.id for c in concepts])

    def distance(concept: Concept) -> int:
        own = set(stems_of(concept.name)) - _VAGUE
        return min(len(own.symmetric_difference(words)) for words in wordings)

    return sorted(dict.fromkeys(concepts), key=lambda c: (min(distance(c), 1), -reach.get(c.id, 0), distance(c), c.id))


def _holding(word: str, index: TermIndex) -> list[str]:
    if not word.isalpha():
        return [word]
    return [word, *index.words(f"*{word}*" if len(word) > 3 else f"{word}*")[:_MOST_WORDS]]


def _close(word: str, index: TermIndex, scorer: Callable[..., float], cutoff: int) -> list[str]:
    known = index.words(f"{word[0]}*", len(word) - 3, len(word) + 3) if word[0].isalpha() else []
    return [found for found, *_ in process.extract(word, known, scorer=scorer, score_cutoff=cutoff, limit=None)]
