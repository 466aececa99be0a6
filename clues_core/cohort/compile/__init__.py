"""A definition as a sqlglot tree."""

from clues_core.cohort.compile.groups import compile_definition

__all__ = ["compile_definition"]
