"""Remarks on a study's design, and words that point back to a date or a visit."""

import pytest

from clues_core.errors import Declined
from clues_core.records.definition import Risk, Survival
from tests.tiny import Patient, TinyDatabase

BLEEDS = "What is the incidence of GI bleed in new users of warfarin"
FLU = "What is the rate of pneumonia per 1,000 person-years in patients with COPD"
STROKE = "What percentage of patients with atrial fibrillation had a stroke within 3 years after diagnosis"


@pytest.mark.parametrize(
    ("remark", "gap", "after"),
    [
        ("? Allow 45 days between fills.", 45, 0),
        (", merging prescriptions less than 45 days apart?", 44, 0),
        (" (gaps of up to 45 days allowed)?", 45, 0),
        (", censoring 7 days after supply runs out?", 30, 7),
        (", extending exposure by 14 days past the last supply, with a 60-day permissible gap?", 60, 14),
        (", followed until discontinuation, death or the end of observation?", 30, 0),
    ],
)
def test_time_on_treatment(read, remark, gap, after):
    end = read(BLEEDS + remark).definition.cohort.exit.end
    assert (end.gap, end.days) == (gap, after)


@pytest.mark.parametrize(
    ("remark", "clean"),
    [
        (", counting repeat episodes at least 60 days apart?", 59),
        (", if records more than 60 days apart are separate events?", 60),
        ("? A new episode needs 60 days free of the diagnosis.", 60),
        ("? Treat codes within 60 days of each other as one episode.", 60),
        (", including recurrences?", 30),
    ],
)
def test_episodes_are_counted_from_the_diagnosis_on(read, remark, clean):
    rate = read(FLU + remark).definition.measure
    assert (rate.recurrent, rate.clean) == (True, clean)
    assert rate.start is not None


@pytest.mark.parametrize(
    ("remark", "competing"),
    [
        (", allowing for censoring?", True),
        (", given that some die first?", True),
        (", censoring at death or end of observation?", False),
        ("? Use Kaplan-Meier.", False),
    ],
)
def test_a_share_with_censoring_is_a_risk(read, remark, competing):
    risk = read(STROKE + remark).definition.measure
    assert isinstance(risk, Risk)
    assert (risk.days, risk.competing) == (1095, competing)


