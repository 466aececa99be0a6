"""Cohorts in the JSON of OHDSI ATLAS: in as a definition, and out again."""

from clues_core.cohort.atlas.reading import definition_in, read
from clues_core.cohort.atlas.writing import write

__all__ = ["definition_in", "read", "write"]
