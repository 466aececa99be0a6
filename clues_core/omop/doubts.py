"""What a user should know about the concepts that a term found, whoever writes its SQL."""

from collections.abc import Collection, Iterator

from clues_core.cohort.sources import HOMES
from clues_core.omop.concepts import Vocabulary, listed
from clues_core.omop.naming import BY_LIST, Match
from clues_core.omop.neighbours import neighbour_notices
from clues_core.records import Notice, Term

_MOST_NAMED = 5


def namesake_notices(text: str, match: Match) -> Iterator[Notice]:
    if match.by == BY_LIST:
        names = ", ".join(item.concept.name for item in match.chosen.items)
        message = f"“{text}” was read as {names}. Check this model-written list."
        yield Notice(code="namesake", message=message, note=True)
    if others := match.unrecorded:
        names = "; ".join(f"{c.name} ({c.domain} {c.id})" for c in others[:_MOST_NAMED])
        names += f"; and {len(others) - _MOST_NAMED} more" * (len(others) > _MOST_NAMED)
        taken = f" was read as “{match.chosen.name}”. It" if len(match.meanings) == 1 else ""
        message = f"“{text}”{taken} also names {names}, with no patients in this data."
        yield Notice(code="namesake", message=message, note=True)


def unread_notices(term: Term, read: Collection[str], vocabulary: Vocabulary) -> Iterator[Notice]:
    """`read` names the tables in which the query looks for the term."""
    patients = vocabulary.patients
    recorded = patients.recorded(term.concept_ids)
    if unread := tuple(one for one in recorded if one[0].name not in read):
        added = patients.count(unread, tuple(one for one in recorded if one not in unread))
        tables = " and ".join(table.name for table, _ in unread)
        message = (
            f"“{term.text}” also has records in {tables}, which are not counted here. "
            f"They would add {patients.said(added)}."
        )
        yield Notice(code="other-tables", message=message, note=not added)


def placeholder_notices(domain: str, text: str, query: str, vocabulary: Vocabulary) -> Iterator[Notice]:
    """For a `concept_set` in the text of a query."""
    match = vocabulary.match(domain, text)
    yield from namesake_notices(text, match)
    if len(match.meanings) > 1:
        found = vocabulary.candidates(text, [meaning.items[0].concept for meaning in match.meanings[1:]])
        others = listed(found) if match.by != "brand name" else "the brand's own products"
        message = f"“{text}” was read as {match.label(match.chosen)}. It could also be only {others}."
        yield Notice(code="several-concepts", message=message)
    read = [t.name for own, t in HOMES.items() if own == domain.lower() or t.concept in query.lower()]
    yield from unread_notices(vocabulary.term(text, match), read, vocabulary)
    yield from neighbour_notices(match.chosen, vocabulary)