@pytest.mark.parametrize(
    "question",
    ["What percentage of patients with lung cancer are alive 6 months after diagnosis?",
     "What is the median time from a lung cancer diagnosis to death?"],
)  # fmt: skip
def test_those_who_leave_are_not_taken_for_dead(read, question):
    assert isinstance(read(question).definition.measure, Survival)


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        ("How many patients have anemia? Anemia is defined as hemoglobin below 12 g/dL.",
         "How many patients have a hemoglobin below 12 g/dL?"),
        ("What is the prevalence of CKD in 2020, defined as an eGFR below 60?",
         "What is the prevalence of an eGFR below 60 in 2020?"),
        ("What is the prevalence of obesity (BMI of 30 or more) in 2019?",
         "What is the prevalence of a BMI of 30 or more in 2019?"),
        ("Of everyone observed on 1 March 2017, what proportion died during that year?",
         "Of everyone observed on 1 March 2017, what proportion died in 2017?"),
        ("How many patients with asthma were alive and still in observation on 31 March 2023?",
         "How many patients with asthma were observed on 31 March 2023?"),
        ("Of those observed in 2018, what percent had been diagnosed with asthma by the end of that year?",
         "Of those observed in 2018, what percent had been diagnosed with asthma by 2018?"),
        ("Among patients starting alendronate with 12 months of lookback, what share had a fracture in those months?",
         "Among patients starting alendronate with 12 months of lookback, what share had a fracture in the previous "
         "12 months?"),
        ("How many patients with a stroke were not previously diagnosed with asthma or prescribed aspirin?",
         "How many patients with a stroke were not previously diagnosed with asthma and not previously prescribed "
         "aspirin?"),
        ("What percentage of patients admitted with pneumonia died before discharge?",
         "What percentage of patients admitted with pneumonia died in hospital?"),
        ("Which do patients get first after asthma is diagnosed, albuterol or fluticasone?",
         "Which (albuterol or fluticasone) is prescribed first after a first diagnosis of asthma?"),
    ],
)  # fmt: skip
def test_the_words_mean_the_plain_ones(read, words, plain):
    assert read(words).definition == read(plain).definition


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What share of ER visits in 2022 involved influenza?", "percentage of entries at which they have a diagnosis"),
        ("Of patients seen in the emergency department with migraine, what percent got an NSAID at that visit?",
         "Entry: every emergency visit carrying any diagnosis of migraine"),
        ("Of patients seen in the ER with asthma, what percentage returned to the ER within 7 days?", "1 to 7 days"),
        ("30-day readmission rate after a first heart failure admission, among patients discharged alive",
         "did not die during entry"),
        ("After a first COPD admission, how many were readmitted with pneumonia within 90 days of discharge?",
         "Entry: their earliest inpatient visit carrying any diagnosis of chronic obstructive"),
        ("Incidence of stroke from day 31 to day 365 after an AF diagnosis", "at least 30 days after entry"),
        ("How many warfarin users switched to apixaban, meaning that it started within 60 days of the last supply?",
         "60 days after the end of any prescription of warfarin"),
        ("After stopping metformin for more than 90 days, what proportion restart it?", "gaps of 90 days"),
        ("What percentage of people starting atorvastatin start on the 80 mg strength?", "(80 mg) on the same day"),
        ("What share of warfarin initiators never get a second prescription?", "no prescription of warfarin after"),
        ("Rate of GI bleed per 1,000 person-years after starting naproxen versus celecoxib, with a 365-day washout",
         "Entry: their earliest prescription of naproxen with a washout of 365 days"),
        ("While on their first course of prednisone, what is patients' rate of pneumonia per 1,000 person-years?",
         "continuous prescriptions of prednisone"),
        ("Among patients with prior asthma, what percentage had a stroke?", "who have a diagnosis of asthma, give"),
        ("What share of appendectomy patients had an ER visit within 30 days after surgery?", "1 to 30 days"),
        ("How many men were back in the ER within 7 days of an ER visit for asthma?", "1 to 7 days after"),
        ("How many patients had a visit within 7 days after an ER visit?", "1 to 7 days after"),
        ("How many patients were hospitalized within 30 days after a hospitalization for pneumonia?",
         "1 to 30 days after the end of"),
        ("How many patients had an outpatient visit within 14 days before an outpatient visit for asthma?",
         "1 to 14 days before"),
        ("How many patients had a procedure within 30 days after an appendectomy?", "1 to 30 days after"),
        ("How many patients had a statin within 30 days after their first simvastatin?", "1 to 30 days after"),
        ("How many patients had simvastatin within 30 days after their first statin?", "0 to 30 days after"),
        ("How long do people stay in hospital after a stroke?", "inpatient visit carrying any"),
        ("Yearly prevalence of NSAID use among patients with previously diagnosed CKD", "on or after their first"),
        ("Mean LDL 60 to 180 days after starting atorvastatin in patients with no prior statin", "statins before"),
        ("Compare pneumonia incidence in 2016-2020 between people with and without COPD as of 1 January 2016",
         "no diagnosis of chronic obstructive lung disease on 2016-01-01 or earlier"),
    ],
)  # fmt: skip
def test_the_reading_says(read, question, said):
    assert said in read(question).text


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("AKI during an inpatient stay, % who got dialysis before discharge", "any stay, and another in the first"),
        ("Rate of stroke in new users of warfarin and of apixaban. Exclude those starting both.", "Name the drugs"),
        ("How many visits in 2020? ER visits are excluded.", "of the records or of the patients"),
        ("Among patients on warfarin or aspirin, how many took both drugs at the same time?", "overlap itself"),
        ("How many patients on warfarin and aspirin had a stroke while taking both drugs?", "time on one drug"),
        ("Incidence of stroke in patients with AF? Only count ischemic strokes.", "the outcome or the patients"),
        ("What is the incidence of stroke in patients with AF by year of follow-up?", "by the calendar"),
        ("What is the breast cancer mortality rate per 100,000 women in 2019?", "causes of death"),
        ("Prevalence of psoriasis in 2020? Define psoriasis as two diagnoses 30 days apart.", "taken for a criterion"),
        ("How many patients have diabetes? Include anyone on metformin.", "could add patients"),
        ("How many patients have diabetes? Count both type 1 and type 2 diabetes.", "could add patients"),
        ("How many patients have asthma? Patients with COPD can be included.", "allowed anyway"),
        ("What is the prevalence of CKD? A case is an eGFR below 60.", "taken for a criterion"),
        ("How many ER visits were there in 2020? Count distinct patients.", "another unit"),
        ("How many patients have an HbA1c above 9? Only tests in 2021.", "limits a record"),
        ("How many patients have asthma, allowing for censoring?", "need an outcome and a horizon"),
        ("How many patients took warfarin, aspirin and clopidogrel at the same time?", "two drugs at a time"),
        ("Mean age of patients with asthma, counting repeat episodes at least 30 days apart", "Repeat episodes"),
        ("Among patients who died, what is the incidence of stroke after an AF diagnosis?", "Only those who died"),
        ("How many patients had a visit within 7 days before or after an ER visit?", "counted from itself"),
    ],
)
def test_a_remark_is_never_dropped(read, question, reason):
    with pytest.raises(Declined, match=reason):
        read(question)


