# ruff: noqa: E501
import pytest

from clues_core.omop.schema import CDM
from clues_core.sql.checks import Asked, Entry, faults_of
from clues_core.sql.meaning.reader import model_of
from clues_core.sql.parsing import parse

GLOSSARY = {
    1: Entry("Asthma", "condition", "195967001", "S"),
    2: Entry("warfarin", "drug", "11289", "S", synonyms={"Coumadin"}, broader={"Anticoagulants"}, classified=True),
    3: Entry("Osteoporosis", "condition", "", "S"),
    4: Entry("Asthma, unspecified", "condition", "J45.909", ""),
    5: Entry("Type 1 diabetes mellitus", "condition", "", "S"),
    6: Entry("celecoxib", "drug", "", "S"),
}
STEPS = """WITH a AS (SELECT person_id AS pid, visit_occurrence_id AS vid, condition_start_date AS day FROM condition_occurrence WHERE condition_concept_id = 1),
w AS (SELECT person_id, visit_occurrence_id, days_supply, drug_exposure_start_date AS day, drug_exposure_end_date AS stop FROM drug_exposure WHERE drug_concept_id = 2) """
BOTH = "How many patients with asthma took warfarin?"
WITHIN = "How many patients took warfarin within 30 days after asthma?"
MEAN = "What is the mean age of patients with asthma on warfarin?"
COUNT = "SELECT COUNT(DISTINCT pid) FROM a "
JOINED = COUNT + "JOIN w ON w.person_id = a.pid "
CONDITION = "SELECT COUNT(DISTINCT person_id) FROM condition_occurrence WHERE condition_concept_id "

