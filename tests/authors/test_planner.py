import json
import random

import pytest

from clues_core.cohort.grammar.phrases import WORDS
from clues_core.errors import Declined
from tests.authors.planners import opened
from tests.tiny import answer

SAME = [
    ["How many women have asthma?", "Number of female patients with asthma", "count asthmatic women",
     "What's the total number of unique females with a recorded asthma diagnosis?"],
    ["How many patients have neither asthma nor migraine?", "How many people don't have asthma or migraine",
     "Patients without asthma or migraine"],
    ["Among warfarin users, what percentage had a stroke afterwards?",
     "What share of warfarin users later had a stroke?",
     "What proportion of patients who took warfarin went on to have a CVA?"],
    ["How many patients with CKD never took heparin before their diagnosis?",
     "Count people with chronic kidney disease and no prior heparin"],
    ["How many patients aged 41 to 59 have COPD?", "How many patients older than 40 but younger than 60 have COPD?"],
    ["How many patients have a closed fracture of the hip?", "How many patients had closed hip fractures?"],
    ["How many patients have anaemia?", "How many patients have anemia?", "How many patinets have anemai?"],
]  # fmt: skip


@pytest.mark.parametrize("wordings", SAME, ids=lambda wordings: wordings[0])
def test_paraphrases_give_one_plan(planner, wordings):
    assert len({planner.read(text).definition for text in wordings}) == 1


@pytest.mark.parametrize(
    ("question", "key", "readings"),
    [
        ("How many patients over 18 have asthma?", "age_at", 3),
        ("How many patients are taking warfarin?", "current_use", 2),
        ("How many patients have asthma and migraine or anemia?", "grouping", 2),
        ("What is the prevalence of asthma?", "denominator", 2),
        ("How many patients had a recent stroke?", "recent", 3),
        ("How many elderly patients are there?", "elderly", 2),
        ("How many patients had frequent emergency visits?", "frequent", 3),
    ],
)
def test_an_open_decision_makes_interpretations(planner, question, key, readings):
    found = planner.interpret(question)
    assert [d.key for d in found[0].decisions if d.open] == [key]
    assert len({reading.text for reading in found}) == readings
    assert planner.differences(found[0], found[1]) == 1


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("How many patients have severe asthma?", "severe"),
        ("How many patients have hypotension?", "hypotension"),
        ("How many patients have dysphasia?", "dysphasia"),
        ("How many patients have only asthma?", "only"),
        ("How many patients took asthma?", "asks for a drug"),
        ("How many patients take asthma medication?", "asthma"),
        ("How many patients had asthma over 5 years?", "over 5 years"),
        ("How many patients had a stroke within a year?", "does not say which"),
        ("How many patients had a stroke on 2019-02-30?", "not a date"),
        ("How many patients have LDL above 4 mmHg?", "recorded in mg/dL"),
        ("How many patients have ICD-10 code Q99.9?", "no code"),
        ("Does warfarin prevent stroke?", "cause and effect"),
        ("Which patients have asthma?", "aggregates only"),
    ],
)
def test_what_is_not_fully_understood_is_declined(planner, question, named):
    with pytest.raises(Declined, match=named) as refusal:
        planner.interpret(question)
    for suggestion in refusal.value.suggestions:
        assert planner.interpret(suggestion)


def test_an_unknown_term_offers_near_matches(planner):
    with pytest.raises(Declined, match=r"Near matches.*Asthma") as refusal:
        planner.interpret("How many women have athsma?")
    assert refusal.value.words == ("athsma",)
    assert refusal.value.suggestions[0] == "How many women have “Asthma”?"


def test_a_mended_slip_is_shown(planner):
    reading = planner.read("How many patients have osteoperosis?")
    assert [notice.code for notice in reading.notices] == ["spelling"]
    assert (reading.terms[0].text, reading.terms[0].concepts[0].name) == ("osteoperosis", "Osteoporosis")


def test_eras_serve_ever_and_first_but_not_counts_or_any_record(planner):
    def routes(text):
        return [sample.route for sample in planner.write(planner.read(text), 3)]

    assert routes("How many patients were over 18 at their first asthma diagnosis?") == [
        "event records", "era tables", "source codes",
    ]  # fmt: skip
    assert "era tables" not in routes("How many patients were over 18 at any asthma diagnosis?")
    assert "era tables" not in routes("How many patients had at least 2 diagnoses of asthma?")


def test_fuzzed_questions_are_read_or_declined(demo_database, draws):
    planner, warehouse = opened(demo_database)
    rng, words = (
        random.Random(11),
        [*sorted(WORDS), *["asthma", "warfarin", "stroke", "HbA1c", "2", "30", "2015", "("] * 25],
    )
    seeds = [text.replace("?", "").split() for wordings in SAME for text in wordings]
    seeds += [text.split() for text in (
        "What is the incidence of stroke among patients with asthma by year and sex",
        "What is the mean age at first warfarin prescription by year",
        "What is the 5 year survival of women over 50 with heart failure",
        "How many warfarin prescriptions within 30 days after a stroke by age",
    )]  # fmt: skip
    read = 0
    for _ in range(draws(200)):
        text = list(rng.choice(seeds))
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.randint(0, 1)] = rng.choice(
                [[rng.choice(words)], rng.choice(seeds)[-rng.randint(1, 5) :]]
            )
        try:
            readings = planner.interpret(" ".join(text))
        except Declined:
            continue
        read += 1
        assert planner.read(readings[0].text).definition == readings[0].definition, text
        assert warehouse.run(planner.write(readings[0], 1)[0].sql).columns
    assert read > draws(20)


def test_the_public_cases(public_data):
    planner, warehouse = opened(public_data / "eunomia")
    for line in (public_data.parent / "cases" / "questions.jsonl").read_text().splitlines():
        case = json.loads(line)
        if not case["accept"]:
            with pytest.raises(Declined):
                planner.interpret(case["question"])
            continue
        width = len(case["accept"][0][0])
        for reading in planner.interpret(case["question"]):
            for sample in planner.write(reading, 3):
                rows = [
                    [round(c, 4) if isinstance(c, float) else c for c in row[:width]]
                    for row in warehouse.run(sample.sql).rows
                ]
                assert rows in case["accept"], case["question"]


@pytest.mark.parametrize(("term", "patients"), [("metformin", 59), ("hypertension", 299), ("type 2 diabetes", 69)])
def test_a_database_without_a_hierarchy(public_data, term, patients):
    assert answer(*opened(public_data / "synthea_1k"), f"How many patients had {term}?") == [[patients]]
