"""The pattern language of lexicon.txt, matched against a row of words."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import NamedTuple

from clues_core.cohort.grammar.tokens import Token

# From the words and a start, every position at which the phrase can end.
Matcher = Callable[[Sequence[str], int], set[int]]
PEOPLE_ENDINGS = ("ics", "ives", "eurs")  # "diabetics", "hypertensives", "migraineurs"


def entries(file: Traversable) -> dict[str, str]:
    lines = file.read_text(encoding="utf-8").replace("\n  ", " ").splitlines()
    return dict(line.split(" = ", 1) for line in lines if line and not line.startswith("#"))


LEXICON = entries(files(__package__) / "lexicon.txt")
_PIECE = re.compile(r"\\[()]|<[\w.]+>|[()\[\]|]|[^\s()\[\]|]+")
WORDS = frozenset(
    piece.lstrip("\\") for pattern in LEXICON.values() for piece in _PIECE.findall(pattern) if piece[-1] != ">"
) | {">"}
_PARTS = entries(files(__package__) / "request" / "patterns.txt")
CUES = entries(files(__package__) / "request" / "cues.txt")
PART_WORDS = frozenset(
    piece.lstrip("~") for pattern in (*_PARTS.values(), *CUES.values()) for piece in _PIECE.findall(pattern)
)
LEXICON |= _PARTS
_SHAPES = {
    "§decade": re.compile(r"\d\d?s"),
    "§number": re.compile(r"\d[\d.,]*"),
    "§word": re.compile(r"[a-z]+"),
    "§year": re.compile(r"(19|2[0-3])\d\d(-\d\d-\d\d|s)?"),
}


@lru_cache(maxsize=65536)
def lemma(word: str) -> str:
    from simplemma import lemmatize  # its dictionary is slow to load, and a plain question does without

    return lemmatize(word, lang="en").lower() if word.isalpha() else word


@cache
def family(name: str) -> dict[str, Matcher]:
    return {key.split(".")[1]: matcher(text) for key, text in LEXICON.items() if key.startswith(f"{name}.")}


def matcher(pattern: str) -> Matcher:
    return _compiled(pattern).match


def end_of(pattern: str, words: Sequence[str], at: int) -> int:
    """Where the longest match from this place ends, or 0 without one."""
    return max(matcher(pattern)(words, at), default=0)


def start_of(pattern: str, words: Sequence[str]) -> int | None:
    """Where the first match begins."""
    match = matcher(pattern)
    return next((at for at in range(len(words)) if max(match(words, at), default=0)), None)


class _Phrase(NamedTuple):
    match: Matcher
    starts: frozenset[str] | None  # the words that it can start with; None where they are not known in advance
    optional: bool = False


@cache
def _compiled(pattern: str) -> _Phrase:
    return _choice(_PIECE.findall(pattern)[::-1])


def _choice(pieces: list[str]) -> _Phrase:
    """Reads alternatives off the end of `pieces`, up to and with the closing bracket."""
    branches: list[list[_Phrase]] = [[]]
    while pieces and (piece := pieces.pop()) not in ")]":
        if piece == "|":
            branches.append([])
        else:
            branches[-1].append(_item(piece, pieces))
    return _either([_sequence(branch) for branch in branches])


def _item(piece: str, pieces: list[str]) -> _Phrase:
    if piece == "(":
        return _choice(pieces)
    if piece == "[":
        return _either([_choice(pieces), _sequence([])])
    if len(piece) > 2 and piece[0] == "<" and piece[-1] == ">":
        name = piece[1:-1]
        return _either([_compiled(text) for key, text in LEXICON.items() if _belongs(key, name)])
    if piece in _SHAPES:
        return _one_word(lambda word: bool(_SHAPES[piece].fullmatch(word)))
    if piece[0] == "~" and piece[1:]:
        return _one_word(lambda word: piece[1:] in (word, lemma(word)))
    plain = piece.lstrip("\\")
    return _one_word(plain.__eq__)._replace(starts=frozenset({plain}))


def _belongs(key: str, name: str) -> bool:
    return key == name if name in LEXICON else key.startswith(f"{name}.")


def _one_word(fits: Callable[[str], bool]) -> _Phrase:
    return _Phrase(lambda words, at: {at + 1} if at < len(words) and fits(words[at]) else set(), None)


def _starts(phrases: Sequence[_Phrase]) -> frozenset[str] | None:
    known = [phrase.starts for phrase in phrases if phrase.starts is not None]
    return frozenset().union(*known) if len(known) == len(phrases) else None


def _either(options: list[_Phrase]) -> _Phrase:
    """Only the options that can start with the next word are tried."""
    if not options:
        raise KeyError("A pattern names an entry that the lexicon lacks.")
    if len(options) == 1:
        return options[0]
    always = [option.match for option in options if option.optional or option.starts is None]
    by_word: dict[str, list[Matcher]] = {}
    for option in options:
        for word in () if option.optional else option.starts or ():
            by_word.setdefault(word, list(always)).append(option.match)

    def match(words: Sequence[str], at: int) -> set[int]:
        tried = by_word.get(words[at], always) if at < len(words) else always
        return {end for option in tried for end in option(words, at)}

    return _Phrase(match, _starts(options), any(option.optional for option in options))


def _sequence(steps: list[_Phrase]) -> _Phrase:
    if len(steps) == 1:
        return steps[0]
    needed = next((n for n, step in enumerate(steps) if not step.optional), None)
    starts, matchers = _starts(steps if needed is None else steps[: needed + 1]), [step.match for step in steps]
    gate = None if needed is None else starts

    def match(words: Sequence[str], at: int) -> set[int]:
        if gate is not None and (at >= len(words) or words[at] not in gate):
            return set()
        ends = {at}
        for step in matchers:
            ends = {end for start in ends for end in step(words, start)}
            if not ends:
                break
        return ends

    return _Phrase(match, starts, needed is None)


def names_events(term: Token) -> bool:
    """ "Hip fractures" and "appendectomies", but neither "diabetes" nor "diabetics"."""
    word = term.text.split()[-1]
    plural = word.endswith("s") and not word.endswith(PEOPLE_ENDINGS) and lemma(word) != word
    plural = plural or bool(re.fullmatch("[A-Z]{2,}s", term.typed))  # "PCIs"
    return plural and term.topics[0].domain in ("condition", "procedure") and word not in term.topics[0].name.lower()
