"""The names in a version 1 description, and the stored terms that say what they stood for."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from clues_core.records import ConceptItem, ConceptSet, Term

_LONGEST = 400
# A concept of such a name was always put in quotes.
_RESERVED = re.compile(r"death|hospital discharge|(\w+ )?visit")
_TAG = re.compile(r" \((disorder|finding|procedure|situation|substance|product|observable entity)\)$|'s\b")


def named_sets(text: str, at: int, terms: Sequence[Term]) -> Iterator[tuple[ConceptSet, int]]:
    """Each set whose name can start here, and where that name ends."""
    known = [(_shown(name), _set(name, term)) for term in terms for name in _names(term)]
    for written, end in _runs(text, at):
        found = [named for shown, named in known if shown == written]
        if not found:
            # A saved set also stood in for a concept with the same words, and that concept's name was not stored.
            saved = [(t.concept_set.name, t) for t in terms if t.concept_set]
            found = [_set(written, term) for name, term in saved if _key(name) == _key(written)]
        yield from ((named, end) for named in {named.items: named for named in reversed(found)}.values())


def items_of(term: Term) -> tuple[ConceptItem, ...]:
    return term.concept_set.items if term.concept_set else tuple(ConceptItem(concept=c) for c in term.concepts)


def _set(name: str, term: Term) -> ConceptSet:
    return ConceptSet(name=name, domain=term.domain, items=items_of(term))


def _names(term: Term) -> list[str]:
    if term.concept_set is None:
        return [concept.name for concept in term.concepts[:1]]
    own = term.concept_set.name
    return [own, *(item.concept.name for item in term.concept_set.items if _key(item.concept.name) == _key(own))]


def _runs(text: str, at: int) -> Iterator[tuple[str, int]]:
    rest = text[at : at + _LONGEST + 2]
    if rest.startswith("“"):
        yield from ((rest[1 : mark.start()], at + mark.end()) for mark in re.finditer("”", rest))
        return
    bare = re.split(r"[^\w' ]| (?:and|or) ", rest, maxsplit=1)[0]
    ends = (word.end() for word in re.finditer(r"\S+", bare))
    yield from ((bare[:end], at + end) for end in ends if not _RESERVED.fullmatch(bare[:end]))


def _shown(name: str) -> str:
    return (name if name[1:2].isupper() or "'" in name else name[:1].lower() + name[1:]).replace('"', "")


def _key(name: str) -> list[str]:
    """Equal for any two names that version 1 took for one: "fracture of the hip" and "hip fractures"."""
    plain = _TAG.sub("", unicodedata.normalize("NFKC", name).lower().replace("’", "'"))
    return sorted(_stem(word) for word in re.findall(r"\d+|[^\W\d]+", plain) if word not in ("of", "the", "to"))


def _stem(word: str) -> str:
    word = {"ii": "2", "iii": "3", "iv": "4"}.get(word, word)
    if len(word) > 4:
        word = re.sub(r"ies$", "y", re.sub(r"our(s?)$", r"or\1", re.sub(r"ae|oe(?!s?$)", "e", word)))
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "is", "us")) else word
