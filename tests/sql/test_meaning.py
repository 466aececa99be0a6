# ruff: noqa: E501
import pytest

from clues_core.omop.schema import CDM
from clues_core.sql.diff import diff
from clues_core.sql.meaning.labels import Naming
from clues_core.sql.meaning.reader import model_of
from clues_core.sql.meaning.summary import summary_of
from clues_core.sql.parsing import parse

NAMES = {1: "Asthma", 2: "warfarin", 3: "Gout", 4: "Acute asthma"}
QUERY = """WITH a AS (SELECT person_id, condition_start_date AS day FROM condition_occurrence WHERE condition_concept_id IN (1))
SELECT COUNT(DISTINCT a.person_id) FROM a JOIN person p ON p.person_id = a.person_id
JOIN drug_exposure d ON d.person_id = a.person_id
WHERE d.drug_concept_id = 2 AND d.drug_exposure_start_date >= a.day AND d.drug_exposure_start_date <= a.day + 30
AND YEAR(a.day) - p.year_of_birth > 18 AND p.gender_concept_id = 8532"""


def summary(sql):
    return summary_of(model_of(parse(sql, "duckdb"), CDM), Naming(NAMES, {4: {1}}), "duckdb")


def changed(*swaps):
    sql = QUERY
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert old in sql
        sql = sql.replace(old, new)
    return diff(QUERY, sql, dialect="duckdb", schema=CDM, names=NAMES)


def test_the_summary_says_what_the_query_does():
    assert summary(QUERY.replace("IN (1)", "IN (1, 4)") + " AND d.refills % 2 = 1").model_dump() == {
        "unit": "Counts patients",
        "tables": ("condition_occurrence", "person", "drug_exposure"),
        "concepts": ("Diagnosis: Asthma, with 1 descendant", "Exposure: warfarin"),
        "windows": ("The warfarin exposure is 0 to 30 days after the Asthma diagnosis",),
        "filters": ("Age 19 or older at the Asthma diagnosis, by year of birth", "Sex is female", "d.refills % 2 = 1"),
    }


def test_an_exclusion_keeps_its_own_window():
    washout = " AND NOT EXISTS (SELECT 1 FROM drug_exposure x WHERE x.person_id = a.person_id AND x.drug_concept_id = 2 AND a.day - x.drug_exposure_start_date BETWEEN 1 AND 365)"
    found = summary(QUERY + washout)
    assert "No exposure: warfarin" in found.concepts
    assert sorted(found.windows) == [
        "The Asthma diagnosis is 1 to 365 days after the excluding warfarin exposure",
        "The warfarin exposure is 0 to 30 days after the Asthma diagnosis",
    ]


@pytest.mark.parametrize(
    ("swaps", "words"),
    [
        (("DISTINCT ", ""), "Counts records, not patients."),
        (("IN (1)", "IN (1, 3, 4)"), "Adds 2 concepts: Acute asthma and Gout."),
        (("> 18", ">= 18"), "Age 18 or older, not 19 or older."),
        (("YEAR(a.day)", "2020"), "Age at 2020, not at the Asthma diagnosis."),
        (("AND d.drug_exposure_start_date >= a.day ", ""), "No lower bound on the window"),
        ((" AND d.drug_exposure_start_date <= a.day + 30", ""), "No upper bound on the window"),
        ((">= a.day", "> a.day"), "The same day does not count"),
        (("+ 30", "+ 90"), "Another window: the warfarin exposure is 0 to 90 days after the Asthma diagnosis (left: 0 to 30 days after)."),
        (("8532", "8507"), "Sex is male (left: sex is female)."),
    ],
)  # fmt: skip
def test_one_change_stays_one_and_leads_with_the_fields_words(swaps, words):
    found = changed(*swaps)
    [meaning], [change] = found.meaning, found.changes
    assert meaning.startswith(words)
    assert change.summary.startswith(meaning)


@pytest.mark.parametrize(
    ("swaps", "meaning"),
    [
        (("condition_start_date AS", "MIN(condition_start_date) AS", "IN (1)", "IN (1) GROUP BY 1"), ["First Asthma diagnosis, not any."]),
        (("drug_exposure", "drug_era"), ["Reads drug_era, not drug_exposure (eras merge records that lie close together)."]),
        (("IN (1)", "IN (SELECT descendant_concept_id FROM concept_ancestor WHERE ancestor_concept_id = 1)"), ["Includes the descendants of Asthma."]),
        (("WHERE d.", "JOIN observation_period o ON o.person_id = a.person_id WHERE a.day >= o.observation_period_start_date + 365 AND d."),
         ["Uses the observation period.", "Requires that the Asthma diagnosis is at least 365 days after the start of the observation period."]),
        (("d.drug_exposure_start_date <= a.day + 30", "DATE_DIFF('day', a.day, d.drug_exposure_start_date) < 31", "> 18", ">= 19"), []),
    ],
)  # fmt: skip
def test_meaning_across_several_clauses(swaps, meaning):
    found = changed(*swaps)
    assert list(found.meaning) == meaning
    assert found.changes


def test_each_change_gets_its_own_words():
    leads = [change.summary.partition(".")[0] for change in changed("DISTINCT ", "", "> 18", "> 64").changes]
    assert leads == ["Counts records, not patients", "Age 65 or older, not 19 or older"]


def test_the_left_query_can_be_named_without_touching_a_concepts_name():
    names = NAMES | {2: "warfarin (left: 5 mg)"}
    found = diff(QUERY, QUERY.replace("+ 30", "+ 90"), dialect="duckdb", schema=CDM, names=names, left_name="1.1")
    [change] = found.changes
    assert "warfarin (left: 5 mg)" in change.meaning[0]
    assert change.meaning[0].endswith("(1.1: 0 to 30 days after).")
    assert change.summary == f"{change.meaning[0]} {change.detail}"


def test_conditions_are_rivals_only_if_they_test_the_same_column():
    counted = "SELECT COUNT(DISTINCT person_id) FROM person WHERE "
    pair = counted + "year_of_birth > 1960", counted + "year_of_birth < 1980"
    assert len(diff(*pair, dialect="duckdb", schema=CDM).meaning) == 1
    counted = "SELECT COUNT(DISTINCT person_id) FROM drug_exposure WHERE "
    pair = counted + "days_supply > 30", counted + "refills > 30"
    assert len(diff(*pair, dialect="duckdb", schema=CDM).meaning) == 2
