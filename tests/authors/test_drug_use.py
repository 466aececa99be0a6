import shutil

import duckdb
import pytest

from clues_core.errors import Declined
from tests.authors.planners import opened
from tests.tiny import Patient, TinyDatabase, answer

# Worked out from drug_era and drug_strength, which the planner's SQL does not read.
VIEWS = """
    WITH era AS (
        SELECT person_id, concept_name AS drug, drug_era_start_date AS s, drug_era_end_date AS e
        FROM drug_era JOIN concept ON concept_id = drug_concept_id
    ), dose AS (
        SELECT person_id, concept_name AS drug, amount_value AS mg FROM drug_exposure
        JOIN drug_strength USING (drug_concept_id) JOIN concept ON concept_id = ingredient_concept_id
    ), course AS (
        SELECT person_id, e - s AS days, observation_period_end_date - s AS seen
        FROM (FROM era WHERE drug = 'metformin' QUALIFY s = min(s) OVER (PARTITION BY person_id))
        JOIN observation_period USING (person_id)
        WHERE s BETWEEN observation_period_start_date AND observation_period_end_date
    ), other AS (FROM era WHERE regexp_matches(drug, 'insulin|gliptin|glipizide|glyburide'))
"""
PATIENTS = "SELECT count(DISTINCT person_id) FROM"
ON_METFORMIN = f"{PATIENTS} era m WHERE drug = 'metformin' AND NOT EXISTS"
CASES = [
    ("How many patients took atorvastatin 40mg?", {}, f"{PATIENTS} dose WHERE drug = 'atorvastatin' AND mg = 40"),
    ("Number of people given at least 40 mg of atorvastatin", {},
     f"{PATIENTS} dose WHERE drug = 'atorvastatin' AND mg >= 40"),
    ("How many patients took metformin at a dose below 1 g?", {},
     f"{PATIENTS} dose WHERE drug = 'metformin' AND mg < 1000"),
    ("What is the most common dose of atorvastatin?", {},
     "SELECT mg::INT || ' mg', count(DISTINCT person_id) n FROM dose WHERE drug = 'atorvastatin' GROUP BY 1 "
     "ORDER BY n DESC, 1"),
    ("How many patients stopped metformin within 6 months?", {},
     f"{PATIENTS} course WHERE days <= 180 AND seen >= days + 30"),
    ("How many patients were still on metformin at one year?", {}, f"{PATIENTS} course WHERE days >= 365"),
    ("What percentage of metformin users remained on it after 12 months?", {"persistence": "followed"},
     "SELECT 100 * avg((days >= 365)::INT), sum((days >= 365)::INT), count(*) FROM course WHERE seen >= 365"),
    ("How many patients took metformin alone?", {}, f"{ON_METFORMIN} (FROM other o WHERE o.person_id = m.person_id)"),
    ("How many patients took only metformin?", {"alone": "any"},
     f"{ON_METFORMIN} (FROM era o WHERE o.person_id = m.person_id AND o.drug <> m.drug)"),
    ("How many patients received metformin as first-line treatment?", {},
     f"{ON_METFORMIN} (FROM other o WHERE o.person_id = m.person_id AND o.s < m.s)"),
    ("How many patients started apixaban with no anticoagulant in the previous 12 months?", {},
     f"""{PATIENTS} (FROM era WHERE drug = 'apixaban' QUALIFY s = min(s) OVER (PARTITION BY person_id)) a
     WHERE NOT EXISTS (
        FROM drug_exposure x JOIN concept_ancestor ON descendant_concept_id = drug_concept_id
        JOIN concept ON concept_id = ancestor_concept_id AND concept_name = 'Anticoagulants'
        WHERE x.person_id = a.person_id AND a.s - drug_exposure_start_date BETWEEN 1 AND 365)"""),
    ("What is the first drug after a diagnosis of asthma?", {},
     """SELECT drug, count(*) n FROM (
            FROM era JOIN (
                SELECT person_id, min(condition_start_date) d FROM condition_occurrence JOIN concept_ancestor
                ON descendant_concept_id = condition_concept_id WHERE ancestor_concept_id = 317009 GROUP BY 1
            ) USING (person_id) WHERE s >= d QUALIFY s = min(s) OVER (PARTITION BY person_id)
        ) GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10"""),
]  # fmt: skip


@pytest.fixture(scope="module")
def demo(demo_database):
    return opened(demo_database)


