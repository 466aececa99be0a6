"""Which concepts a wording names. What the data records goes before what it does not."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from clues_core.omop.index import TermIndex
from clues_core.omop.index.vocabulary import BRAND_OF, CLASS_LINKS, HAS_BRAND, MAPS
from clues_core.omop.spelling import Key, abbreviations, in_other_words, name_key, therapies, words_of
from clues_core.records import Concept, ConceptItem, ConceptSet

DOMAINS = ("condition", "drug", "procedure", "measurement", "observation")
BY_SET = "concept set"
BY_LIST = "a model-written list of ingredients"
# A wording that asks for the first domain also takes the second.
_STANDS_IN = {"condition": "observation", "procedure": "measurement"}
_MOST_MEANINGS = 8
_WITH_ID = re.compile(r"(.+) \(? ?concept (\d{1,18})(?: ?\))?")
Sets = Mapping[tuple[str, Key], ConceptSet]
Descendants = Callable[[tuple[int, ...]], tuple[int, ...]]


@dataclass(frozen=True)
class Match:
    """What a wording can stand for in one domain."""

    meanings: tuple[ConceptSet, ...]  # more than one is a choice for the user
    by: str
    recorded: bool
    unrecorded: tuple[Concept, ...] = ()  # it names these as well, and they were passed over
    guessed: bool = False  # no meaning has a better claim than the others
    choice: int = 0
    slipped: bool = False  # the wording was misspelt

    @property
    def chosen(self) -> ConceptSet:
        return self.meanings[self.choice]

    @property
    def how(self) -> str:
        return f"{self.by}, after a spelling slip" if self.slipped else self.by

    def label(self, meaning: ConceptSet) -> str:
        concept = meaning.items[0].concept
        if self.by == "brand name":
            return f"any {meaning.name}" if meaning.name == concept.name else meaning.name
        if len(meaning.items) > 1:
            return f"all {len(meaning.items)} recorded concepts named “{meaning.name}”"
        return f"{concept.name} ({f'{concept.vocabulary} {concept.code}'.strip() or concept.id})"

    @property
    def domain(self) -> str:
        return self.chosen.domain


def matches(words: Sequence[str], index: TermIndex, sets: Sets, descendants: Descendants) -> tuple[Match, ...]:
    """The best match in each domain, those with records first."""
    found: dict[str, Match] = {}
    passed: dict[str, list[Concept]] = {}
    for match in _in_order(words, index, sets, descendants):
        best = found.get(match.domain)
        if best is None or (match.recorded and not best.recorded):
            found[match.domain] = match
        if best is None or not best.recorded:
            own = [item.concept for meaning in match.meanings for item in meaning.items if not match.recorded]
            passed.setdefault(match.domain, []).extend([*own, *match.unrecorded])
    for domain, other in _STANDS_IN.items():
        if domain in found and other in found and found[other].recorded and not found[domain].recorded:
            del found[domain]
            passed[other] += passed[domain]
    ordered = sorted(found.values(), key=lambda m: (not m.recorded, (*DOMAINS, m.domain).index(m.domain)))
    return tuple(
        Match(m.meanings, m.by, m.recorded, tuple(dict.fromkeys(passed[m.domain])) * m.recorded, m.guessed)
        for m in ordered
    )


def _in_order(words: Sequence[str], index: TermIndex, sets: Sets, descendants: Descendants) -> Iterator[Match]:
    """First a saved set, then a name, a brand, a synonym, our own abbreviations and the vocabulary's links."""

    def spelt(key: Key, by: str = "") -> Iterator[Match]:
        yield from (Match((own,), by or BY_SET, True) for (_, name), own in sets.items() if name == key)
        named = [one for one in index.named(key) if one.usable]
        for is_synonym in (False, True):
            concepts = [one.concept for one in named if one.is_synonym == is_synonym]
            if is_synonym and not by:  # a product that has the brand as its synonym is not all that the brand means
                yield from _brand(others, index, concepts)
            yield from _among(concepts, by or ("synonym" if is_synonym else "name"), index, descendants)

    key = name_key(words)
    others = {one.concept.id for one in index.named(key) if not one.usable}
    yield from spelt(key)
    for name in abbreviations().get(key, ()):
        yield from spelt(name_key(words_of(name)), "abbreviation or everyday word")
    yield from _therapy(key, index)
    for other in in_other_words(key):
        for form in (other, *(name_key(words_of(name)) for name in abbreviations().get(other, ()))):
            yield from spelt(form, "another form of its words")
    if others:
        linked = index.concepts(index.linked(others, (*MAPS, *CLASS_LINKS)))
        # A source concept that maps to several is all of them at once, which no set can say.
        yield from _among(linked if len(linked) == 1 else [], "a link in the vocabulary", index, descendants)
    if "concept" in words and (told := _WITH_ID.fullmatch(" ".join(words))):
        for concept in index.concepts([int(told[2])]):
            if concept.domain in DOMAINS and name_key(words_of(concept.name)) == name_key(words_of(told[1])):
                yield Match((_told_apart(concept),), "concept id", bool(index.reach([concept.id])))


