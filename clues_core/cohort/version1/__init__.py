"""Reads the descriptions that a version 1 store holds in place of definitions. That language never changes."""

from clues_core.cohort.version1.reader import recover

__all__ = ["recover"]
