"""Turns of phrase that epidemiologists use, each beside what it means."""

import pytest

from clues_core.errors import Declined


def test_two_kinds_of_stay_are_as_long_side_by_side_as_apart(workbench):
    asked = "Mean length of stay for {} admissions"
    both = workbench.ask(asked.format("pneumonia admissions versus heart failure")).answers[0].table.rows
    apart = [workbench.ask(asked.format(name)).answers[0].table.rows[0] for name in ("pneumonia", "heart failure")]
    assert [row[1:] for row in both] == apart


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        ("5-year survival for lung cancer and pancreatic cancer",
         "5-year survival for lung cancer versus pancreatic cancer"),
        ("Incidence of GI bleed in warfarin users and apixaban users",
         "Incidence of GI bleed in warfarin users versus apixaban users"),
        ("Compare the incidence of stroke in warfarin users and non-users among patients with AF",
         "Among patients with AF, compare the incidence of stroke in warfarin users versus non-users"),
        ("What percent of deaths were in hospital?", "Among patients who died, what percentage died in hospital?"),
        ("What is the 30-day case fatality of MI in statin users?",
         "What is the 30-day mortality after MI in statin users?"),
        ("Among statin users who had a stroke, what is the 30-day mortality?",
         "What is the 30-day mortality after a stroke in statin users?"),
        ("How many patients with diabetes had been hospitalized in the past year?",
         "How many patients with diabetes were hospitalized in 2024?"),
        ("How many patients who were taking warfarin died?", "How many patients took warfarin and died?"),
        ("Inclusion: new users of warfarin\nExclusion: cancer\nOutcome: stroke within 1 year",
         "What is the 1-year risk of stroke in new users of warfarin without cancer?"),
    ],
)  # fmt: skip
def test_the_same_patients_are_measured_in_the_same_way(planner, words, plain):
    def meaning(question):
        arms = planner.read(question).definition.arms()
        return [(arm.cohort.entry, arm.cohort.criterion, arm.measure) for arm in arms]

    assert meaning(words) == meaning(plain)


def test_a_share_of_deaths_is_out_of_all_deaths(planner):
    assert planner.read("What percent of deaths were in hospital?").text.startswith("Among patients who died, give")


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Inclusion:\n- BMI ≥ 40, or BMI ≥ 35 with type 2 diabetes", "at least 40 or (have"),
        ("Inclusion:\n- AF\nExclusion:\n- Age > 80 and creatinine > 1.5", "do not meet (were aged over 80"),
        ("Inclusion:\n- Started apixaban\nExclusion:\n- Current use of aspirin", "aspirin still running at entry"),
        ("How many patients have yet to have a colonoscopy?", "no procedure record of colonoscopy"),
        ("What share of patients with AF were first diagnosed in the ER?", "fibrillation made in any emergency"),
        ("How many first admissions for COPD were there in 2019?", "on the same day as date A"),
        ("What is the 1-year risk of death after a second heart failure hospitalisation?", "failure after date A"),
        ("What is the rate of pneumonia in patients with COPD?", "person-years after entry"),
        ("What proportion of warfarin users in 2019 had a GI bleed?", "hemorrhage in 2019"),
        ("What share of dupilumab starters had received at least two courses of prednisone?", "prednisone before"),
        ("What is the 1-year risk of recurrent DVT?", "Entry: their earliest diagnosis of deep venous thrombosis"),
        ("What is the incidence of stroke after a first stroke?", "accident after entry"),
        ("What was the mean age at death in 2020?", "death in 2020"),
        ("How many patients with COPD were alive on 1 January 2020?", "disease on 2020-01-01 or earlier"),
        ("How many patients who had a stroke had a history of anemia?", "anemia before their first"),
        ("Inclusion:\n- AF\n- Warfarin after diagnosis\nExclusion:\n- Prior stroke", "accident before entry"),
        ("How many patients on metformin added sitagliptin?", "during any prescription of metformin"),
        (
            "Among metformin initiators, what proportion added glipizide within a year?",
            "0 to 365 days after entry during any prescription of metformin",
        ),
        (
            "Within a year of starting sertraline, what proportion switch to venlafaxine?",
            "Among patients who have a prescription of sertraline,",
        ),
        ("How long do dementia patients survive from the day they start donepezil?", "median Kaplan-Meier survival"),
        ("How many patients started warfarin or apixaban, by drug?", "Group “apixaban”"),
        ("pneumonia\namoxicillin\ngiven within a week of diagnosis\npercent died", "amoxicillin 0 to 7 days after"),
        ("Mean LDL in the year after starting atorvastatin or simvastatin, by drug", "Group “simvastatin”"),
        ("How many patients received adalimumab on top of methotrexate?", "during any prescription of methotrexate"),
    ],
)
def test_stock_phrases(planner, question, said):
    assert said in planner.read(question).text


