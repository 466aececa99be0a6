"""Messy records are mended and counted on PostgreSQL as on DuckDB."""

import duckdb

from clues_core.omop.profile import Profile
from clues_core.omop.quirks import find_quirks
from tests.omop.test_messy import GT, STROKE, results
from tests.tiny import TABLES, Patient, TinyDatabase
from tests.warehouse.test_same_answers import answer, close_to, planner_on

QUESTIONS = (
    "How many women have glucose above 7 mmol/L?",
    "What is the mean glucose?",
    "What is the average length of stay?",
    "How many patients took heparin for at least 30 days?",
    "What is the incidence of stroke?",
    "How many adults had at least 2 strokes and died?",
)


def messy_site(path):
    stays = [("inpatient visit", "2015-01-01", end) for end in ("2015-01-05", "2014-01-01", None, "9999-12-31")]
    records = [STROKE, STROKE, *stays, ("heparin", "2015-01-01"), ("death", "2016-01-01"), ("death", "2017-01-01")]
    observed = (("2010-01-01", None), ("2011-01-01", "2012-01-01"), ("2009-01-01", "2008-01-01"))
    rows = (180, "mg/dL"), (7, "mmol/L", GT), (9, None, 0, "mmol/l"), (1, "[arb'U]")
    others, *statements = results("Glucose", *rows)
    statements += ["INSERT INTO person SELECT * FROM person", "UPDATE drug_exposure SET days_supply = 30"]
    TinyDatabase(path, [Patient(records, observed=observed), *others], statements=statements).warehouse.close()


def test_answers_notices_and_quirks_are_the_same(opened, tmp_path):
    messy_site(tmp_path / "site.duckdb")
    (folder := tmp_path / "tables").mkdir()
    with duckdb.connect(tmp_path / "site.duckdb") as connection:
        for table in TABLES:
            connection.table(table).to_parquet(str(folder / f"{table}.parquet"))
    here, there = (opened(engine, folder) for engine in ("duckdb", "postgres"))
    for question in QUESTIONS:
        assert answer(there, question) == close_to(answer(here, question))
        notices = planner_on(there).read(question).notices
        assert notices == planner_on(here).read(question).notices
        assert "repeated-persons" in [notice.code for notice in notices]
    assert find_quirks(Profile(there)) == find_quirks(Profile(here))