def _therapy(key: Key, index: TermIndex) -> Iterator[Match]:
    """Few vocabularies have one class for all the drugs of an illness."""
    for therapy in (one for one in therapies() if key in {name_key(words_of(name)) for name in one.names}):
        named = (one for own in therapy.ingredients for one in index.named(own) if one.usable and not one.is_synonym)
        found = sorted({one.concept for one in named if one.concept.domain == "drug"}, key=lambda c: c.name.lower())
        reach = index.reach([concept.id for concept in found]) if found else {}
        if recorded := [concept for concept in found if concept.id in reach]:
            yield Match((_set(therapy.names[0], *recorded),), BY_LIST, recorded=True)


def _among(concepts: list[Concept], by: str, index: TermIndex, descendants: Descendants) -> Iterator[Match]:
    reach = index.reach([c.id for c in concepts]) if concepts else {}
    for domain in DOMAINS:
        named = [c for c in dict.fromkeys(concepts) if c.domain == domain]
        fitting = sorted([c for c in named if c.id in reach] or named, key=lambda c: -reach.get(c.id, 0))
        if not fitting:
            continue
        recorded, rest = fitting[0].id in reach, tuple(c for c in named if c not in fitting)
        ids = {c.id for c in fitting}
        widest = fitting if len(ids) == 1 else [c for c in fitting if ids.issubset(descendants((c.id,)))]
        alone = apart(fitting)
        if len({name_key(words_of(c.name)) for c in fitting}) == 1:
            merged = _set(min(fitting, key=lambda c: c.id).name, *sorted(fitting, key=lambda c: c.id))
            choice = alone[:_MOST_MEANINGS] if recorded and not widest else []
            yield Match((merged, *choice), by, recorded, rest)
        elif widest:
            yield Match((_set(widest[0].name, widest[0]),), by, recorded, rest)
        else:
            yield Match(tuple(alone[:_MOST_MEANINGS]), by, recorded, rest, guessed=True)


def apart(concepts: Sequence[Concept]) -> list[ConceptSet]:
    """A set for each concept. Namesakes have their ids in their names."""
    names = [name_key(words_of(c.name)) for c in concepts]
    return [_told_apart(c) if names.count(n) > 1 else _set(c.name, c) for c, n in zip(concepts, names, strict=True)]


def _brand(ids: set[int], index: TermIndex, namesakes: list[Concept]) -> Iterator[Match]:
    """A brand is its one ingredient, or only its own products. The ingredients of a combination are other drugs."""
    linked = index.linked(ids, BRAND_OF) | index.linked(ids, HAS_BRAND, back=True) if ids else set()
    if not linked:
        return
    ingredients = index.ingredients(linked)
    products = [
        c for c in dict.fromkeys([*index.concepts(linked), *namesakes]) if c not in ingredients and c.domain == "drug"
    ]
    meanings = [_set(ingredients[0].name, *ingredients)] if len(ingredients) == 1 else []
    if products:
        meanings.append(_set(f"{index.concepts(ids)[0].name} (branded products)", *products))
    recorded = [own for own in meanings if index.reach([item.concept.id for item in own.items])]
    if meanings:
        yield Match(tuple(recorded or meanings[:1]), "brand name", bool(recorded))


def _set(name: str, *concepts: Concept) -> ConceptSet:
    return ConceptSet(name=name, domain=concepts[0].domain, items=tuple(ConceptItem(concept=c) for c in concepts))


def _told_apart(concept: Concept) -> ConceptSet:
    return _set(f"{concept.name} (concept {concept.id})", concept)