@pytest.mark.parametrize(
    "whom",
    [
        "who do and don't take",
        "who did or did not receive",
        "who were and were not treated with",
        "ever and never on",
        "treated and untreated with",
    ],
)
def test_both_sides_of_a_term_are_two_groups(planner, whom):
    asked = "What is the mean age of AF patients {} warfarin?"
    assert planner.read(asked.format(whom)).definition == planner.read(asked.format("with and without")).definition


@pytest.mark.parametrize(
    "question",
    [
        "Mean age of COPD patients who were and were not admitted",
        "Kaplan-Meier curve for stroke after AF diagnosis",
    ],
)
def test_a_group_or_an_outcome_is_not_taken_for_a_criterion(planner, question):
    with pytest.raises(Declined):
        planner.read(question)


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many patients had an ER visit within 30 days of another?", "1 to 30 days after any emergency visit"),
        ("How many patients had a stroke within 30 days after any stroke?", "1 to 30 days after any diagnosis"),
        ("How many patients had a second PCI within 90 days of a previous one?", "1 to 90 days after any procedure"),
        (
            "What is the share of women, alive and observed in 2020, who had a colonoscopy?",
            "percentage who have a procedure",
        ),
        ("How many patients observed on 1 May 2020 were currently on prednisone?", "ongoing on 2020-05-01"),
        ("How often is sumatriptan prescribed per 1,000 person-years?", "event rate of prescriptions"),
        ("How many asthma records are there per 1000 person-years?", "diagnoses of asthma per 1,000 person-years."),
        ("5-year survival of lung cancer diagnosed in 2005-2012 and in 2013-2020", "Group “2013"),
        ("What share of hospitalised-with-pneumonia patients died within 30 days?", "carrying any diagnosis"),
        ("What share of AF patients had their first diagnosis during a hospital stay?", "who have a diagnosis of"),
        ("How many new users of apixaban are there with a 365-day observed washout?", "washout of 365 days"),
        ("What is the 1-year risk of death after MI, allowing for censoring?", "death at 365 days after entry."),
    ],
)
def test_a_reading_says_what_was_asked_and_reads_back(planner, question, said):
    found = planner.read(question)
    assert said in found.text
    assert planner.read(found.text).definition == found.definition


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        ("How many patients with asthma did not come in during 2020?", "How many asthmatics had no visit in 2020?"),
        ("In patients with COPD, how often is anemia also recorded?", "What percentage of COPD patients have anemia?"),
        ("Survival after lung cancer, with the number at risk each year", "Survival after lung cancer"),
        ("How many have asthma? Anyone with COPD won't be eligible.", "How many patients have asthma but not COPD?"),
        ("Inclusion:\n- Asthma\nExclusion: None", "Inclusion:\n- Asthma"),
        ("Inclusion:\n[1] Asthma\n[2] Anemia", "Inclusion:\n- Asthma\n- Anemia"),
        (
            "Monthly pneumonia hospitalization rate per 100,000 in 2017",
            "How many hospitalizations for pneumonia were there per 100,000 people, by month in 2017?",
        ),
        (
            "Yearly proportion of heart failure admissions followed by a 30-day readmission",
            "30-day readmission rate after heart failure admission, by year",
        ),
        ("Asthma codes per 1000 person-years", "Event rate of diagnoses of asthma per 1000 person-years"),
        (
            "How many patients with osteoporosis were 75 or older on the day they began alendronate?",
            "How many patients with osteoporosis were 75 or older when they began alendronate?",
        ),
        (
            "10-year risk of dementia after a first stroke, given that many die first",
            "10-year risk of dementia after a first stroke, with death as a competing risk",
        ),
        ("Hip fracture rate in ages 65-74, 75-84 and 85+", "Incidence of hip fracture at ages 65-74, 75-84 and 85+"),
        ("Distribution of ER visits per patient in 2018", "Quartiles of the number of ER visits per patient in 2018"),
        ("Survival at 6, 12 and 24 months after lung cancer", "Survival at 6 months after lung cancer"),
        (
            "How many admissions had both pneumonia and anemia coded?",
            "How many admissions in which both pneumonia and anemia were recorded?",
        ),
    ],
)
def test_a_turn_of_phrase_is_read_as_its_plain_form(planner, words, plain):
    assert planner.read(words).definition == planner.read(plain).definition


