"""Which time is meant, where a tense, a verb or the kind of record tells."""

import pytest

from clues_core.errors import Declined


@pytest.mark.parametrize(
    ("question", "said"),
    [
        # The year of a share is also that of a stay, a use or a short illness.
        ("What percentage of hospitalized patients died in 2020?", "an inpatient visit in 2020 and"),
        ("What is the in-hospital mortality for pneumonia in 2020?", "Entry: every inpatient visit in 2020"),
        ("What proportion of bronchitis patients got antibiotics in 2019?", "bronchitis in 2019 and"),
        ("What percentage of statin users took atorvastatin in 2020?", "statins in 2020 and"),
        ("What percentage of diabetics had a statin in 2019?", "diabetes mellitus in 2019 or earlier"),
        ("What percentage of new users of apixaban had CKD, by year?", "by year of entry"),
        ("How many 2020 stroke patients died?", "cerebrovascular accident in 2020 and died."),
        ("What share of diabetics had received a statin as of 2020-06-30?", "mellitus on 2020-06-30 or earlier"),
        ("What share of adults observed in 2016 had asthma in that year or earlier?", "asthma in 2016 or earlier."),
        ("How many patients with hypertension take lisinopril and amlodipine at the same time?",
         "overlapping any prescription of lisinopril"),
        ("Inclusion:\n- Psoriasis\n- PUVA, acitretin or cyclosporine", "or the drug acitretin"),
        ("Inclusion:\n- Alive on 31 December 2023\nExclusion:\n- Stroke at any time", "cerebrovascular accident."),
        ("What percentage of patients starting atorvastatin received 80 mg?", "Among patients who have a first"),
        ("What is the incidence of GI bleed on treatment with warfarin?", "the end of continuous prescriptions"),
        ("How many asthma exacerbations occurred in the year after mepolizumab initiation?", "after their first"),
        ("What percentage of patients who ever had a stroke took warfarin before 2015?", "accident, give"),
        ("Among patients who started metformin in 2015, what percentage had a history of MI by the end of 2018?",
         "infarction in 2018 or earlier."),
        ("What percentage of heart failure patients were readmitted or died within 90 days after their first "
         "diagnosis?", "discharge 0 to 90 days after"),
        # Order.
        ("How many patients had never received methotrexate when they started adalimumab?", "methotrexate before"),
        ("How many statin users had an MI first?", "infarction before their first prescription of statins"),
        ("How many patients started insulin without having had metformin?", "no prescription of metformin before"),
        ("How many patients stopped metformin once they developed CKD?", "after their first diagnosis of chronic"),
        ("How many patients had a GI bleed that was not preceded by an NSAID?", "no prescription of NSAIDs before"),
        ("How many patients started a statin later than 90 days after an MI?", "at least 91 days after"),
        ("How many patients started a statin no later than 90 days after an MI?", "0 to 90 days after"),
        ("How many patients were not diagnosed with asthma until 2015?", "first diagnosis of asthma in 2015 or later"),
        ("How many patients went from CKD stage 3 to stage 4?",
         "after their first diagnosis of chronic kidney disease"),
        ("How long before MI did patients start a statin?", "from their first prescription of statins to"),
        ("What percentage of diabetics were diagnosed after age 60?", "a first diagnosis of diabetes mellitus at age"),
        ("How many patients died on warfarin?", "died during any prescription of warfarin"),
        ("How many patients with dementia died aged 90 or more?", "died at age 90 or older"),
        ("How many patients had a GI bleed and then stopped warfarin?", "days) after their first diagnosis of gastro"),
        ("How many patients developed CKD in 2020?", "a first diagnosis of chronic kidney disease in 2020"),
        ("How many patients were first diagnosed with COPD in hospital?", "a first diagnosis of chronic obstructive"),
        ("How many diabetics tried insulin first?", "before their first prescription of insulins"),
        ("How many patients switched from atorvastatin to another statin?", "statins other than (atorvastatin)"),
        ("How many patients had a stroke on aspirin and clopidogrel?", "aspirin during any prescription of clopid"),
        ("How many patients died in the ER?", "died during any emergency visit"),
        # From the index.
        ("How many patients had a GI bleed in the first 30 days of warfarin?", "0 to 30 days after their first"),
        ("Most common antibiotics for pneumonia", "0 to 30 days after any diagnosis of pneumonia"),
        ("How many patients got heparin on the day after knee replacement?", "1 to 1 days after"),
        ("Of patients who started statins in 2015, how many had an MI by 2020?", "2020 or earlier after entry"),
        ("After knee replacement, what percentage of obese patients have a DVT within 90 days?",
         "0 to 90 days after their first procedure record"),
        ("What is the risk of stroke between 30 days and 1 year after MI?", "30 to 365 days after"),
        ("Incidence of GI bleed by age at warfarin initiation", "person-years after entry"),
        ("Incidence of dementia after a stroke before age 60", "cerebrovascular accident at age under 60"),
        ("What is the annual stroke rate in AF patients on warfarin?",
         "Entry: their earliest prescription of warfarin"),
        ("What is the incidence of GI bleeding among current users of warfarin?", "end of continuous prescriptions"),
        ("What percentage of MI patients were still on clopidogrel at 12 months?",
         "clopidogrel on or after their first"),
        ("30-day mortality in pneumonia patients treated with azithromycin",
         "0 to 30 days after any diagnosis of pneu"),
        ("How many patients started warfarin with no anticoagulant in the past year?", "1 to 365 days before"),
        ("How many new users of apixaban were hospitalized at index?", "still running at entry"),
        ("Mortality after MI in 2010-2014 versus 2015-2019", "incidence of death"),
        ("On-treatment incidence of GI bleed in the first year among new warfarin users",
         "Censor: at a discontinuation"),
        ("What percentage of MI patients died within 30 days in 2019?",
         "earliest diagnosis of myocardial infarction in 2019."),
        ("How many patients were hospitalized for MI in 2019 with no MI in the prior year?", "1 to 365 days before"),
        ("Risk of GI bleed within 90 days in new naproxen users not taking warfarin",
         "warfarin still running at entry"),
        ("Among patients with a GI bleed before starting warfarin, what is the 1-year risk of stroke?",
         "365 days after their first prescription of warfarin"),
        ("How many patients had a GI bleed after aspirin and clopidogrel?",
         "after their first prescription of clopidogrel"),
        ("What percent of patients admitted with COPD were readmitted or died within 30 days?", "visit 1 to 30 days"),
        ("What share of new users of apixaban had had a GI bleed?", "before entry"),
        ("1-year mortality in patients with at least 2 heart failure admissions", "after qualifying"),
        # From the question's own date.
        ("Among men with no prior MI, what percentage had an MI in 2019?", "infarction in 2018 or earlier"),
        ("Among adults without diabetes, what percentage developed diabetes in 2019?", "mellitus in 2018 or earlier"),
        ("Incidence of dementia in 2019 among patients with no prior stroke", "accident in 2018 or earlier"),
        ("On 1 July 2020, how many diabetics had no HbA1c in the previous 90 days?", "from 2020-04-02 to 2020-07-01"),
        ("What percentage of AF patients on 1 July 2020 had no warfarin in the past 90 days?", "from 2020-04-02 to"),
        ("How many patients had undergone CABG as of 31 December 2019?", "in 2019 or earlier"),
        ("How many patients died without dementia in 2020?", "died in 2020"),
        # An entry keeps its own past, and an outcome its own year.
        ("Incidence of stroke from 2010 to 2020 in patients with AF, excluding those with a prior stroke",
         "before entry"),
        ("Of patients who underwent CABG, what proportion died in 2020 within 5 years of surgery?", "died in 2020"),
        # A history stays one.
        ("Among patients with a history of pneumonia, what percentage died in 2020?", "pneumonia in 2019 or earlier"),
        ("What percentage of metformin users had no metformin in 2020?", "metformin in 2020 or earlier"),
        ("How many patients who started apixaban in 2018 had never been hospitalized before 2020?",
         "no inpatient visit in 2019 or earlier."),
        ("Table 1 for new users of warfarin who had a stroke at baseline", "before entry"),
        # Lab values.
        ("How many patients with HbA1c above 9 had a repeat test within 3 months?", "Blood” above 9."),
        ("Mean HbA1c among new users of metformin", "on or before entry"),
        ("What percentage of new users of metformin reached an HbA1c below 7?", "below 7 after entry"),
        ("What percentage of patients had a BMI over 30 on 1 January 2020?", "on 2020-01-01 or earlier"),
    ],
)  # fmt: skip
def test_the_first_reading_has_the_time_that_is_meant(check_reading, question, said):
    check_reading(question, said)


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What percentage of pneumonia patients were hospitalized in 2019?", "pneumonia in 2019 or earlier"),
        ("What percentage of MI patients had PCI in 2019?", "infarction in 2019 and"),
        ("How many GI bleeds in 2019 occurred in patients taking warfarin?", "during any prescription of warfarin"),
        ("Most common antibiotics in patients with pneumonia", "0 to 30 days after"),
    ],
)
def test_the_other_time_is_a_rival(planner, question, said):
    first, *rivals = planner.interpret(question)
    assert said not in first.text
    assert any(said in rival.text for rival in rivals)


