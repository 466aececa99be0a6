"""Refusals that know which words are at fault."""

from collections.abc import Sequence

from clues_core.cohort.grammar.tokens import Token
from clues_core.errors import Declined

TWO_AT_A_TIME = "The planner tests the overlap of two drugs at a time."
NOTHING_ASKED = "The text does not say what to count or measure."


class Unread(Declined):
    def __init__(self, message: str, words: Sequence[str], tokens: Sequence[Token]) -> None:
        super().__init__(message, words=words)
        self.tokens = tuple(tokens)


class UnknownWords(Unread):
    """The text has words that are neither grammar nor terms."""


class Unfitted(Unread):
    """The grammar stopped at the first of the tokens."""

    def __init__(self, message: str, words: Sequence[str], tokens: Sequence[Token], complaint: str) -> None:
        super().__init__(message, words, tokens)
        self.complaint = complaint


class Undated(Declined):
    """A date is referred to, and no record is named that could give it."""


class Unanswerable(Declined):
    """No reading would be close to what is asked."""
