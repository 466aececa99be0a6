"""A small site with a vocabulary of its own, opened in a workbench."""

import duckdb
import pyarrow as pa

from clues_core.cohort.sources import HOMES
from clues_core.omop.schema import CDM

TABLES = ("person", "observation_period", "concept", "concept_ancestor", "concept_relationship", "concept_synonym")


class Site:
    def __init__(self):
        self.rows = {table: [] for table in (*TABLES, *(table.name for table in HOMES.values()))}
        self.domains = {}

    def concept(self, number, name, domain="condition", *, below=(), synonyms=(), standard="S", kind="Other", **more):
        self.domains[number] = domain
        self.rows["concept"].append(
            {"concept_id": number, "concept_name": name, "domain_id": domain.title(), "standard_concept": standard,
             "concept_class_id": kind, "vocabulary_id": "Test", "concept_code": f"C{number}", **more}
        )  # fmt: skip
        for above in (*below, *[number] * bool(standard)):
            self.rows["concept_ancestor"].append({"ancestor_concept_id": above, "descendant_concept_id": number})
        self.rows["concept_synonym"] += [{"concept_id": number, "concept_synonym_name": text} for text in synonyms]

    def link(self, one, kind, other, **more):
        self.rows["concept_relationship"].append(
            {"concept_id_1": one, "concept_id_2": other, "relationship_id": kind, **more}
        )

    def record(self, concept, persons, domain=None, source=None, **more):
        table = HOMES[domain or self.domains[concept]]
        self.rows[table.name] += [
            {"person_id": p, table.concept: concept, table.start: "2015-06-01", table.source_concept: source, **more}
            for p in persons
        ]

    def write(self, path):
        self.rows["person"] = [{"person_id": p, "year_of_birth": 1960, "gender_concept_id": 8532} for p in range(100)]
        self.rows["observation_period"] = [
            {"person_id": p, "observation_period_start_date": "2010-01-01", "observation_period_end_date": "2020-12-31"}
            for p in range(100)
        ]
        with duckdb.connect(str(path)) as connection:
            connection.begin()
            for table, rows in self.rows.items():
                connection.execute(f"CREATE TABLE {table} ({', '.join(f'{c} {t}' for c, t in CDM[table].items())})")
                if rows:
                    columns = {column for row in rows for column in row}
                    connection.register("given", pa.table({c: [row.get(c) for row in rows] for c in columns}))
                    connection.execute(f"INSERT INTO {table} BY NAME FROM given")
            connection.commit()
        return path


def clinic():
    """Persons are numbered from 0 to 99, so each count below can be read off its range."""
    site = Site()
    site.concept(1, "Analgesics", "drug", standard="C")
    for root, name in ((10_000, "acetaminophen"), (20_000, "ibuprofen")):
        site.concept(root, name, "drug", below=[1], kind="Ingredient")
        for n in range(1, 151):
            site.concept(root + n, f"{name} {n} MG Oral Tablet", "drug", below=[1, root])
            site.concept(root + 500 + n, f"{name} pack {n}", "drug", standard=None)
            site.link(root + 500 + n, "Maps to", root + n)
    site.record(10_001, range(10), source=10_501)
    site.record(10_150, range(5, 20), source=10_650)
    for n in range(10, 130):  # too many source codes to list
        site.record(10_000 + n, [0], source=10_500 + n)
    site.record(20_007, range(15, 45), source=20_507)
    site.link(20_507, "Maps to", 10_001, invalid_reason="D")

    site.concept(29, "Respiratory system", "drug", standard="C")
    site.concept(30, "Nasal preparations", "drug", standard="C", below=[29])
    for number, patients in ((31, range(12)), (32, range(10, 30)), (33, range(50, 52)), (34, ())):
        site.concept(number, "Corticosteroids", "drug", standard="C", below=[29, 30] * (number == 31))
        site.concept(number + 10, f"steroid product {number}", "drug", below=[number])
        site.record(number + 10, patients)
    site.concept(50, "HMG CoA reductase inhibitors", "drug", standard="C")
    site.concept(51, "atorvastatin", "drug", below=[50], kind="Ingredient")
    site.concept(52, "atorvastatin 10 MG [Lipitor]", "drug", below=[50, 51])
    site.concept(53, "Lipitor", "drug", standard=None, kind="Brand Name")
    site.concept(54, "Duopain", "drug", standard=None, kind="Brand Name")
    site.link(53, "Brand name of", 51)
    site.link(52, "Has brand name", 53)
    for part in (10_000, 20_000, 10_001):
        site.link(54, "Brand name of", part)
    site.record(51, range(8))
    site.record(52, range(8, 14))

    site.concept(60, "Anxiety")
    site.concept(61, "Anxiety disorder", synonyms=["Anxiety"])
    site.record(61, range(12))
    site.concept(62, "Cerebrovascular accident", synonyms=["Stroke"])
    site.concept(63, "Cerebral infarction")
    site.record(62, range(10))
    site.record(63, range(5, 25))
    site.concept(64, "Multiple sclerosis")
    site.concept(65, "Marfan syndrome")
    site.concept(66, "Mitral stenosis")
    site.record(64, range(9))
    site.record(66, range(2))
    site.concept(67, "Gout")
    site.concept(68, "Gouty arthropathy NOS", standard=None)
    site.concept(69, "Gout with anxiety disorder")
    site.link(68, "Maps to", 67)
    site.record(67, range(4, 10))
    site.record(68, range(10, 16))

    site.concept(70, "Hemoglobin A1c/Hemoglobin.total in Blood", "measurement", synonyms=["HbA1c"])
    site.concept(71, "Hemoglobin A1c/Hemoglobin.total in Blood by HPLC", "measurement")
    site.concept(72, "Hemoglobin A1c/Hemoglobin.total in Blood by Electrophoresis", "measurement")
    site.concept(73, "Hemoglobin [Mass/volume] in Blood", "measurement")
    for number, patients in ((70, range(10)), (71, range(5, 20)), (72, range(15, 26)), (73, range(90))):
        site.record(number, patients, value_as_number=8.0)

    site.concept(80, "Obesity")
    site.concept(81, "Body mass index 40+", "measurement", below=[80])
    site.concept(82, "Obese build", "observation", below=[80])
    for number, patients in ((80, range(10)), (81, range(8, 20)), (82, range(18, 27))):
        site.record(number, patients)

    site.concept(9203, "Emergency Room Visit", "visit")
    site.concept(8870, "Emergency Room - Hospital", "visit")
    site.concept(90, "Emergency care unit", "visit")
    for number, patients in ((9203, range(6)), (8870, range(6, 14)), (90, range(14, 21))):
        site.record(number, patients)

    site.concept(95, "History of event", "observation")
    site.concept(96, "Personal history of stroke", "observation", standard=None, vocabulary_id="ICD10CM",
                 concept_code="Z86.73")  # fmt: skip
    site.link(96, "Maps to", 95)
    site.link(96, "Maps to value", 62)
    site.record(95, range(6), value_as_concept_id=62)
    site.record(95, range(6, 40), value_as_concept_id=67)

    site.concept(100, "Gastrostomy", "procedure")
    site.concept(101, "Bleeding into the brain")
    for source, code, system, target, patients in ((102, "43.11", "ICD9Proc", 100, 7), (103, "431", "ICD9CM", 101, 30)):
        site.concept(source, f"Code {code}", site.domains[target], standard=None, vocabulary_id=system,
                     concept_code=code)  # fmt: skip
        site.link(source, "Maps to", target)
        site.record(target, range(patients), source=source)
    return site