@pytest.mark.parametrize(
    ("question", "why"),
    [
        ("What proportion of patients survived CABG?", "for how long"),
        ("What is the case fatality rate of stroke?", "within what time"),
        ("Risk of stroke between ages 60 and 70", "not from birth"),
        ("Incidence of MI in past statin users", "from when"),
        ("How long had patients been on warfarin when they had a GI bleed?", "time from"),
        ("How many patients had a hip fracture after 5 years of alendronate?", "each limit apart"),
        ("How many patients had at least one HbA1c every year from 2018 to 2020?", "each year"),
        ("How many patients waited more than 30 days after AF diagnosis to start warfarin?", "one measure"),
        ("How many patients were discharged within 2 days of admission?", "length of the stay"),
        ("How many COPD patients returned to the ER within 7 days?", "after which visit"),
        ("How many diabetics had HbA1c tested at least twice a year?", "Name the year"),
        ("How long before a GI bleed was warfarin last prescribed?", "could not fit"),
        ("Percentage of diabetics with no HbA1c test each year from 2018 to 2021", "those with a record"),
        ("Running total of dupilumab users by quarter", "running total"),
        ("Plot a Kaplan-Meier curve for all-cause death over the five years following the first haemodialysis session.",
         "from their death"),
        ("Among lung cancer patients who received chemotherapy after diagnosis, what is two-year overall survival "
         "counted from the first such chemotherapy?", "would not be the start"),
        ("Give the median interval in days between pancreatic cancer and death, restricted to decedents.",
         "Survivors would count"),
    ],
)  # fmt: skip
def test_a_time_that_cannot_be_told_is_declined(read, question, why):
    with pytest.raises(Declined, match=why):
        read(question)


@pytest.mark.parametrize(
    ("question", "follow_up"),
    [
        ("How many patients had a stroke after AF?", "how many of them died within 30 days?"),
        ("How many patients had a GI bleed after starting warfarin?", "in 2020"),
        ("What percentage of patients with asthma take albuterol?", "only albuterol"),
        ("What percentage of patients with AF had a stroke?", "and died"),
        ("How many patients have hypertension and diabetes?", "just hypertension"),
    ],
)
def test_a_follow_up_that_could_be_of_either_record_is_declined(planner, question, follow_up):
    earlier = planner.read(question)
    with pytest.raises(Declined):
        planner.follow_up(follow_up, earlier)
