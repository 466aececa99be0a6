"""Text as a row of words, numbers and marks. Questions and concept names are cut the same way."""

import re
import unicodedata
from dataclasses import dataclass

from clues_core.records.definition import Topic

_TOKEN = re.compile(
    r"""
    (?P<quoted>"[^"]+")
    | \d{4}-\d\d-\d\d
    | \d{1,3}(?:,\d{3})+(?![\d.]\d)
    | \d+(?:\.\d+)?(?=(?:yo|y|yrs?|years?|days?|mg|mmhg|mmol)\b)
    | \w+(?:\.\d+\w*|\.[x*](?!\w))?(?:'\w+)?
    | [<>]=
    | (?<![^\W\d])-(?=\s*\d) | (?<=\d)-(?=[a-z]\d)
    | [^\s\w'"-]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MARKS = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "–": "-", "—": "-", "−": "-", "≥": ">=", "≤": "<="})
_CONTRACTIONS = {"what's": ("what", "is"), "won't": ("will", "not"), "let's": ("let", "us")}
_ENDINGS = {"n't": ("not",), "'ve": ("have",), "'re": ("are",), "'d": ("would",), "'m": ("am",), "'s": ()}


@dataclass(frozen=True)
class Token:
    text: str  # in lower case
    typed: str  # as the user wrote it
    quoted: bool = False
    topics: tuple[Topic, ...] = ()  # a clinical term: its meaning in each domain, likeliest first
    broader: frozenset[str] = frozenset()  # the names of the text's other terms that it is a kind of


def tokenise(text: str) -> list[Token]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(unicodedata.normalize("NFKC", text).translate(_MARKS)):
        typed = match.group()
        if match["quoted"]:
            tokens.append(Token(typed[1:-1].lower(), typed[1:-1], quoted=True))
        else:
            words = _expand(typed.lower())
            tokens += [Token(word, typed if len(words) == 1 else word) for word in words]
    return tokens


def _expand(word: str) -> tuple[str, ...]:
    if word in _CONTRACTIONS:
        return _CONTRACTIONS[word]
    for ending, words in _ENDINGS.items():
        if word.endswith(ending):
            return (word.removesuffix(ending), *words)
    return (word,)
