"""Which record a date, an age or a window belongs to, where a question names several."""

import pytest

from clues_core.errors import Declined
from clues_core.records.definition import Events, find


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many deaths were there in 2022 among people with ESRD?", "died in 2022"),
        ("Annual deaths with pancreatic cancer, 2012 to 2022", "earliest death from 2012 to 2022"),
        ("Of women hospitalized with an MI after 2012, how many died within 30 days?", "visit in 2013 or later"),
        ("Among newly diagnosed asthma patients in 2021, how many got albuterol within 30 days?", "if in 2021"),
        ("How many patients died within a year of starting hemodialysis before age 70?", "if at age under 70"),
        ("How many patients added glipizide within a year of starting metformin in 2012-2016?",
         "metformin, if from 2012 to 2016"),
        ("Within 14 days of an ER visit with asthma in 2019, how many were hospitalised?", "emergency visit in 2019"),
        ("What is the median LDL among statin users in 2021?", "assay” in 2021"),
        ("The 30-day mortality following a pneumonia admission for 2019 through 2023 combined",
         "inpatient visit from 2019 to 2023"),
        ("What share of RA patients were on methotrexate alone, with no biologic, in 2022?", "methotrexate in 2022"),
        ("What was the mortality per 1,000 person-years among men aged 70-79 in 2016?", "person-years in 2016"),
        ("What was the death rate per 1,000 among people 85 and older in 2021?", "who died in 2021"),
        ("What was the incidence of endometriosis at ages 20 to 44?", "aged 20 to 44 in each calendar year"),
        ("In 2022, how many people over 80 died with pneumonia?", "Entry: their earliest death in 2022"),
        ("On 1 March 2018, how many women with asthma were aged 50 to 64?", "in the calendar year 2018"),
        ("What are the most common conditions in teenagers?", "at age 13 to 19"),
        ("With no anticoagulant in the previous year, how many AF patients had a stroke in 2019?",
         "Entry: their earliest diagnosis of cerebrovascular accident in 2019"),
        ("How many patients with a DVT in 2016 had another one within 2 years?", "1 to 730 days after entry"),
        ("How many knee replacements were done on patients with a previous obesity diagnosis?",
         "after their first diagnosis of obesity"),
        ("What proportion of CABG recipients were readmitted within 30 days of discharge?",
         "Entry: their earliest inpatient visit carrying any procedure record of coronary"),
        ("How many patients died within a year of a hip fracture that happened in 2015?", "hip in 2015"),
        ("What was the 2016 incidence of AF among men with no history of heart failure?", "failure in 2015 or earlier"),
        ("What percentage of women were hospitalised within 90 days after an admission for pneumonia?",
         "Entry: their earliest inpatient visit carrying any diagnosis of pneumonia"),
        ("Which statin do patients diagnosed with diabetes before age 45 get first?", "if at age under 45"),
        ("How many women had an MI in 2017 and no MI in the five years before?", "1 to 1825 days before entry"),
        ("During 2020, how many patients were on metformin with no insulin?", "metformin in 2020"),
        ("How many patients had a stroke in the 90 days before 1 July 2021?", "from 2021-04-02 to 2021-06-30"),
        ("How many patients had a stroke in the 12 months after 2020-03-01?", "from 2020-03-02 to 2021-03-01"),
        ("How many patients with a CABG were readmitted within 90 days of discharge?", "after the end of entry"),
        ("30-day readmission rate after a COPD admission by age group", "age group at entry"),
        ("Trend in deaths per 100,000 person-years by calendar quarter, 2019 to 2022", "2022, by quarter"),
        ("Of those with asthma in 2016, how many had a stroke within 30 days after 2020-03-01?", "to 2020-03-31"),
        ("After patients have a stroke, how many get pneumonia?", "pneumonia after their first"),
        ("Count adults who began an SSRI in 2016 with a year of prior observation and no stroke in that year",
         "accident 0 to 365 days before entry"),
        ("Distribution of age at first statin exposure, in 10-year bands, among patients with a prior stroke",
         "accident before their first prescription"),
        ("eGFR <30 + metformin rx, both in 2022, how many pts", "below 30 in 2022"),
        ("How many patients have asthma, only inpatient diagnoses?", "in any inpatient visit"),
        ("What percentage of CABG patients die before discharge?", "died during entry"),
        ("Inclusion:\n- Hospitalized with pneumonia\n- Stay of 3 days or longer", "lasting at least 3 days carrying"),
        ("What is real-world survival from the start of chemotherapy in colon cancer?",
         "Entry: their earliest procedure record of chemotherapy"),
    ],
)  # fmt: skip
def test_a_limit_goes_to_the_record_that_it_is_said_of(read, question, said):
    assert said in read(question).text


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many people were living with heart failure in 2016?", "in 2016 or earlier"),
        ("How many patients had a GI bleed during 2016?", "hemorrhage in 2016."),
        ("On 1 February 2019, how many people had acute bronchitis?", "ongoing on 2019-02-01"),
        ("On 10 January 2019, what percentage of patients had influenza?", "ongoing on 2019-01-10"),
        ("On the day of their first GI bleed, how many patients were taking an NSAID?", "still running at"),
        ("What proportion of women aged 25 to 44 in 2020 had endometriosis?", "endometriosis in 2020 or earlier"),
        ("Two-year survival of those diagnosed with dementia at 80 or older", "first-ever diagnosis of dementia"),
        ("What share of statin starters go on to have diabetes within 3 years?", "no diagnosis of diabetes"),
    ],
)
def test_an_illness_is_a_state_and_a_diagnosis_an_onset(read, question, said):
    assert said in read(question).text


