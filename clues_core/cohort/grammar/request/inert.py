"""Which words can be passed over."""

from importlib.resources import files

from clues_core.cohort.grammar.phrases import entries, lemma

_CLASSES = {name: frozenset(words.split()) for name, words in entries(files(__package__).joinpath("inert.txt")).items()}


def _among(word: str, name: str) -> bool:
    return bool(word) and (word in _CLASSES[name] or lemma(word) in _CLASSES[name])


def is_filler(word: str) -> bool:
    return word in _CLASSES["filler"]


def is_work(word: str) -> bool:
    return _among(word, "work")


def is_inert(word: str) -> bool:
    return is_filler(word) or _among(word, "asking") or is_work(word)
