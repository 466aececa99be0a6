"""A tiny OMOP database from a few patients, and a planner on it."""

from dataclasses import dataclass, field
from datetime import date

import duckdb

from clues_core.authors.planner.planner import Planner
from clues_core.cohort.sources import RECORDS
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.profile import Profile
from clues_core.omop.schema import CDM
from clues_core.warehouse import DuckWarehouse

CONCEPTS = {
    "stroke": (1, "condition"),
    "kidney disease": (2, "condition"),
    "asthma": (3, "condition"),
    "childhood asthma": (4, "condition"),
    "dysphagia": (5, "condition"),
    "hypertension": (6, "condition"),
    "heparin": (11, "drug"),
    "aspirin": (12, "drug"),
    "aspirin 81 mg tablet": (13, "drug"),
    "appendectomy": (21, "procedure"),
    "hba1c": (31, "measurement"),
    "inpatient visit": (9201, "visit"),
    "death": (0, "death"),
}
HIERARCHY = [(3, 4), (12, 13)]
TABLES = (
    "person",
    "observation_period",
    "concept",
    "concept_ancestor",
    "drug_era",
    *(t.name for t in RECORDS.values()),
)


@dataclass
class Patient:
    """A record is (name, start) or (name, start, end or value), and then perhaps the id of its visit.

    A dictionary at its end gives further columns.
    """

    records: list = field(default_factory=list)
    born: int = 1960
    sex: int = 8532
    race: int = 0
    observed: tuple = (("2000-01-01", "2020-12-31"),)


def rows_of(patients, hierarchy=True):
    """Each table's rows, as dictionaries."""
    rows = {table: [] for table in TABLES}
    for name, (number, domain) in CONCEPTS.items():
        rows["concept"].append(
            {"concept_id": number, "concept_name": name, "domain_id": domain.title(), "standard_concept": "S",
             "concept_class_id": "Ingredient" if name in ("heparin", "aspirin") else "Other", "vocabulary_id": "Test",
             "concept_code": str(number)}
        )  # fmt: skip
    rows["concept_ancestor"] = [
        {"ancestor_concept_id": a, "descendant_concept_id": d} for a, d in HIERARCHY if hierarchy
    ]
    for number, patient in enumerate(patients, 1):
        person = {"person_id": number}
        rows["person"].append(
            person | {"year_of_birth": patient.born, "gender_concept_id": patient.sex, "race_concept_id": patient.race}
        )
        for start, end in patient.observed:
            rows["observation_period"].append(
                person | {"observation_period_start_date": day(start), "observation_period_end_date": day(end)}
            )
        for name, start, *rest in patient.records:
            concept, domain = CONCEPTS[name]
            table = RECORDS[domain]
            row = person | {table.start: day(start)} | ({table.concept: concept} if table.concept else {})
            row |= rest.pop() if rest and isinstance(rest[-1], dict) else {}
            if rest:
                row |= {"value_as_number": rest[0]} if domain == "measurement" else {table.end: day(rest[0])}
            rows[table.name].append(row | ({"visit_occurrence_id": rest[1]} if rest[1:] else {}))
    return rows


def day(value):
    return date.fromisoformat(value) if isinstance(value, str) else value


class TinyDatabase:
    def __init__(self, path, patients, hierarchy=True, team=None, statements=()):
        with duckdb.connect(str(path)) as connection:
            connection.begin()
            for table, rows in rows_of(patients, hierarchy).items():
                connection.execute(f"CREATE TABLE {table} ({', '.join(f'{c} {t}' for c, t in CDM[table].items())})")
                columns = sorted({column for row in rows for column in row})
                if rows:
                    cells = [["NULL" if row.get(c) is None else f"'{row[c]}'" for c in columns] for row in rows]
                    values = ", ".join(f"({', '.join(row)})" for row in cells)
                    connection.execute(f"INSERT INTO {table} ({', '.join(columns)}) VALUES {values}")
            for statement in statements:
                connection.execute(statement)
            connection.commit()
        self.warehouse = DuckWarehouse(path)
        self.planner = Planner(Vocabulary(self.warehouse), Profile(self.warehouse), team)

    def rows(self, question, **decisions):
        return answer(self.planner, self.warehouse, question, **decisions)


def answer(planner, warehouse, question, **decisions):
    reading = planner.read(question)
    for key, value in decisions.items():
        reading = planner.decide(reading, key, value)
    return [list(row) for row in warehouse.run(planner.write(reading, 1)[0].sql).rows]
