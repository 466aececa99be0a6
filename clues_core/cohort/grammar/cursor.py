"""The reading position, with backtracking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.phrases import Matcher, family, matcher
from clues_core.cohort.grammar.tokens import Token
from clues_core.records.definition import Anchor, Period, Topic

P = ParamSpec("P")
T = TypeVar("T")


@lru_cache(maxsize=64)
def _known_ends(words: tuple[str, ...]) -> dict[tuple[Matcher, int], int]:
    """A text is parsed once for each option of each decision, and its phrases end where they did before."""
    return {}


@dataclass(frozen=True)
class Context:
    """What earlier rules have read, as far as later ones need to know."""

    # Of the question.
    how: int | None = None  # where it asks "how does ...", which needs a verb such as "vary"
    varies: bool = False
    compares: bool = False
    passive: bool = False  # "in how many patients was ...": the records are the subject of the verb
    # In "the prevalence of A among patients with B in 2010", the year belongs to the measure and not to B.
    measure_takes_time: bool = False
    undated_age: bool = False  # an age is measured or grouped by, so "at the time of" dates it
    moment: Anchor | None = None  # at which a condition is said to be present
    named: tuple[Topic, ...] = ()  # the terms that later words can refer back to
    period: Period | None = None  # the last that was named
    states: tuple[tuple[Topic, ...], ...] = ()  # what patients are said to have or take, with no word for a record
    onsets: tuple[tuple[Topic, ...], ...] = ()  # those that they "develop", "go on to have" or are "diagnosed with"
    # How records are spoken of: "ever", "did" (with a verb), "was" (on a drug), "had", "been", "treated", "a".
    manners: tuple[tuple[tuple[Topic, ...], str], ...] = ()
    state_day: date | None = None  # on which they have an illness
    age_day: date | None = None  # on which an age is taken
    listed: bool = False  # in an item of a list
    excluding: bool = False  # in a list of those who are left out, of which any one item is enough
    # Of the group of patients being read.
    noun_end: int | None = None
    lab_last: bool = False  # the last term since its noun is a lab test
    # Of the clause being read.
    whose: bool = False
    described: bool = False  # it says whom patients are "with", not what happened to them
    side: str = ""  # "before" or "after", where the verb says on which side a bare "within 30 days" lies


def plain_words(tokens: Sequence[Token]) -> list[str]:
    """A clinical term is opaque to the lexicon, whatever words it is made of."""
    return ["" if token.topics or token.quoted else token.text for token in tokens]


class Cursor:
    """A rule sees what it has read and what comes next. All else reaches it through the context."""

    def __init__(self, tokens: Sequence[Token], choices: Choices, today: date) -> None:
        self.choices = choices
        self.today = today  # the last date in the data
        self.at = 0
        self.context = Context()
        self.complaint = ""  # the most specific reason found for not reading on
        self.mismatch = ""  # the last term that was of the wrong domain for its verb or noun
        self._tokens, self._words = tokens, plain_words(tokens)
        self._ends = _known_ends(tuple(self._words))

    @property
    def done(self) -> bool:
        return self.at >= len(self._tokens)

    @property
    def word(self) -> str:
        return "" if self.done else self._words[self.at]

    @property
    def typed(self) -> str:
        return "" if self.done else self._tokens[self.at].typed

    @property
    def term(self) -> Token | None:
        """The next token, if it is a clinical term."""
        return None if self.done or not self._tokens[self.at].topics else self._tokens[self.at]

    @property
    def last(self) -> str:
        """The word just read."""
        return self._words[self.at - 1] if self.at else ""

    def since(self, start: int) -> list[str]:
        """The words that a rule has read since its own start."""
        return self._words[start : self.at]

    def tokens_since(self, start: int) -> list[Token]:
        return list(self._tokens[start : self.at])

    def terms_since(self, start: int) -> list[Token]:
        return [token for token in self.tokens_since(start) if token.topics]

    def note(self, **facts: Any) -> None:
        self.context = replace(self.context, **facts)

    def again(self, start: int) -> "Cursor":
        """A cursor over only the words that a rule has passed since its own start."""
        part = Cursor(self._tokens[: self.at], self.choices, self.today)
        part.at, part.context = start, self.context
        return part

    def advance(self, to: int | None = None) -> None:
        self.at = self.at + 1 if to is None else to

    def sees(self, pattern: str) -> bool:
        return self._end(matcher(pattern)) > self.at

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
            self._ends[match, self.at] = max(match(self._words, self.at), default=self.at)
        return self._ends[match, self.at]


def rule(read: Callable[Concatenate[Cursor, P], T | None]) -> Callable[Concatenate[Cursor, P], T | None]:
    """A rule that returns None has read, noted and decided nothing."""

    @wraps(read)
    def attempt(c: Cursor, /, *args: P.args, **kwargs: P.kwargs) -> T | None:
        start, context, made = c.at, c.context, dict(c.choices.made)
        found = read(c, *args, **kwargs)
        if found is None:
            c.at, c.context, c.choices.made = start, context, made
        return found

    return attempt
