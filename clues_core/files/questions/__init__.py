"""Reads a list of questions from text, CSV or xlsx, as people save them."""

from clues_core.files.questions.reading import read_questions

__all__ = ["read_questions"]