CASES = {
    "person-join": [
        ("One patient's dates of asthma and warfarin", "SELECT a.day, w.day FROM a, w WHERE pid = 7 AND person_id = 8"),
        (WITHIN, COUNT + "JOIN w ON w.day BETWEEN a.day AND a.day + 30"),
        (BOTH, COUNT + ", w"),
        (BOTH, COUNT + "JOIN w ON w.visit_occurrence_id = a.pid"),
        (BOTH, COUNT + "JOIN w ON a.pid = a.pid"),
        (BOTH, COUNT + ", w WHERE w.person_id = a.pid AND days_supply = 1 OR days_supply = 2"),
        (BOTH, COUNT + "WHERE EXISTS (SELECT 1 FROM w)"),
        (BOTH, COUNT + "WHERE pid IN (SELECT pid FROM w)"),
        (BOTH, COUNT + "WHERE NOT EXISTS (SELECT 1 FROM w WHERE person_id = person_id)"),
        (BOTH + " On the same day.", COUNT + "WHERE day IN (SELECT day FROM w)"),
        (BOTH + " On the same day.", COUNT + "JOIN w USING (day)"),
    ],
    "records-as-patients": [
        (BOTH, "SELECT COUNT(*) FROM a"),
        (BOTH, "SELECT COUNT(p.person_id) AS n FROM person p JOIN a ON a.pid = p.person_id"),
        (BOTH, "SELECT COUNT(*) FROM (SELECT DISTINCT pid, day FROM a)"),
        (BOTH, "SELECT COUNT(*) FROM (SELECT pid FROM a GROUP BY 1 UNION ALL SELECT person_id FROM w GROUP BY 1)"),
        (BOTH, "SELECT COUNT(DISTINCT vid) FROM a"),
        ("Asthma by year, please", "SELECT YEAR(day), COUNT(*) AS patient_count FROM a GROUP BY 1"),
        ("What percentage of patients have asthma?", "SELECT SUM(CASE WHEN pid IS NULL THEN 0 ELSE 1 END) / COUNT(DISTINCT person_id) FROM person LEFT JOIN a ON pid = person_id"),
    ],
    "fan-out": [
        (MEAN, "SELECT AVG(2020 - year_of_birth) FROM person JOIN a ON pid = person_id"),
        ("Total supply of warfarin in asthma", "SELECT SUM(days_supply) FROM w JOIN a ON pid = person_id"),
        ("How many warfarin prescriptions in asthma?", "SELECT COUNT(*) FROM w JOIN a ON pid = person_id"),
    ],
    "one-sided-window": [
        (WITHIN, JOINED + "WHERE w.day <= a.day + INTERVAL 30 DAY"),
        (WITHIN, JOINED + "WHERE 30 >= DATE_DIFF('day', a.day, w.day)"),
        (WITHIN, JOINED + "WHERE a.day >= w.day - INTERVAL '1 month'"),
        (WITHIN, JOINED + "WHERE w.day > a.day"),
        (WITHIN, COUNT + "WHERE EXISTS (SELECT 1 FROM w WHERE person_id = pid AND w.day - a.day < 31)"),
        ("How many patients had asthma while taking warfarin?", JOINED + "WHERE w.day <= a.day"),
    ],
    "current-date": [("How many patients are over 65?", "SELECT COUNT(*) FROM person WHERE YEAR(NOW()) - year_of_birth > 65")],
    "calendar-years": [("How many patients took warfarin for a year?", "SELECT COUNT(DISTINCT person_id) FROM w WHERE DATE_DIFF('year', day, stop) >= 1")],
    "order": [(BOTH, JOINED + "WHERE w.day < a.day"), (WITHIN, JOINED)],
    "leaky-exclusion": [("How many patients never took warfarin before asthma?", COUNT + "LEFT JOIN w ON person_id = pid WHERE person_id IS NULL OR w.day > a.day")],
    "wrong-domain": [(BOTH, CONDITION + "= 2"), (BOTH, CONDITION + "= 4"), (BOTH, CONDITION + "IN (SELECT descendant_concept_id FROM concept_ancestor WHERE ancestor_concept_id = 2)")],
    "absent-concept": [(BOTH, CONDITION + "IN (1, 999)")],
    "unmentioned-term": [
        ("How many patients have osteoarthritis?", CONDITION + "= 3"),
        ("How many patients have type 2 diabetes?", CONDITION + "= 5"),
        (BOTH, CONDITION + "IN (1, 3)"),
        (BOTH, CONDITION + "IN (SELECT concept_id FROM concept WHERE LOWER(concept_name) LIKE '%gout%')"),
        ("How many patients took statins?", "SELECT COUNT(DISTINCT person_id) FROM w"),
        ("How many patients are there?", "SELECT COUNT(*) FROM person WHERE gender_concept_id = 8532"),
    ],
    "": [
        ("Long supplies", "SELECT COUNT(*) FROM w, (SELECT DISTINCT QUANTILE_CONT(days_supply, 0.9) OVER () AS p FROM w) q WHERE days_supply > p"),
        ("Median supply", ", o AS (SELECT days_supply AS n, ROW_NUMBER() OVER (ORDER BY days_supply) AS r FROM w) SELECT MAX(n), MAX(m) FROM o, (SELECT n AS m FROM o WHERE r = (SELECT COUNT(*) // 2 FROM o)) q"),
        ("Asthma by month", "SELECT m, COUNT(DISTINCT pid) FROM a JOIN (SELECT ROW_NUMBER() OVER (ORDER BY person_id) - 1 AS m FROM person LIMIT 12) q ON MONTH(day) > m GROUP BY m"),
        ("One patient's dates of asthma and warfarin", "SELECT x.day, y.day FROM (SELECT * FROM a WHERE pid = 7) x, (SELECT * FROM w WHERE person_id IN (7)) y"),
        (BOTH, COUNT + "JOIN w ON w.visit_occurrence_id = a.vid"),
        (BOTH, "SELECT COUNT(DISTINCT person_id) FROM person JOIN w USING (person_id) JOIN a ON pid = person_id"),
        (BOTH, "SELECT COUNT(DISTINCT pid) FROM a, w, person p WHERE p.person_id = w.person_id AND pid = p.person_id"),
        (BOTH, "SELECT COUNT(*) FROM person p WHERE EXISTS (SELECT 1 FROM w WHERE w.person_id = p.person_id) AND person_id IN (SELECT pid FROM a)"),
        (BOTH, "SELECT COUNT(*) FROM person SEMI JOIN w USING (person_id)"),
        (BOTH, "SELECT COUNT(*) FROM (SELECT pid FROM a INTERSECT SELECT person_id FROM w)"),
        (BOTH, "SELECT COUNT(*) FROM (SELECT pid FROM a UNION SELECT person_id FROM w)"),
        (BOTH, "SELECT COUNT(*) FROM (SELECT pid FROM a GROUP BY pid HAVING COUNT(*) > 1)"),
        (BOTH, "SELECT COUNT(*) FROM (SELECT * FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY pid ORDER BY day) = 1)"),
        (BOTH, "SELECT COUNT(*) FROM (SELECT DISTINCT ON (pid) * FROM a ORDER BY pid, day)"),
        (BOTH, "SELECT COUNT(*) FROM a WHERE day = (SELECT MIN(day) FROM a b WHERE b.pid = a.pid)"),
        (BOTH, "SELECT COUNT(DISTINCT pid) AS patients, COUNT(*) AS n FROM a"),
        (BOTH, "SELECT COUNT(DISTINCT pid) / COUNT(DISTINCT person_id) FROM a, person"),
        (BOTH, COUNT + "WHERE day > (SELECT MAX(visit_end_date) - 365 FROM visit_occurrence)"),
        (BOTH, COUNT + ", (SELECT MAX(observation_period_end_date) AS d FROM observation_period) WHERE day >= d - 365"),
        ("How many patients had asthma in the last year of data?", COUNT + ", (SELECT MAX(condition_start_date) AS d FROM condition_occurrence) WHERE day >= d - 365"),
        ("How many patients never took warfarin?", "SELECT COUNT(*) FROM person p LEFT JOIN w ON w.person_id = p.person_id WHERE w.person_id IS NULL"),
        (WITHIN, "SELECT CASE WHEN w.day < a.day THEN 'before' WHEN w.day <= a.day + 30 THEN 'soon' END, COUNT(DISTINCT pid) FROM a JOIN w ON person_id = pid GROUP BY 1"),
        (WITHIN, JOINED + "WHERE w.day <= a.day + 30 AND NOT EXISTS (SELECT 1 FROM w x WHERE x.person_id = pid AND x.day < a.day)"),
        ("How many patients died?", "SELECT COUNT(*) FROM person JOIN death USING (person_id)"),
        ("How many asthma diagnoses do patients have?", "SELECT COUNT(*) FROM a JOIN person ON pid = person_id"),
        ("How many patient visits were there?", "SELECT COUNT(*) FROM visit_occurrence"),
        ("Mean number of asthma records per patient", "SELECT AVG(n) FROM (SELECT pid, COUNT(*) AS n FROM a GROUP BY 1)"),
        (MEAN, "SELECT AVG(age) FROM (SELECT DISTINCT pid, 2020 - year_of_birth AS age FROM person JOIN a ON pid = person_id)"),
        (MEAN, "SELECT AVG(days_supply) FROM w JOIN (SELECT pid, MIN(day) FROM a GROUP BY pid) ON pid = person_id"),
        (WITHIN, JOINED + "WHERE w.day > a.day AND DATE_DIFF('day', a.day, w.day) <= 30"),
        (WITHIN, JOINED + "WHERE ABS(w.day - a.day) <= 30"),
        (WITHIN, JOINED + "WHERE w.day <= a.day + 30 AND w.stop >= a.day"),
        ("How many patients took warfarin at least 30 days after asthma?", JOINED + "WHERE w.day >= a.day + 30"),
        ("How many patients took warfarin no later than 30 days after asthma?", JOINED + "WHERE w.day <= a.day + 30"),
        ("How many patients died within 30 days of asthma?", COUNT + "JOIN death ON person_id = pid WHERE death_date <= day + 30"),
        ("How many patients had asthma while taking warfarin?", JOINED + "WHERE a.day BETWEEN w.day AND w.stop"),
        ("How many patients with asthma took warfarin after 2015?", JOINED + "WHERE w.day > DATE '2015-12-31'"),
        ("How many patients with asthma took warfarin after the age of 50?", JOINED + "JOIN person p ON p.person_id = pid WHERE YEAR(w.day) - year_of_birth > 50"),
        ("How many patients with asthma and warfarin were born before 1950?", JOINED + "JOIN person p ON p.person_id = pid WHERE year_of_birth < 1950"),
        ("How many asthmatics took Coumadin?", JOINED),
        ("How many patients with 195967001 took anticoagulants?", JOINED),
        ("How many patients took NSAIDs?", "SELECT COUNT(DISTINCT person_id) FROM drug_era WHERE drug_concept_id = 6"),
        ("How many patients have J45?", "SELECT COUNT(DISTINCT person_id) FROM condition_occurrence WHERE condition_source_concept_id = 4"),
    ],
}  # fmt: skip


def kinds(sql, *asked):
    return {fault.kind for fault in faults_of(model_of(parse(STEPS + sql, "duckdb"), CDM), Asked(*asked), GLOSSARY)}


@pytest.mark.parametrize(("kind", "question", "sql"), [(kind, *case) for kind in CASES for case in CASES[kind]])
def test_each_query_has_exactly_its_fault(kind, question, sql):
    assert kinds(sql, question) == {kind} - {""}


def test_the_interpretation_may_choose_records_or_name_a_term():
    assert not kinds("SELECT COUNT(*) FROM a", BOTH, "Count diagnoses of asthma.")
    assert not kinds(CONDITION + "= 3", "How many patients have brittle bones?", "Patients with osteoporosis.")
