"""The pattern language of lexicon.txt, matched against a row of words."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable

# From the words and a start, every position at which the phrase can end.
Matcher = Callable[[Sequence[str], int], set[int]]


def entries(file: Traversable) -> dict[str, str]:
    lines = file.read_text(encoding="utf-8").replace("\n  ", " ").splitlines()
    return dict(line.split(" = ", 1) for line in lines if line and not line.startswith("#"))


LEXICON = entries(files(__package__) / "lexicon.txt")
_PIECE = re.compile(r"\\[()]|<[\w.]+>|[()\[\]|]|[^\s()\[\]|]+")
WORDS = frozenset(
    piece.lstrip("\\") for pattern in LEXICON.values() for piece in _PIECE.findall(pattern) if piece[-1] != ">"
) | {">"}
_PARTS = entries(files(__package__) / "request" / "parts.txt")
PART_WORDS = frozenset(piece.lstrip("~") for pattern in _PARTS.values() for piece in _PIECE.findall(pattern))
LEXICON |= _PARTS
_SHAPES = {
    "§decade": re.compile(r"\d\d?s"),
    "§number": re.compile(r"\d[\d.,]*"),
    "§year": re.compile(r"(19|2[0-3])\d\d(-\d\d-\d\d|s)?"),
}


@lru_cache(maxsize=65536)
def lemma(word: str) -> str:
    from simplemma import lemmatize  # its dictionary is slow to load, and a plain question does without

    return lemmatize(word, lang="en").lower() if word.isalpha() else word


@cache
def family(name: str) -> dict[str, Matcher]:
    return {key.split(".")[1]: matcher(text) for key, text in LEXICON.items() if key.startswith(f"{name}.")}


@cache
def matcher(pattern: str) -> Matcher:
    return _choice(_PIECE.findall(pattern)[::-1])


def _choice(pieces: list[str]) -> Matcher:
    """Reads alternatives off the end of `pieces`, up to and with the closing bracket."""
    branches: list[list[Matcher]] = [[]]
    while pieces and (piece := pieces.pop()) not in ")]":
        if piece == "|":
            branches.append([])
        else:
            branches[-1].append(_item(piece, pieces))
    return _either([_sequence(branch) for branch in branches])


def _item(piece: str, pieces: list[str]) -> Matcher:
    if piece == "(":
        return _choice(pieces)
    if piece == "[":
        return _either([_choice(pieces), _sequence([])])
    if len(piece) > 2 and piece[0] == "<" and piece[-1] == ">":
        name = piece[1:-1]
        return matcher(LEXICON[name]) if name in LEXICON else _either(list(family(name).values()))
    if piece in _SHAPES:
        return lambda words, at: {at + 1} if at < len(words) and _SHAPES[piece].fullmatch(words[at]) else set()
    if piece[0] == "~" and piece[1:]:
        return lambda words, at: {at + 1} if at < len(words) and piece[1:] in (words[at], lemma(words[at])) else set()
    word = piece.lstrip("\\")
    return lambda words, at: {at + 1} if at < len(words) and words[at] == word else set()


def _either(options: list[Matcher]) -> Matcher:
    if not options:
        raise KeyError("A pattern names an entry that the lexicon lacks.")
    return options[0] if len(options) == 1 else lambda words, at: {e for option in options for e in option(words, at)}


def _sequence(steps: list[Matcher]) -> Matcher:
    def match(words: Sequence[str], at: int) -> set[int]:
        ends = {at}
        for step in steps:
            ends = {end for start in ends for end in step(words, start)}
            if not ends:
                break
        return ends

    return steps[0] if len(steps) == 1 else match
