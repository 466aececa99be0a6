"""All that the logic checks ask of the vocabulary, in one query."""

from collections.abc import Collection

from clues_core.omop.index import TermIndex
from clues_core.sql.checks import Entry, Glossary

_ITSELF = "SELECT id, id AS other, 'self' AS kind FROM wanted"
# Within a list, only the widest concepts need their ancestors from outside it.
_INSIDE = (
    "SELECT w.id, a.ancestor_concept_id AS other, 'ancestor' AS kind FROM wanted AS w CROSS JOIN concept_ancestor AS a "
    "ON a.descendant_concept_id = w.id WHERE +a.ancestor_concept_id IN wanted AND a.ancestor_concept_id <> w.id"
)
_ABOVE = (
    "SELECT * FROM inside UNION ALL SELECT w.id, a.ancestor_concept_id, 'ancestor' FROM wanted AS w CROSS JOIN "
    "concept_ancestor AS a ON a.descendant_concept_id = w.id WHERE w.id NOT IN (SELECT id FROM inside)"
)
_MAPPED = (
    "SELECT w.id, r.concept_id_{}, 'mapped' FROM wanted AS w CROSS JOIN concept_relationship AS r "
    "ON r.concept_id_{} = w.id WHERE +r.relationship_id = 'Maps to'"
)
_LINKS = " UNION ALL ".join([_ITSELF, _ABOVE, _MAPPED.format(2, 1), _MAPPED.format(1, 2)])
_QUERY = (
    f"WITH wanted AS (SELECT value AS id FROM json_each(?)), inside AS ({_INSIDE}) "
    "SELECT l.id, l.other, l.kind, c.concept_name, c.domain_id, c.concept_code, c.standard_concept, "
    f"s.concept_synonym_name FROM ({_LINKS}) "
    "AS l LEFT JOIN concept AS c ON c.concept_id = l.other LEFT JOIN concept_synonym AS s ON s.concept_id = l.other"
)


def glossary_of(index: TermIndex, ids: Collection[int]) -> Glossary:
    """An id that neither `concept` nor the hierarchy knows has no entry."""
    entries: dict[int, Entry] = {}
    for concept, other, kind, name, domain, code, standard, synonym in index.rows(_QUERY, ids) if ids else ():
        if name is None and kind != "ancestor":
            continue
        entry, wordings = entries.setdefault(int(concept), Entry()), {text for text in (name, synonym) if text}
        if kind == "self":
            entry.name, entry.domain, entry.code = name, (domain or "").lower(), str(code or "")
            entry.standard = standard or ""
            entry.synonyms |= wordings
        elif kind == "mapped":
            entry.broader |= wordings
            entry.mapped.add(int(other))
            entry.codes.add(str(code or ""))
        elif int(other) != int(concept):
            entry.broader |= wordings
            entry.ancestors.add(int(other))
            entry.classified |= standard == "C"
    for entry in entries.values():
        for above in [entries[i] for i in entry.ancestors if i in entries]:
            entry.broader |= above.broader
            entry.ancestors |= above.ancestors
            entry.classified |= above.classified
    return entries