@pytest.fixture(scope="module")
def own(demo_database, tmp_path_factory):
    with duckdb.connect(shutil.copy(demo_database, tmp_path_factory.mktemp("own"))) as db:
        yield lambda sql: [list(row) for row in db.execute(VIEWS + sql).fetchall()]


@pytest.mark.sweep(3)
@pytest.mark.parametrize(("question", "decisions", "sql"), CASES, ids=[case[0] for case in CASES])
def test_the_answer_is_that_of_other_sql_and_its_words_read_back(demo, own, question, decisions, sql):
    expected = own(sql)
    assert expected[0][-1] > 0
    assert answer(*demo, question, **decisions) == [pytest.approx(row) for row in expected]
    for reading in demo[0].interpret(question):
        assert demo[0].read(reading.text).definition == reading.definition


def test_persistence_and_the_median_are_censored(demo, own):
    courses, share, curve = own("SELECT if(seen >= days + 30, days, seen), seen >= days + 30 FROM course"), 100, {}
    for day in sorted({days for days, _ in courses}):
        share *= 1 - sum(stopped for days, stopped in courses if days == day) / sum(days >= day for days, _ in courses)
        curve[day] = share
    assert not all(stopped for _, stopped in courses)
    at_a_year = curve[max(day for day in curve if day < 365)]
    assert answer(*demo, "What is the 1-year persistence with metformin?")[0][0] == pytest.approx(at_a_year)
    median = min(day for day in curve if curve[day] <= 50)
    assert answer(*demo, "What is the median time to discontinuation of metformin?")[0][0] == median


def test_a_stated_gap_closes_the_decision(demo):
    unsaid = demo[0].read("How many patients discontinued warfarin?")
    stated = demo[0].read("How many patients discontinued warfarin, allowing a 60-day gap?")
    assert demo[0].decide(unsaid, "gap", "60").definition == stated.definition != unsaid.definition
    assert not [decision for decision in stated.decisions if decision.open]


def test_a_class_washout_is_a_rival(demo):
    question = "How many new users of naproxen are there?"
    texts = [reading.text for reading in demo[0].interpret(question)]
    assert any("no prescription of NSAIDs 1 to 365 days before" in text for text in texts)
    assert answer(*demo, question, washout_of="NSAIDs") < answer(*demo, question)


def test_a_drug_taken_for_one_day_is_stopped_and_one_taken_to_the_end_is_not(tmp_path):
    once, last = ("heparin", "2010-01-01", "2010-01-01"), ("heparin", "2020-12-01", "2020-12-20")
    tiny = TinyDatabase(tmp_path / "tiny.duckdb", [Patient([once]), Patient([once]), Patient([last])])
    assert tiny.rows("How many patients stopped heparin?") == [[2]]
    assert tiny.rows("What is the median time to discontinuation of heparin?")[0][0] == 0
    assert "no-length" in [notice.code for notice in tiny.planner.read("How many patients stopped heparin?").notices]


def test_without_drug_strength_names_serve_and_unknown_strengths_are_named(tmp_path):
    records = [("aspirin 81 mg tablet", "2010-01-01"), ("aspirin", "2010-01-01")]
    tiny = TinyDatabase(tmp_path / "tiny.duckdb", [Patient([record]) for record in records])
    question = "How many patients took less than 100 mg of aspirin?"
    assert tiny.rows(question) == [[1]]
    assert "unknown-strength" in [notice.code for notice in tiny.planner.read(question).notices if not notice.note]


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("How many patients took lisinopril 20 mg a day?", "no record of it states a quantity"),
        ("How many patients took lisinopril 20 mg twice daily?", "no weekly or total dose"),
        ("What is the mean dose of metformin?", "Ask for the “daily dose”"),
        ("How many patients took metoprolol 50 mg?", "states a strength"),
        ("How many patients took hydrocortisone 10 mg?", "states a strength"),
        ("How many patients took lisinopril 15 mg?", "has it at 10, 20 mg"),
        ("What is the mean time to discontinuation of metformin?", "only a median"),
        ("How many patients with asthma discontinued treatment?", "which drug is stopped"),
        ("How many patients took metformin or glipizide alone?", "one drug"),
        ("How many patients took metformin only after their stroke?", "could not fit"),
        ("How many patients took metformin, with a 60-day gap?", "A gap says"),
    ],
)
def test_what_the_data_or_the_words_cannot_say_is_declined(demo, question, reason):
    with pytest.raises(Declined, match=reason):
        demo[0].read(question)
