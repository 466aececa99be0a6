"""When two wordings are the same name, and when a word is a slip for another."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from rapidfuzz.distance import OSA, Levenshtein

from clues_core.cohort.grammar.tokens import tokenise

Key = tuple[str, ...]
_TAG = re.compile(r" \((disorder|finding|procedure|situation|substance|product|observable entity)\)$", re.IGNORECASE)
# In a name that has one of these, the order of the words carries meaning.
_ORDERED = frozenset(
    {
        "with",
        "without",
        "due",
        "to",
        "in",
        "and",
        "or",
        "after",
        "before",
        "by",
        "for",
        "from",
        "on",
        "no",
        "not",
        "non",
    }
)
_ROMAN = {"ii": "2", "iii": "3", "iv": "4"}
_SOUND_ALIKE = ("aeiouy", "sz", "sc", "ck", "mn")
# Real words that lie one slip from another. They are never corrected, even where a vocabulary lacks them.
_REAL_WORDS = frozenset({
    "ileum", "ilium", "mucus", "mucous", "callus", "callous", "dysphasia", "aphagia", "aphasia", "uremia", "colic",
    "strike", "strokes", "statis", "malaria", "miliaria", "ureteral", "urethral", "perineal", "peroneal", "abduction",
    "adduction", "afferent", "efferent", "macrocytic", "microcytic", "macrocephaly", "microcephaly", "macroalbuminuria",
    "microalbuminuria", "keratosis", "ketosis", "arthrosis", "nephrotic", "nephritic", "cystosis", "anosmia", "cancel",
    "canker", "dancer", "stoke", "angioma", "somatic", "asthenia", "bronchiolitis", "unborn", "formal",
})  # fmt: skip


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """One form for singular and plural, and for British and American spelling."""
    word = _ROMAN.get(word, word)
    if len(word) > 4:
        word = re.sub(r"ae|oe(?!s?$)", "e", word)
        word = re.sub(r"our(s?)$", r"or\1", word)
        word = re.sub(r"ies$", "y", word)
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "is", "us")) else word


def name_key(words: Sequence[str]) -> Key:
    """Equal for "fracture of the hip" and "hip fractures"."""
    return key_of_stems(_stems(words))


def key_of_stems(stems: list[str]) -> Key:
    if "allergy" in stems:
        stems = [word for word in stems if word != "to"]
    free = len(stems) <= 4 and _ORDERED.isdisjoint(stems) and sum(map(str.isdigit, stems)) < 2
    return tuple(sorted(stems) if free else stems)


def stems_of(name: str) -> list[str]:
    """The stems of a name in their order. No word holds a space, so millions of names need few words cut anew."""
    parts = (_TAG.sub("", name) if name.endswith(")") else name).split()
    return [stem for part in parts for stem in _stems_of_part(part)]


@lru_cache(maxsize=65536)
def _stems_of_part(part: str) -> list[str]:
    return [part] if part.isascii() and part.isdigit() else _stems(words_of(part))


def _stems(words: Sequence[str]) -> list[str]:
    return [stem(word) for word in words if word[0].isalnum() and word not in ("of", "the")]


def words_of(name: str) -> list[str]:
    return [token.text for token in tokenise(_TAG.sub("", name).replace('"', " "))]


def abbreviations() -> dict[Key, tuple[str, ...]]:
    return _wordings("abbreviations.txt")


class Therapy(NamedTuple):
    """Ingredients that treat one illness, and what a question can call them all."""

    names: tuple[str, ...]
    ingredients: frozenset[Key]


@cache
def therapies() -> tuple[Therapy, ...]:
    text = files(__package__).joinpath("therapies.txt").read_text(encoding="utf-8").replace("\n  ", " ")
    lines = (line.split(" = ") for line in text.splitlines() if not line.startswith("#"))
    return tuple(
        Therapy(
            tuple(filter(None, label.partition(": ")[2].split(", "))),
            frozenset(name_key(words_of(name)) for name in listed.split(",")),
        )
        for label, listed in lines
    )


def in_other_words(key: Key) -> list[Key]:
    """Other forms of a name whose order of words is free."""
    if len(key) < 2 or key != key_of_stems([*reversed(key)]) or _word_forms().keys().isdisjoint(key):
        return []
    forms = product(*(_word_forms().get(word, (word,)) for word in key))
    return [other for words in forms if (other := key_of_stems(list(words))) != key]


@cache
def _word_forms() -> dict[str, tuple[str, ...]]:
    lines = files(__package__).joinpath("word_forms.txt").read_text(encoding="utf-8").splitlines()
    forms = [tuple(map(stem, line.split(", "))) for line in lines if not line.startswith("#")]
    return {word: alike for alike in forms for word in alike}


def related() -> dict[Key, tuple[str, ...]]:
    return _wordings("related.txt")


@cache
def _wordings(file: str) -> dict[Key, tuple[str, ...]]:
    table: dict[Key, tuple[str, ...]] = {}
    for line in files(__package__).joinpath(file).read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            short, names = line.split(" = ")
            table |= {name_key(words_of(form)): tuple(names.split(" | ")) for form in short.split(", ")}
    return table


def is_slip(typed: str, meant: str) -> bool:
    """One letter swapped, dropped, doubled or misheard. Anything further off could be another disease."""
    if len(typed) < 5 or not typed.isalpha() or typed[0] != meant[0] or typed in _REAL_WORDS:
        return False
    if OSA.distance(typed, meant) != 1:
        return False
    edits = Levenshtein.editops(typed, meant).as_list()
    if len(edits) == 2 or edits[0][0] != "replace":
        return True
    if typed.replace("tion", "sion") == meant.replace("tion", "sion"):
        return True
    pair = {typed[edits[0][1]], meant[edits[0][2]]}
    return len(typed) > 5 and any(pair <= set(letters) for letters in _SOUND_ALIKE)
