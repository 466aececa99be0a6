"""The vocabulary and its use in the data, kept in SQLite on this machine, so that no question scans either."""

from clues_core.omop.index.lookups import Keeping, TermIndex

__all__ = ["Keeping", "TermIndex"]
