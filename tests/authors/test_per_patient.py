"""One amount for each patient, and breakdowns by setting, month of the year and latest status."""

import pytest
from pydantic import ValidationError

from clues_core.errors import Declined
from clues_core.records import definition as p
from tests.cohort.generated import defined
from tests.tiny import Patient, TinyDatabase

HBA1C = p.Events((p.Topic("measurement", "hba1c"),))


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    def tests(*results):
        return [("hba1c", day, *([] if value is None else [value])) for day, value in results]

    start = ("aspirin", "2010-01-01", "2010-12-31")
    stays = [("inpatient visit", f"{year}-03-01", f"{year}-03-09", year) for year in (2012, 2014)]
    patients = [
        # The last test before the start has no number, and the first after it was done twice.
        Patient([start, *tests(("2009-01-01", 12), ("2009-11-01", 9), ("2009-12-01", None), ("2010-05-01", 6),
                               ("2010-05-01", 8), ("2010-08-01", 5))]),
        Patient([start, ("aspirin 81 mg tablet", "2011-01-01"), ("heparin", "2011-02-01"),
                 *tests(("2009-12-01", 7), ("2010-06-01", 6))]),
        Patient([start, *tests(("2010-06-01", 10))]),
        Patient([*stays, ("stroke", "2012-03-02", "2012-03-03", 2012), ("stroke", "2016-03-05"),
                 ("stroke", "2017-11-05"), *tests(("2012-03-02", 4), ("2012-03-03", 14), ("2014-03-02", 8))]),
    ]  # fmt: skip
    database = TinyDatabase(tmp_path_factory.mktemp("amounts") / "clinic.duckdb", patients)
    yield database
    database.warehouse.close()


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("Mean change in HbA1c from baseline to 3-9 months after starting aspirin", [[-1.5, 2]]),
        ("Mean change in HbA1c from the last value in the 45 days before starting aspirin to the first value "
         "3 to 9 months after", [[-1, 1]]),
        ("What is the mean lowest HbA1c in the year after starting aspirin?", [[7, 3]]),
        ("What is the mean peak HbA1c during admissions?", [[11, 1]]),
        ("What is the mean highest HbA1c per patient during admissions?", [[14, 1]]),
        ("Mean number of different drugs per patient", [[1, 4]]),
        ("Number of diagnoses of stroke by care setting", [["inpatient visit", 1], ["unknown or no visit", 2]]),
        ("Pooling all years, how are strokes distributed by calendar month?",
         [[f"{month:02}", {3: 2, 11: 1}.get(month, 0)] for month in range(1, 13)]),
        ("Mean HbA1c in patients taking aspirin", [[7, 3]]),
    ],
)  # fmt: skip
def test_the_answer(clinic, question, rows):
    assert clinic.rows(question) == rows
    found = clinic.planner.read(question)
    assert clinic.planner.read(found.text).definition == found.definition


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Mean change in HbA1c from baseline to 3-9 months in new users of metformin", "on or before entry) to the"),
        ("Mean change in HbA1c from baseline to 3-9 months after starting metformin by latest smoking status",
         "change in value"),
        ("Mean change in HbA1c from baseline to 3-9 months in new users of metformin by year", "by year of entry"),
        ("Prevalence of COPD by latest smoking status", "on the same day as their last observation record"),
        (
            "Break down lung cancer patients by the most recent smoking status before diagnosis",
            "tobacco”) before entry",
        ),
        ("Which month of the year has the most pneumonia admissions?", "by month of the year"),
        ("Break down migraine diagnoses by care setting: inpatient, outpatient, emergency.", "Count diagnoses"),
    ],
)  # fmt: skip
def test_the_reading_says(check_reading, question, said):
    check_reading(question, said)


@pytest.mark.parametrize(
    "question",
    [
        "Mean change in LDL from baseline to six months in new users of simvastatin",
        "What is the mean lowest eGFR per year in patients with CKD?",
        "Incidence of pneumonia by month of the year",
    ],
)
def test_an_amount_that_is_not_given_is_declined(read, question):
    with pytest.raises(Declined):
        read(question)


@pytest.mark.parametrize(
    ("measure", "fault"),
    [
        (p.Summary(("mean",), "records", events=HBA1C, each="lowest"), "only a value has a lowest"),
        (p.Summary(("mean",), "value", events=HBA1C, each="kinds"), "only a number of records"),
        (p.Summary(("mean",), "value", events=HBA1C, each="lowest", by_visit=True), "ties them to a visit"),
        (p.Summary(("mean",), "value", events=HBA1C, since=p.Events((p.DEATH,))), "values of one test"),
        (p.Summary(("mean",), "observed", each="lowest"), "takes none of"),
    ],
)
def test_parts_that_do_not_go_together(measure, fault):
    with pytest.raises(ValidationError, match=fault):
        defined(measure=measure)


@pytest.mark.parametrize(
    ("question", "follow_up", "said"),
    [
        ("Number of diagnoses of stroke", "by care setting", "by care setting of any diagnosis"),
        ("Number of diagnoses of stroke", "by month of the year", "by month of the year of any diagnosis"),
        ("Mean lowest HbA1c in the year after starting metformin", "what about the highest", "mean highest value"),
    ],
)
def test_a_follow_up(planner, question, follow_up, said):
    assert said in planner.follow_up(follow_up, planner.read(question), 1)[0].text
