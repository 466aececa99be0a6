"""Text as a row of words, numbers and marks. Questions and concept names are cut the same way."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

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
_MARKS = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "–": "-", "—": "-", "−": "-"})
_CONTRACTIONS = {"≥": (">=",), "≤": ("<=",), "can't": ("can", "not"), "cannot": ("can", "not")}
_CONTRACTIONS |= {"whats": ("what", "is"), "what's": ("what", "is"), "won't": ("will", "not"), "let's": ("let", "us")}
_ENDINGS = {"n't": ("not",), "'ve": ("have",), "'re": ("are",), "'d": ("would",), "'m": ("am",), "'s": ()}
_ENDINGS["'ll"] = ("will",)


@dataclass(frozen=True)
class Token:
    text: str  # in lower case
    typed: str  # as the user wrote it
    quoted: bool = False
    topics: tuple[Topic, ...] = ()  # a clinical term: its meaning in each domain, likeliest first
    broader: frozenset[str] = frozenset()  # the names of the text's other terms that it is a kind of
    saved: bool = False  # the term is a name that a user gave
    span: tuple[int, int] = field(default=(0, 0), compare=False)  # in the normalised text


def normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def tokenise(text: str, offset: int = 0) -> list[Token]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(normalised(text).translate(_MARKS)):
        said, span = match.group(), (match.start() + offset, match.end() + offset)
        if match["quoted"]:
            tokens.append(Token(said[1:-1].lower(), said[1:-1], quoted=True, span=span))
        else:
            words = _expand(said.lower())
            tokens += [Token(word, said if len(words) == 1 else word, span=span) for word in words]
    return tokens


def typed(tokens: Sequence[Token]) -> str:
    """The tokens as a text again."""
    text = " ".join(f"“{token.typed}”" if token.quoted else token.typed for token in tokens if token.text[:1] != "§")
    return re.sub(r" (?=[?.,;:)!])|(?<=\() ", "", text)


def _expand(word: str) -> tuple[str, ...]:
    if word in _CONTRACTIONS:
        return _CONTRACTIONS[word]
    for ending, words in _ENDINGS.items():
        if word.endswith(ending):
            return (word.removesuffix(ending), *words)
    return (word,)
