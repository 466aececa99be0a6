"""The patients who have enough records: so many in all, on different days, of different kinds, or close together."""

from clues_core.cohort.compile.records import Records
from clues_core.cohort.compile.trees import Tree, among, both, sql, where, within
from clues_core.records.definition import Has


def enough(records: Records, has: Has) -> Tree:
    if has.unit == "kinds":
        source, tally = _kinds(records, has), "COUNT(DISTINCT concept_id)"
    elif has.within:
        return _close_together(records, has)
    else:
        source, tally = records.of(has.events), "COUNT(DISTINCT start_date)" if has.unit == "days" else "COUNT(*)"
    spread = sql("DATE_DIFF('day', MIN(start_date), MAX(start_date)) >= :n", n=has.apart) if has.apart else None
    condition = both([within(sql(tally), has.count), spread])
    return sql(f"SELECT person_id FROM {source} GROUP BY person_id HAVING :c", c=condition)


def _kinds(records: Records, has: Has) -> str:
    source, topics = records.of(has.events, frozenset({"concept_id"})), has.events.topics
    if topics[0].domain != "drug":
        return records.steps.add(
            "mapped_records", sql(f"SELECT person_id, start_date, concept_id FROM {source} WHERE concept_id <> 0")
        )
    # Two strengths of one drug are one drug. An ingredient need not be listed as its own ancestor.
    query = sql(
        f"SELECT e.person_id, e.start_date, c.concept_id FROM {source} AS e "
        "JOIN concept_ancestor AS a ON a.descendant_concept_id = e.concept_id "
        "JOIN concept AS c ON c.concept_id = a.ancestor_concept_id "
        "WHERE c.concept_class_id = 'Ingredient'"
    )
    itself = sql(
        f"SELECT e.person_id, e.start_date, c.concept_id FROM {source} AS e "
        "JOIN concept AS c ON c.concept_id = e.concept_id WHERE c.concept_class_id = 'Ingredient'"
    )
    if all(topic.name for topic in topics):
        # A combination product also holds ingredients that the question does not ask about.
        asked = sorted({concept for topic in topics for concept in records.binding.concepts[topic]})
        query = where(query, among(sql("c.concept_id"), asked))
    return records.steps.add("ingredient_records", query.union(itself, distinct=False))


def _close_together(records: Records, has: Has) -> Tree:
    source = records.of(has.events)
    if has.unit == "days":
        source = records.steps.add("record_days", sql(f"SELECT DISTINCT person_id, start_date FROM {source}"))
    runs = sql(
        "SELECT person_id, start_date, LEAD(start_date, :later) OVER (PARTITION BY person_id ORDER BY start_date) "
        f"AS last_date FROM {source}",
        later=(has.count.low or 1) - 1,
    )
    return sql(
        f"SELECT person_id FROM {records.steps.add('record_runs', runs)} "
        "WHERE DATE_DIFF('day', start_date, last_date) <= :days",
        days=has.within,
    )
