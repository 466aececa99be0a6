"""The reading position, with backtracking."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.phrases import Matcher, family, matcher
from clues_core.cohort.grammar.tokens import Token

P = ParamSpec("P")
T = TypeVar("T")


@lru_cache(maxsize=64)
def _known_ends(words: tuple[str, ...]) -> dict[tuple[Matcher, int], int]:
    """A text is parsed once for each option of each decision, and its phrases end where they did before."""
    return {}


@dataclass
class Cursor:
    tokens: list[Token]
    choices: Choices
    today: date  # the last date in the data
    at: int = 0
    furthest: int = 0
    complaint: str = ""  # the most specific reason found for not reading on
    mismatch: str = ""  # the last term that was of the wrong domain for its verb or noun
    # In "the prevalence of A among patients with B in 2010", the year belongs to the measure and not to B.
    measure_takes_time: bool = False
    side: str = ""  # "before" or "after", where the verb says on which side a bare "within 30 days" lies
    words: list[str] = field(init=False)
    _ends: dict[tuple[Matcher, int], int] = field(init=False)

    def __post_init__(self) -> None:
        # A clinical term is opaque to the lexicon, whatever words it is made of.
        self.words = ["" if token.topics or token.quoted else token.text for token in self.tokens]
        self._ends = _known_ends(tuple(self.words))

    @property
    def done(self) -> bool:
        return self.at >= len(self.tokens)

    @property
    def word(self) -> str:
        return "" if self.done else self.words[self.at]

    def advance(self, to: int | None = None) -> None:
        self.at = self.at + 1 if to is None else to
        self.furthest = max(self.furthest, self.at)

    def sees(self, pattern: str) -> bool:
        return self._end(matcher(pattern)) > self.at

    def finds(self, pattern: str, start: int = 0, end: int | None = None) -> bool:
        """Whether a match begins at any of these words, wherever the position is."""
        return any(matcher(pattern)(self.words, at) for at in range(len(self.words))[start:end])

    def take(self, pattern: str) -> bool:
        """Moves past the longest match, if there is one."""
        end = self._end(matcher(pattern))
        found = end > self.at
        self.advance(end)
        return found

    def which(self, name: str) -> str | None:
        """Moves past the longest match in a family of phrases, and names its member."""
        end, member = max(((self._end(m), key) for key, m in family(name).items()), key=lambda found: found[0])
        if end == self.at:
            return None
        self.advance(end)
        return member

    def _end(self, match: Matcher) -> int:
        if (match, self.at) not in self._ends:
            self._ends[match, self.at] = max(match(self.words, self.at), default=self.at)
        return self._ends[match, self.at]


def rule(read: Callable[Concatenate[Cursor, P], T | None]) -> Callable[Concatenate[Cursor, P], T | None]:
    """A rule that returns None has read nothing and decided nothing."""

    @wraps(read)
    def attempt(c: Cursor, /, *args: P.args, **kwargs: P.kwargs) -> T | None:
        start, made = c.at, dict(c.choices.made)
        found = read(c, *args, **kwargs)
        if found is None:
            c.at, c.choices.made = start, made
        return found

    return attempt
