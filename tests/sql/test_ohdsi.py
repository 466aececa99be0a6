import os
import subprocess

import duckdb
import pytest
from sqlglot import parse_one

from clues_core import Refused
from clues_core.omop.schema import CDM
from clues_core.sql.ohdsi import ohdsi_sql

CIRCE = os.environ.get("CLUES_TEST_CIRCE")
TRANSLATE = """
import sys
from circe.sqlrender import render, translate
print(translate(render(sys.stdin.read(), cdm_database_schema="main", vocabulary_database_schema="main"), "duckdb"))
"""
COURSES = """Entry: every prescription of metformin in 2012 to 2019.
Exit: 30 days after the end of continuous prescriptions of metformin, bridging gaps of 30 days."""


def test_only_what_sqlrender_translates_is_written():
    tree = parse_one(
        "SELECT GREATEST(death_date, DATE '2020-01-31') FROM death JOIN concept ON cause_concept_id = concept_id"
    )
    text = " ".join(ohdsi_sql(tree, CDM).split())
    assert "FROM @cdm_database_schema.death JOIN @vocabulary_database_schema.concept" in text
    assert "ELSE DATEFROMPARTS(2020, 1, 31) END" in text
    with pytest.raises(Refused, match="markup"):
        ohdsi_sql(parse_one("SELECT 1 FROM person WHERE person_source_value = '{@x}'"), CDM)


@pytest.mark.skipif(not CIRCE, reason="CLUES_TEST_CIRCE does not name a Python that has ohdsi-circepy")
def test_sqlrender_makes_it_a_query_with_our_rows(workbench, demo_database):
    workbench.cohorts.import_json(workbench.propose(COURSES).interpretations[0].definition, "courses")
    ours, portable = (workbench.cohorts.export("courses", form).text for form in ("sql", "ohdsi-sql"))
    theirs = subprocess.run([CIRCE, "-I", "-c", TRANSLATE], input=portable, text=True, capture_output=True, check=True)
    with duckdb.connect(demo_database, read_only=True) as database:
        assert sorted(database.execute(theirs.stdout).fetchall()) == sorted(database.execute(ours).fetchall()) != []
