"""Words that point back at a term, a day or a class, and words that a reading must not lose."""

import pytest

from clues_core.errors import Declined
from tests.tiny import Patient, TinyDatabase

DIABETICS = "Among patients with both diabetes and hypertension, what is the stroke rate"
ON_A_DRUG = "Among people on glipizide for at least 6 months, what is the incidence of stroke"


@pytest.mark.parametrize(
    ("question", "said"),
    [
        # A length, a bound or an outcome that could be lost.
        ("What share of SLE patients got hydroxychloroquine within 90 days on or after the first diagnosis?",
         "0 to 90 days after"),
        ("What is the median time, in days, from first RA diagnosis to first subsequent methotrexate exposure?",
         "to the next prescription of methotrexate"),
        ("Is 30-day readmission different for patients aged 75 and over than for younger ones?", "aged 75 or older"),
        ("Monthly number of admissions among people 65 or older in 2019", "inpatient visits in 2019, by month"),
        ("What proportion of patients remain free of stroke and alive 3 years after AF diagnosis?",
         "cerebrovascular accident or death) 0 to 1095 days"),
        ("How many patients had both an asthma diagnosis and an albuterol prescription in the same visit?",
         "albuterol in the same visit as any diagnosis of asthma"),
        ("Table 1 comparing CKD patients who started warfarin with those who started apixaban", "Group “apixaban”"),
        ("How many ever smokers have COPD?", "smoker or “ex-smoker”"),
        # A question about one day looks into no future, and counts no dead.
        ("Lifetime prevalence of migraine among people under observation on 30 June 2022", "2022-06-30 or earlier"),
        ("What percentage of people aged 50 to 74 on 1 January 2019 had a colonoscopy in the previous ten years?",
         "under observation on 2019-01-01"),
        ("How many patients aged 75 or older in 2020 had AF?", "atrial fibrillation in 2020 or earlier"),
        # Which stay, and which values.
        ("In-hospital mortality of pneumonia patients with diabetes", "visit carrying any diagnosis of pneumonia"),
        ("How many patients with heart failure were discharged on furosemide?", "at any hospital discharge"),
        ("How many asthmatics were seen in the ED in 2022?", "emergency visit in 2022 and have a diagnosis of asthma."),
        ("Median creatinine among hemodialysis patients", "after their first procedure record of hemodialysis"),
        # "It", "another" and "the last value".
        ("Among breast cancer patients with no earlier depression, what percentage are diagnosed with it within 2 "
         "years of the cancer?", "percentage who have a diagnosis of depressive disorder"),
        ("Incidence of osteoporosis after starting prednisone, among those free of it at baseline",
         "no diagnosis of osteoporosis before entry"),
        ("What percentage of ustekinumab initiators had used another biologic before?", "other than (ustekinumab)"),
        ("Among diabetics with an HbA1c in 2019, what proportion had a last value above 9%?",
         "on the same day as entry"),
        ("Of the people who died in 2018, what proportion had cancer at any time beforehand?", "before entry"),
        ("How many people aged 80 or over at the time had a first dialysis in 2020?", "80 or older at entry"),
        ("What is the most common second-line diabetes drug after metformin?",
         "other than (metformin) on or after their first prescription of metformin"),
        # The day on which patients qualify.
        (f"{DIABETICS} from the time they had both diagnoses?", "after qualifying"),
        (f"{DIABETICS}, starting from whichever was diagnosed later?", "after qualifying"),
        (f"{ON_A_DRUG} after that point?", "after qualifying"),
        (f"{ON_A_DRUG}, with follow-up starting at the 6-month mark?", "after qualifying"),
    ],
)  # fmt: skip
def test_the_reading_says(check_reading, question, said):
    check_reading(question, said)


@pytest.mark.parametrize(
    "question",
    [
        f"{ON_A_DRUG}, with follow-up starting at the two-year mark?",
        "What is the incidence of stroke in patients with AF after that point?",
        "How many patients have asthma? Include patients on albuterol.",
        "Among patients with asthma, what percentage had asthma within 2 years of their first asthma?",
    ],
)
def test_what_points_at_nothing_is_declined(read, question):
    with pytest.raises(Declined):
        read(question)


@pytest.mark.parametrize(
    ("question", "note"),
    [
        ("Mean LDL in statin users versus non-users", "values from before it count"),
        ("Monthly pneumonia discharges in 2018", "dated by its admission"),
    ],
)
def test_a_note_says_what_differs_from_the_words(read, question, note):
    assert any(note in notice.message for notice in read(question).notices)


def test_a_stay_over_new_year_is_a_discharge_of_the_later_year(tmp_path):
    def stay(start, end, number):
        return Patient([("inpatient visit", start, end, number), ("stroke", start, start, number)])

    stays = [stay("2011-12-28", "2012-01-04", 1), stay("2012-05-01", "2012-05-03", 2)]
    database = TinyDatabase(tmp_path / "stays.duckdb", stays)
    assert database.rows("How many stroke discharges in 2012?") == [[2]]
    assert database.rows("How many stroke admissions in 2012?") == [[1]]
    database.warehouse.close()