def stay(start, end, number, *more):
    return [("inpatient visit", start, end, number), *((name, start, None, number) for name in more)]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    aspirin = ("aspirin", "2010-01-01", "2010-01-31")
    patients = [
        Patient([aspirin, ("stroke", "2010-02-05")]),
        Patient([aspirin, ("stroke", "2009-01-01"), ("stroke", "2010-01-11")]),
        Patient([*stay("2012-01-01", "2012-01-05", 1, "asthma", "dysphagia"),
                 *stay("2013-01-01", "2013-01-05", 2, "asthma")]),
        Patient([*stay("2012-01-01", "2012-01-05", 3, "asthma"), ("death", "2012-01-05")], born=1912),
        Patient([*stay("2012-01-01", "2012-01-05", 4, "asthma"), *stay("2012-01-20", "2012-01-22", 5)], born=1990),
    ]  # fmt: skip
    return TinyDatabase(tmp_path_factory.mktemp("remarks") / "tiny.duckdb", patients)


@pytest.mark.parametrize(
    ("question", "figures"),
    [
        ("What share of asthma admissions had dysphagia recorded during the stay?", (1, 4)),
        ("What percentage of asthma admissions ended in death in hospital?", (1, 4)),
        ("30-day readmission rate after a first asthma admission, among patients discharged alive", (1, 2)),
        ("Incidence of stroke per person-day while on aspirin", (0, 30)),
        ("Incidence of stroke per person-day while on aspirin, censoring 7 days after supply ends", (1, 35)),
        ("Incidence of stroke per person-day while on aspirin. Only count the first stroke in that window.", (1, 40)),
        ("Incidence of stroke per person-day from day 31 to day 365 after starting aspirin", (1, 5)),
    ],
)
def test_the_figures_on_a_few_patients(tiny, question, figures):
    assert tuple(tiny.rows(question)[0][1:]) == figures


def test_age_bands_keep_their_order_beside_a_change(tiny):
    rows = tiny.rows("How many hospitalizations by age group and year, with the year on year change?")
    assert list(dict.fromkeys(row[0] for row in rows)) == ["20-29", "50-59", "100-109"]