@pytest.mark.parametrize(
    "question",
    [
        "What is the mean age {}of patients with a history of hypertension who had an ischemic stroke?",
        "How many patients over 65 {}with a history of hypertension had an ischemic stroke?",
    ],
)
def test_an_age_is_taken_at_the_event_and_not_at_its_history(planner, question):
    dated = planner.read(question.format("at their first ischemic stroke "))
    assert planner.read(question.format("")).definition == dated.definition


@pytest.mark.parametrize(
    ("question", "why"),
    [
        ("How many patients have asthma? Also give me the mean age.", "second figure"),
        ("How many patients have asthma? Sorry, I meant COPD.", "corrects itself"),
        ("Among patients with COPD, what percentage did and did not receive prednisone?", "two shares"),
        ("Percentage of COPD patients with and without anemia", "two shares"),
        ("Among adults over 65, what percentage did and did not receive prednisone?", "two shares"),
        ("Among patients with COPD and asthma, what percentage did and did not receive prednisone?", "two shares"),
        ("Among patients without diabetes, what percentage did and did not receive prednisone?", "two shares"),
        ("In COPD, percentage who take and do not take prednisone", "two shares"),
        ("How many patients have COPD, and what percentage of them with and without anemia?", "two shares"),
        ("Among COPD patients, percent on prednisone vs not", "two shares"),
        ("What percentage of AF patients take and do not take warfarin?", "two shares"),
        ("What share of women take and do not take alendronate?", "two shares"),
        ("Among patients with AF, what percentage with versus without warfarin?", "two shares"),
        ("How many had pneumonia and then a stroke within 30 days of starting warfarin?", "lose its order"),
        ("Median time to readmission or death after a COPD hospitalization", "one of them"),
        ("How many people left the database alive during 2021?", "observed in"),
        ("For how many eczema patients was hydrocortisone the first treatment?", "first of"),
        ("How often is amoxicillin prescribed at an outpatient visit for asthma?", "percentage of visits"),
        ("From discharge after a heart failure admission, what is the median time to death?", "after discharge"),
        ("Mean LDL in statin users, by drug", "Name the drugs"),
        ("Incidence of hip fracture from prednisone start until 60 days after it is stopped", "on treatment"),
        ("gi bleed while on aspirin + clopidogrel, n?", "one drug"),
        ("How many patients started warfarin in the last six months of 2024?", "Give the dates"),
        ("We are planning a clinic for older adults. How many patients have dementia?", "limits who is counted"),
        ("Rate of GI bleed on warfarin, counting all treatment episodes", "first course"),
        ("Patients with hypertension by ethnicity; give n and percent", "or of everyone"),
        ("asthma\nfluticasone\nboth in 2021\nHow many patients?", "with each"),
        ("Among patients with COPD, what percentage have and do not have anemia?", "two shares"),
        ("Among patients with COPD, what percentage received prednisone versus did not?", "two shares"),
        ("Table 1 for warfarin users, showing the percentage with diabetes", "several figures"),
        ("How many have anemia? Require two diagnoses, with entry on the second.", "moves the index"),
        ("What share stopped simvastatin? Switching to atorvastatin counts as continuing.", "count as continuing"),
        (
            "How many patients with anemia died in 2019, and what share is that of the anemia patients alive in 2019?",
            "whom the share is out of",
        ),
    ],
)
def test_a_request_that_one_definition_cannot_hold_is_declined_with_its_cause(planner, question, why):
    with pytest.raises(Declined, match=why):
        planner.read(question)
