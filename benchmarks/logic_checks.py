"""How many faulty queries the logic checks catch, and how often they fire on the rest.

CLUES_TEST_DATA names the folder that holds epiask/, phenotype_concepts/ and eunomia/. With --planner, the
planner's own SQL for the same questions and their paraphrases is checked on the demo database as well.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clues_core.errors import Refused
from clues_core.evidence.logic import asked_by
from clues_core.omop.database import Database
from clues_core.omop.glossary import glossary_of
from clues_core.omop.index import TermIndex
from clues_core.omop.schema import CDM
from clues_core.records import Interpretation
from clues_core.sql.checks import Fault, faults_of
from clues_core.sql.guard import guard
from clues_core.sql.meaning.concepts import concept_tests
from clues_core.sql.meaning.reader import model_of
from clues_core.warehouse import DuckWarehouse
from clues_core.workbench import Workbench

FAULTY = frozenset({27, 30, 71, 80, 95, 96, 97, 98, 103, 115, 118, 127, 132})
BLEED_QUESTION = "How many gastrointestinal bleeds occur during exposure to celecoxib?"
# The shape of the Book of OHDSI's query: the dates are compared, the persons are not.
BLEED = """
SELECT COUNT(*) AS bleeds
FROM drug_era AS era
JOIN condition_occurrence AS bleed
  ON bleed.condition_start_date BETWEEN era.drug_era_start_date AND era.drug_era_end_date
JOIN concept_ancestor AS below ON below.descendant_concept_id = bleed.condition_concept_id
WHERE era.drug_concept_id = 1118084 AND below.ancestor_concept_id = 192671
"""


def faults(sql: str, dialect: str, question: str, reading: Interpretation, vocabulary: TermIndex) -> list[Fault]:
    model = model_of(guard(sql, CDM, dialect=dialect, target="duckdb").tree, CDM)
    glossary = glossary_of(vocabulary, {i for test in concept_tests(model) for i in test.ids})
    return faults_of(model, asked_by(question, reading), glossary)


def published(cases: list[dict[str, Any]], data: Path) -> None:
    names, fired = TermIndex(DuckWarehouse(data / "phenotype_concepts")), set()
    for case in cases:
        found = faults(case["sql"], "snowflake", case["question"], Interpretation(text=""), names)
        # These names are an extract, so an id that they lack says nothing about the query.
        found = [fault for fault in found if fault.kind != "absent-concept" and not fault.note]
        fired |= {case["id"]} if found else set()
        if found or case["id"] in FAULTY:
            print(f"{case['id']} ({'faulty' if case['id'] in FAULTY else 'not listed'}) {case['question']}")
            print("\n".join(f"    {fault.kind}: {fault.message}" for fault in found) or "    MISSED")
    bleed = faults(BLEED, "duckdb", BLEED_QUESTION, Interpretation(text=""), TermIndex(DuckWarehouse(data / "eunomia")))
    print(f"\nFaulty queries caught: {len(fired & FAULTY)} of {len(FAULTY)}; missed: {sorted(FAULTY - fired)}")
    print(f"The Book of OHDSI's bleed query: {', '.join(fault.kind for fault in bleed) or 'MISSED'}")
    print(
        f"Other queries with a warning: {len(fired - FAULTY)} of {len(cases) - len(FAULTY)}: {sorted(fired - FAULTY)}"
    )


def planned(cases: list[dict[str, Any]], database: Database) -> Iterator[list[Fault]]:
    for question in dict.fromkeys(case[key] for case in cases for key in ("question", "paraphrase")):
        try:
            readings = database.planner.interpret(question, 3)
        except Refused:
            continue
        for reading in readings:
            for sample in database.planner.write(reading, 3):
                found = faults(sample.sql, "duckdb", question, reading, database.index)
                for fault in found:
                    print(f"{question}\n    {reading.text}\n    {fault.kind}: {fault.message}")
                yield found


def main() -> None:
    if not (folder := os.environ.get("CLUES_TEST_DATA")):
        sys.exit("Set CLUES_TEST_DATA to the folder of public data.")
    lines = (Path(folder) / "epiask" / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    published(cases, Path(folder))
    if "--planner" in sys.argv:
        with tempfile.TemporaryDirectory() as home, Workbench(home=home, database=None) as workbench:
            results = list(planned(cases, Database(workbench.settings)))
        print(f"The planner's queries with a warning or a note: {sum(map(bool, results))} of {len(results)}")


if __name__ == "__main__":
    main()
