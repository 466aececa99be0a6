"""Every error that a user can cause or mend. Each message names the cause and the remedy."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    """A concept that some words of a declined text may have meant."""

    words: str
    concept_id: int
    name: str
    domain: str
    patients: int | str  # with its descendants; a small count is masked, as in "<5"
    question: str = ""  # the text with this concept in place of the words, if the planner reads that

    @property
    def patients_said(self) -> str:
        count = f"{self.patients:,}" if isinstance(self.patients, int) else self.patients
        return f"{count} patient{'s' * (self.patients != 1)}" if self.patients else "no patients"


class CluesError(Exception):
    """Base of the errors that are shown to the user without a traceback."""


class Refused(CluesError):
    """The input or the action is not accepted. Exit status 2."""


class Declined(Refused):
    """The planner does not fully understand a text, or the vocabulary lacks one of its terms."""

    def __init__(
        self,
        message: str,
        *,
        words: Sequence[str] = (),
        suggestions: Sequence[str] = (),
        candidates: Sequence[Candidate] = (),
    ) -> None:
        super().__init__(message)
        self.words = tuple(words)
        self.suggestions = tuple(suggestions)  # whole questions that the planner does read
        self.candidates = tuple(candidates)


class NotFound(Refused):
    """No saved item has this id."""


class Conflict(Refused):
    """Somebody else acted on the run first."""


class Superseded(Conflict):
    """A newer run has taken this one's place."""

    def __init__(self, message: str, newer: str) -> None:
        super().__init__(message)
        self.newer = newer


class SqlRefused(Refused):
    """The text is not a single read-only query on known tables, or it is over a limit."""


class QueryFailed(CluesError):
    """The database rejected a query or stopped it. The message may hold cell values."""


class QueryRejected(QueryFailed):
    """The database found a fault in the query's text, before it read a row."""


class QueryOverLimit(QueryFailed):
    """A query needed more memory than it may use, or its result is too large to keep."""


class QueryTimedOut(QueryFailed):
    """A query ran past the time limit."""


class Unreachable(CluesError):
    """A model or a database could not be reached. Exit status 3."""


class Cancelled(CluesError):
    """The user stopped the work."""
