"""Which words can be passed over."""

from importlib.resources import files

from clues_core.cohort.grammar.phrases import entries, lemma

_CLASSES = {name: frozenset(words.split()) for name, words in entries(files(__package__).joinpath("inert.txt")).items()}


def _among(word: str, name: str) -> bool:
    return bool(word) and (word in _CLASSES[name] or (len(word) > 3 and lemma(word) in _CLASSES[name]))


def is_filler(word: str) -> bool:
    return word in _CLASSES["filler"]


def is_glue(word: str) -> bool:
    return _among(word, "glue")


def is_asking(word: str) -> bool:
    return _among(word, "asking")


def is_work(word: str) -> bool:
    return _among(word, "work")


def is_inert(word: str) -> bool:
    return is_filler(word) or is_glue(word) or is_asking(word) or is_work(word)
