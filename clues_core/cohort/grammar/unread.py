"""Refusals that know which words are at fault."""

from collections.abc import Sequence

from clues_core.cohort.grammar.tokens import Token
from clues_core.errors import Declined


class Unread(Declined):
    def __init__(self, message: str, words: Sequence[str], tokens: Sequence[Token]) -> None:
        super().__init__(message, words=words)
        self.tokens = tuple(tokens)


class UnknownWords(Unread):
    """The text has words that are neither grammar nor terms."""


class Unfitted(Unread):
    """Reading stopped at the first of the tokens."""


class Unanswerable(Declined):
    """No reading would be close to what is asked."""
