"""Source codes such as ICD-10 K92.2, and the records that carry them."""

from dataclasses import replace

from sqlglot import exp

from clues_core.cohort.compile.trees import among, sql
from clues_core.cohort.sources import RECORDS, Selector
from clues_core.errors import Declined
from clues_core.omop.concepts import DOMAINS, Vocabulary
from clues_core.omop.profile import Profile
from clues_core.records import Concept, Notice, Term
from clues_core.records.definition import Topic

_VOCABULARIES = {"ICD10": ("ICD10CM", "ICD10"), "ICD10CM": ("ICD10CM",), "ICD9": ("ICD9CM", "ICD9Proc")}
_MOST_CODES = 2_000


def covers(low: str, high: str, code: str, system: str) -> bool:
    """In ICD a code includes the longer codes beneath it, and the dot is optional."""
    if not system.startswith("ICD"):
        return len(code) == len(low) and low <= code <= high
    category = code.split(".")[0]
    if system == "ICD9" and low[0].isdigit() and len(category) <= 3 and len(category) != len(low.split(".")[0]):
        return False  # 43.1 is a procedure and 431 a diagnosis
    low, high, code = (text.replace(".", "") for text in (low, high, code))
    return low <= code and code[: len(high)] <= high


def find_codes(
    topic: Topic, vocabulary: Vocabulary, profile: Profile
) -> tuple[Term, tuple[Selector, ...], list[Notice]]:
    starts = exp.or_(
        *(
            sql("UPPER(c.concept_code) BETWEEN :low AND :high", low=low[:2], high=high[:2] + "ZZZZZZZZZZZZ")
            for low, high in topic.codes
        )
    )
    systems = among(sql("c.vocabulary_id"), _VOCABULARIES.get(topic.system, (topic.system,)))
    candidates = vocabulary.select(exp.and_(systems, starts))
    found = {span: [c for c in candidates if covers(*span, c.code.upper(), topic.system)] for span in topic.codes}
    concepts = tuple(sorted({c for some in found.values() for c in some}, key=lambda c: c.code))
    labels = {span: span[0] if span[0] == span[1] else f"{span[0]} to {span[1]}" for span in topic.codes}
    text = f"{topic.system} {', '.join(labels.values())}"
    if not concepts:
        raise Declined(
            f"This database's vocabulary has no code {text}. Check the code, or name the concept.", words=[text]
        )
    notices = []
    if missing := [labels[span] for span, some in found.items() if not some]:
        message = f"The vocabulary has no {topic.system} code {', '.join(missing)}, so nobody is counted for it."
        notices.append(Notice(code="unknown-code", message=message))
    ids = {concept.id for concept in concepts}
    selectors, standard = _carried(ids, profile)
    if not selectors:
        standard = vocabulary.index.linked(ids, ["Maps to"])
        selectors = _through_links(ids, vocabulary, profile) or _as_standard(list(concepts), profile)
        if not selectors:
            raise Declined(f"The code {text} belongs to no table that this database fills.", words=[text])
        if standard - ids and any(profile.usage(s.table).records(tuple(standard)) for s in selectors):
            message = (f"No record carries {text} as its source code. The count is of the standard concepts that it "
                       "maps to, which other codes can map to as well.")  # fmt: skip
            notices.append(Notice(code="mapped-code", message=message))
    term = Term(
        text=text,
        domain=concepts[0].domain,
        matched_by="code",
        concepts=concepts,
        concept_ids=tuple(sorted(ids | standard)),
    )
    return term, selectors, notices


def _carried(ids: set[int], profile: Profile) -> tuple[tuple[Selector, ...], set[int]]:
    selectors, standard = [], set()
    for table in (RECORDS[domain] for domain in DOMAINS):
        usage = profile.usage(table)
        if concepts := usage.mapped_from(ids):
            # A whole chapter has tens of thousands of codes, of which a database uses few.
            listed = ids & usage.sources(tuple(concepts)) if len(ids) > _MOST_CODES else ids
            selectors.append(Selector(table, table.source_concept, tuple(sorted(listed)), coded=True))
            standard |= concepts - {0}
    return tuple(selectors), standard


def _as_standard(concepts: list[Concept], profile: Profile) -> tuple[Selector, ...]:
    tables = {RECORDS[c.domain] for c in concepts if c.domain in DOMAINS and profile.filled(RECORDS[c.domain].name)}
    ids = tuple(sorted(concept.id for concept in concepts))
    return tuple(Selector(table, table.concept, ids) for table in sorted(tables, key=lambda t: t.name))


def _through_links(ids: set[int], vocabulary: Vocabulary, profile: Profile) -> tuple[Selector, ...]:
    """A code such as "history of stroke" maps to a question, "history of", and to a value that answers it."""
    index = vocabulary.index
    answered: dict[int, set[int]] = {}
    with_value = index.linked(index.linked(ids, ["Maps to value"]), ["Maps to value"], back=True) & ids
    plain = index.linked(ids - with_value, ["Maps to"])
    for code in with_value:
        for question in index.linked([code], ["Maps to"]) - plain:
            answered.setdefault(question, set()).update(index.linked([code], ["Maps to value"]))
    selectors = list(_as_standard(vocabulary.concepts(plain), profile))
    for concept in vocabulary.concepts(answered):
        for selector in _as_standard([concept], profile):
            has_value = profile.has(selector.table.name, "value_as_concept_id")
            selectors.append(replace(selector, answers=tuple(sorted(answered[concept.id])) * has_value))
    return tuple(selectors)
