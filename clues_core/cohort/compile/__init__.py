"""A definition as a sqlglot tree."""

from clues_core.cohort.compile.cohort_table import cohort_select
from clues_core.cohort.compile.groups import compile_definition

__all__ = ["cohort_select", "compile_definition"]
