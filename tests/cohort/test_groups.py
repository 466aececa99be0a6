"""Questions that compare groups, from their words to their rows."""

import pytest

from clues_core.errors import Declined
from tests.tiny import Patient, TinyDatabase

MALE = 8507


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    patients = [
        Patient([("heparin", "2005-01-01"), ("stroke", "2005-03-01"), ("hypertension", "2010-01-01")]),
        Patient(
            [("heparin", "2006-01-01"), ("hypertension", "2001-01-01"), ("death", "2008-05-01")], sex=MALE, born=1930
        ),
        Patient([("aspirin", "2007-01-01"), ("stroke", "2012-01-01"), ("hypertension", "2012-01-01")], sex=MALE),
        Patient([("asthma", "2003-01-01"), ("appendectomy", "2004-01-01"), ("stroke", "2015-01-01")], born=1990),
    ]
    database = TinyDatabase(tmp_path_factory.mktemp("groups") / "clinic.duckdb", patients)
    yield database
    database.warehouse.close()


DRUGS = ("Incidence of stroke in new users of heparin", "Incidence of stroke in new users of aspirin")
SEXES = ("Prevalence of stroke in men", "Prevalence of stroke in women")


@pytest.mark.sweep(3)
@pytest.mark.parametrize(
    ("question", "each"),
    [
        ("Incidence of stroke in new users of heparin versus aspirin", DRUGS),
        ("Compare the incidence of stroke between new users of heparin and new users of aspirin", DRUGS),
        ("Compare new users of heparin with new users of aspirin on the incidence of stroke", DRUGS),
        ("Is the incidence of stroke higher in new heparin users than in new aspirin users?", DRUGS),
        ("Stroke incidence, new users of heparin vs. aspirin", DRUGS),
        ("Is stroke more common in men or women?", SEXES),
        ("Are men more likely than women to have a stroke?", SEXES),
        ("How does the prevalence of stroke differ between men and women?", SEXES),
        ("What percentage of men had a stroke, compared with women?", SEXES),
        ("Compared with women, what is the prevalence of stroke in men?", SEXES),
        ("Who has more strokes, men or women?", SEXES),
        (
            "Incidence of stroke in new users of heparin compared to aspirin, with a 180-day washout, by sex",
            [f"{question}, with a 180-day washout, by sex" for question in DRUGS],
        ),
        ("Prevalence of stroke in men vs women with hypertension", [f"{q} with hypertension" for q in SEXES]),
        (
            "Prevalence of stroke in men with hypertension vs women with asthma",
            [f"{SEXES[0]} with hypertension", f"{SEXES[1]} with asthma"],
        ),
        (
            "Compare the prevalence of stroke in patients with asthma, hypertension and dysphagia",
            [f"Prevalence of stroke in patients with {name}" for name in ("asthma", "hypertension", "dysphagia")],
        ),
        (
            "Prevalence of stroke in patients with and without asthma",
            [f"Prevalence of stroke in patients {word} asthma" for word in ("with", "without")],
        ),
        (
            "Prevalence of stroke in patients not on heparin versus on heparin",
            [f"Prevalence of stroke in patients {word} heparin" for word in ("not on", "on")],
        ),
        (
            "Survival after hypertension in men versus women",
            [f"Survival after hypertension in {sex}" for sex in ("men", "women")],
        ),
        ("Top 2 conditions in men versus women", ["Top 2 conditions in men", "Top 2 conditions in women"]),
    ],
)
def test_each_group_has_the_rows_of_its_own_question(clinic, question, each):
    reading = clinic.planner.read(question)
    names = [group.name for group in reading.definition.groups]
    expected = [[name, *row] for name, own in zip(names, each, strict=True) for row in clinic.rows(own)]
    found = clinic.rows(question)
    assert sorted(found, key=str) == sorted(expected, key=str)
    assert [row[0] for row in found] == [row[0] for row in expected]
    assert clinic.planner.read(reading.text).definition == reading.definition


def test_a_rate_splits_a_patients_time_at_the_first_record(clinic):
    question = "Incidence of stroke in patients with and without hypertension"
    having, lacking = clinic.rows(question)
    (everyone,) = clinic.rows("Incidence of stroke")
    # The first stroke came before the hypertension, and the second on its day.
    assert (having[2], lacking[2]) == (1, 2)
    assert having[3] + lacking[3] == pytest.approx(everyone[2], abs=0.01)
    reading = clinic.planner.read(question)
    assert clinic.planner.read(reading.text).definition == reading.definition


def test_under_a_shared_index_a_later_diagnosis_changes_no_group(clinic):
    rows = clinic.rows("Incidence of stroke in new users of heparin with versus without hypertension")
    assert [(row[0], row[2]) for row in rows] == [("with hypertension", 0), ("without hypertension", 1)]


def test_a_decision_and_a_shared_line_change_every_group(clinic):
    reading = clinic.planner.read("Incidence of stroke in new users of heparin versus aspirin")
    assert "no-washout" not in [notice.code for notice in reading.notices]
    assert [row[2] for row in clinic.rows(reading.text)] == [1, 1]
    assert [row[2] for row in clinic.rows(reading.text, time_at_risk="365")] == [1, 0]
    men = reading.text.replace("All groups:", "All groups:\nRule: they are male.")
    assert [row[2] for row in clinic.rows(men)] == [0, 1]


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Prevalence of stroke in women over 65 with asthma versus men", "which words belong"),
        ("Prevalence of stroke in patients with asthma and dysphagia versus hypertension", "which words belong"),
        ("Prevalence of stroke in users of heparin versus aspirin and hypertension", "which words belong"),
        ("Prevalence of stroke in patients over 65 versus 75", "which words belong"),
        ("Incidence of stroke versus asthma", "same patients"),
        ("Incidence of stroke in users of heparin versus heparin", "same patients|which words belong"),
        ("Incidence of stroke in the first year in heparin users versus non-users", "no date to count from"),
        ("Rule: they are male.\nGroup “a”:\nMeasure: count patients.", "start with “Group"),
        ("Group “a”:\nRule: they are male.\nMeasure: count patients.", "2 to 10 groups"),
    ],
)
def test_what_is_unclear_is_declined(clinic, question, reason):
    with pytest.raises(Declined, match=reason):
        clinic.planner.read(question)


def test_a_causal_question_is_offered_the_groups_side_by_side(clinic):
    with pytest.raises(Declined, match="cause and effect") as refusal:
        clinic.planner.read("Is heparin safer than aspirin for stroke?")
    assert refusal.value.suggestions[0] == "Incidence of stroke in new users of heparin versus aspirin"
    with pytest.raises(Declined, match="zebras"):
        clinic.planner.read("All-cause mortality in zebras")