@pytest.mark.parametrize("who", ["men with heart failure", "adults on warfarin", "patients without diabetes"])
@pytest.mark.parametrize("asked", ["how many {} had asthma", "what percentage of {} were taking aspirin"])
def test_a_day_dates_everything_wherever_it_stands(read, who, asked):
    first, last = (read(form.format(asked.format(who))) for form in ("On 1 July 2019, {}?", "{} on 1 July 2019?"))
    assert first.definition == last.definition
    assert all(events.ongoing or events.period for events in find(first.definition.cohort, Events))


def test_the_drugs_for_an_illness_are_one_term_and_are_named(read):
    found = read("How many patients took metformin and no other glucose-lowering drug in 2019?")
    drugs = next(own for own in found.definition.concept_sets if own.name == "diabetes drugs")
    assert {"metformin", "glipizide", "insulin lispro"} <= {item.concept.name for item in drugs.items}
    assert any("glipizide" in notice.message and "model-written" in notice.message for notice in found.notices)
    assert read(found.text).definition == found.definition


def test_to_have_a_chronic_illness_in_a_year_is_an_open_decision(read):
    def is_open(question):
        return any(one.key == "prevalent" and one.open for one in read(question).decisions)

    assert is_open("How many patients had asthma in 2019?")
    assert not is_open("How many patients were diagnosed with asthma in 2019?")
    assert not is_open("How many patients had pneumonia in 2019?")


@pytest.mark.parametrize(
    "question",
    [
        "After a full year on simvastatin, what is the incidence of stroke?",
        "What is the hip fracture rate in people who have completed 2 years of alendronate?",
        "Once patients have been diagnosed with both hypertension and diabetes, at what rate do they develop CKD?",
        "What is the 1-year risk of stroke among patients with at least 2 diagnoses of AF?",
    ],
)
def test_time_at_risk_starts_once_patients_qualify(read, question):
    assert read(question).definition.measure.start.qualified


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        ("What is the incidence of heart failure after a first MI, following patients for up to 3 years?",
         "What is the incidence of heart failure within 3 years after a first MI?"),
        ("Incidence of GI bleed in new diclofenac users, followed until they stop the drug",
         "Incidence of GI bleed in new diclofenac users, on treatment"),
        ("How many patients went 3 years after their cardioversion without a stroke?",
         "How many patients had no stroke within 3 years after their cardioversion?"),
        ("How many people were switched to rosuvastatin from simvastatin?",
         "How many people switched from simvastatin to rosuvastatin?"),
        ("What dose of rosuvastatin do patients usually start on?",
         "What is the most common starting strength of rosuvastatin?"),
        ("How many patients received clobetasol on three or more occasions?",
         "How many patients had at least 3 prescriptions of clobetasol?"),
        ("After starting a beta blocker, what is the one-year risk of depression?",
         "What is the one-year risk of depression after starting a beta blocker?"),
        ("Hip fractures per quarter", "How many diagnoses of hip fracture by quarter?"),
        ("How many people take ibuprofen, counting each person just once?", "How many people take ibuprofen?"),
        ("Protocol 4.1 Inclusion\nAsthma\nProtocol 4.2 Exclusion\nAny insulin\nHow many?",
         "Inclusion:\n- Asthma\nExclusion:\n- Any insulin\nHow many?"),
    ],
)  # fmt: skip
def test_the_words_mean_the_plain_ones(read, words, plain):
    assert read(words).definition == read(plain).definition


def test_a_rate_of_prescriptions_counts_each(read):
    assert read("What is the rate of azithromycin prescriptions per 1,000 person-years?").definition.measure.recurrent


def test_an_outcome_is_no_criterion(read):
    risk = read("Glipizide versus sitagliptin new users: one-year risk of heart failure admission").definition
    assert not any(group.rules for group in risk.groups)
    share = read("GI bleeding in the first year: naproxen starters versus celecoxib starters").definition
    assert share.measure.kind == "share"
    assert not any(group.rules for group in share.groups)


def test_each_comma_parts_two_groups(read):
    found = read("Compare the incidence of lung cancer in smokers, ex-smokers and people who have never smoked.")
    assert [len(group.rules) for group in found.definition.groups] == [0, 0, 0]


@pytest.mark.parametrize(
    "question",
    [
        "How many patients took fluoxetine and never took an antidepressant?",
        "How many patients with hemiplegia had before a stroke?",
        "What share of first strokes in 2015-2020 occurred in patients with a history of AF?",
        "How many patients have received each of aspirin, warfarin and apixaban?",
        "What proportion of patients starting treatment for hypertension begin on amlodipine monotherapy?",
        "How many patients have two AF diagnoses and no stroke before the second?",
        "How many patients took aspirin for a full year after CABG?",
        "What is the 2-year risk of stroke after MI, ignoring stroke records in the first 28 days?",
        "In both 2020 and 2021, how many patients had an outpatient visit for asthma?",
        "What percentage of smokers aged 55 or older on 1 January 2018 had lung cancer in the next five years?",
        "Inclusion\nAsthma\nAnd now for our long exclusion section\nInsulin\nHow many?",
    ],
)
def test_what_would_give_a_plausible_wrong_number_is_declined(read, question):
    with pytest.raises(Declined):
        read(question)
