"""A follow-up gives what the whole question gives, and the closest reading says what it left out."""

import pytest

from clues_core.authors.planner.author import planner_of
from clues_core.errors import Declined, Refused
from clues_core.records import Run
from clues_core.records.named_cohorts import as_changes

STARTED = "How many patients with diabetes started metformin?"
PREVALENCE = "What is the prevalence of asthma in women in 2019?"


@pytest.fixture
def planner(workbench):
    return planner_of(workbench._context.database())


def first_answer(review):
    return review.run.interpretations[0].samples[0].result.rows


@pytest.mark.parametrize(
    ("earlier", "pairs"),
    [
        (STARTED, {
            "And in men?": "How many men with diabetes started metformin?",
            "same for 2010 to 2019": "How many patients with diabetes started metformin from 2010 to 2019?",
            "over 50 only, by sex": "How many patients over 50 with diabetes started metformin, by sex?",
            "how many of these had hypertension?": "How many with diabetes and hypertension started metformin?",
            "what about simvastatin?": "How many patients with diabetes started simvastatin?",
            "What's their mean age?": "What is the mean age of patients with diabetes who started metformin?",
        }),
        (PREVALENCE, {
            "and in men?": "What is the prevalence of asthma in men in 2019?",
            "same for 2015": "What is the prevalence of asthma in women in 2015?",
            "both sexes": "What is the prevalence of asthma in 2019?",
            "only adults": "What is the prevalence of asthma in adult women in 2019?",
        }),
        ("How many ER visits were there?", {
            "only for children": "How many ER visits were there in children?",
            "in 2019 by quarter": "How many ER visits were there in 2019, by quarter?",
        }),
    ],
)  # fmt: skip
def test_a_follow_up_gives_what_the_whole_question_gives(workbench, earlier, pairs):
    workbench.settings = workbench.settings.model_copy(update={"min_cell": 0, "interpretations": 1, "samples": 1})
    run = workbench.ask(earlier)
    for change, whole in pairs.items():
        follow_up = workbench.ask(change, after=run.id)
        assert first_answer(follow_up) == first_answer(workbench.ask(whole)) != first_answer(run), change
        assert (follow_up.run.follows, follow_up.run.parent) == (run.id, None)


STAYS = "How many hospital admissions were there in 2019?"
AF = "Incidence of stroke among patients with atrial fibrillation"
GROUPS = "Incidence of GI bleed in new users of warfarin versus apixaban"


@pytest.mark.parametrize(
    ("earlier", "change", "whole"),
    [
        ("How many patients took at least 20 mg of simvastatin?", "What about atorvastatin?",
         "How many patients took at least 20 mg of atorvastatin?"),
        ("How many statin prescriptions were there?", "only simvastatin, in 2020",
         "How many simvastatin prescriptions were there in 2020?"),
        (STAYS, "Only stays longer than 7 days, by year", "How many admissions in 2019 lasted over 7 days, by year?"),
        (STAYS, "How many lasted more than 7 days?", "How many admissions in 2019 lasted over 7 days?"),
        (STAYS, "Only those for heart failure", "How many admissions for heart failure were there in 2019?"),
        (STAYS, "What about ER visits?", "How many ER visits were there in 2019?"),
        (STAYS, "Same thing for outpatient", "How many outpatient visits were there in 2019?"),
        ("How many patients have CKD?", "only stage 4", "How many patients have CKD stage 4?"),
        ("How many patients have type 1 diabetes?", "And for type 2?", "How many patients have type 2 diabetes?"),
        ("How many patients over 65 have asthma?", "Change that to over 80", "How many patients over 80 have asthma?"),
        ("How many patients took atorvastatin?", "Include rosuvastatin and simvastatin too",
         "How many patients took atorvastatin, rosuvastatin or simvastatin?"),
        ("How many patients had a GI bleed?", "while taking aspirin",
         "How many patients had a GI bleed while taking aspirin?"),
        ("What is the prevalence of asthma in 2021?", "incidence rather than prevalence",
         "What is the incidence of asthma in 2021?"),
        ("How many patients were diagnosed with asthma in 2020?", "First-time diagnoses only",
         "How many patients were first diagnosed with asthma in 2020?"),
        ("How many patients use tacrolimus?", "swap that for pimecrolimus and limit to kids",
         "How many children use pimecrolimus?"),
        ("How many patients have asthma?", "what drugs are they on?", "Top 10 drugs among patients with asthma"),
        ("What is the mean LDL?", "use only the latest result for each person", "What is the mean latest LDL?"),
        ("How many patients had a stroke?", "for those with AF", "How many patients had a stroke and AF?"),
        ("What is the mean creatinine?", "and the highest?", "What is the mean and maximum creatinine?"),
        (STAYS, "leave out the children", "How many hospital admissions were there in adults in 2019?"),
        ("How many stays lasted at least 3 days?", "only those of at most 10 days",
         "How many stays lasted between 3 and 10 days?"),
        ("How many patients have asthma?", "Require at least two diagnoses",
         "How many patients have at least 2 diagnoses of asthma?"),
        ("How many patients have asthma?", "What about COPD in women?", "How many women have COPD?"),
        ("How many patients have an HbA1c above 9%?", "above 7%", "How many patients have an HbA1c above 7%?"),
        ("How many patients had a colonoscopy after age 50?", "what about under 45?",
         "How many patients had a colonoscopy before age 45?"),
        ("What is the prevalence of asthma?", "in 2019", "What is the prevalence of asthma in 2019?"),
        ("Incidence of dementia", "over 65 only", "Incidence of dementia in patients over 65"),
        ("Incidence of dementia", "among patients with COPD", "Incidence of dementia among patients with COPD"),
        ("Incidence of dementia by year", "by sex instead", "Incidence of dementia by sex"),
        (AF, "Only ischemic stroke", "Incidence of ischemic stroke among patients with atrial fibrillation"),
        (AF, "What about patients with heart failure?", "Incidence of stroke among patients with heart failure"),
    ],
)  # fmt: skip
def test_a_limit_lands_where_the_whole_question_has_it(planner, earlier, change, whole):
    (reading,) = planner.follow_up(change, planner.read(earlier), 1)
    assert reading.text == planner.read(whole).text


@pytest.mark.parametrize(
    ("earlier", "change", "said"),
    [
        ("How many statin prescriptions were there?", "Only the first prescription", "Count first prescriptions of"),
        (
            "How many were hospitalized in 2021?",
            "Count admissions rather than people",
            "count inpatient visits in 2021",
        ),
        ("Incidence of dementia in women", "Same, but for both sexes combined", "per 1,000 person-years."),
        ("Incidence of stroke in patients with AF", "Censor at 2 years.", "Exit: 730 days after entry"),
        ("How many lung cancer patients died?", "I meant within six months of diagnosis", "died 0 to 180 days after"),
        ("Incidence of asthma in 2018", "Compare it with 2020", "from 2018 to 2020, by year"),
        ("What is the mean BMI?", "Give me the quartiles too", "mean, 25th percentile, median and 75th"),
        ("What share of migraine patients took sumatriptan?", "by year of diagnosis", "by year of their first"),
        ("How many had pneumonia?", "Just the ones who were hospitalized for it.", "carrying any diagnosis of pneu"),
        (PREVALENCE, "by year", "counting earlier records"),
        ("How many patients had metformin in 2021?", "how many prescriptions?", "prescriptions of metformin in 2021"),
        ("How many stays lasted at least 3 days?", "but no more than 9 days", "between 3 and 9 days"),
        (AF, "only those on warfarin", "after qualifying"),
        ("Average length of stay for pneumonia", "Only the first admission", "on the same day as date A"),
        ("How many admissions for asthma?", "What is the median length of stay?", "each inpatient visit carrying"),
        ("How many patients have a BMI over 30?", "only the most recent BMI", "above 30 on the same day as their last"),
        ("Median age at first diagnosis of COPD", "only diagnoses since 2015", "first-ever diagnosis"),
    ],
)
def test_a_follow_up_keeps_to_the_same_records(planner, earlier, change, said):
    (reading,) = planner.follow_up(change, planner.read(earlier), 1)
    assert said in reading.text
    assert planner.reads(reading.text)


@pytest.mark.parametrize(
    ("earlier", "change", "reason"),
    [
        (STAYS, "Exclude stays shorter than 2 days", "records or patients"),
        (STAYS, "only prescriptions in 2020, by sex", "no such records"),
        (STAYS, "What proportion of them were readmitted within 30 days?", "any discharge"),
        ("How many statin prescriptions were there?", "exclude prescriptions before 2015", "records or patients"),
        ("How many patients died in 2020?", "in hospital", "records or patients"),
        ("How many patients have a BMI over 30?", "What about over 40?", "what the number is of"),
        ("How many patients have diabetes and CKD?", "drop the CKD", "All these patients have that"),
        ("How many patients have diabetes and CKD?", "only in 2020", "several records"),
        (PREVALENCE, "What about influenza?", "one is acute"),
        (AF, "only hospitalised cases", "records or patients"),
        (AF, "what about death?", "records or patients"),
        (GROUPS, "What about aspirin?", "sets the groups apart"),
        ("Incidence of stroke in men versus women", "only women", "sets the groups apart"),
    ],
)
def test_a_limit_without_a_sure_place_is_declined(planner, earlier, change, reason):
    before = planner.read(earlier)
    with pytest.raises(Declined, match=reason):
        planner.follow_up(change, before)


def test_a_follow_up_starts_from_the_chosen_reading_and_says_what_changed(workbench):
    run = workbench.ask("How many patients over 18 have asthma?")
    chosen = workbench.run(workbench.refine(run.id, 2).id).run.interpretations[0]
    (reading,) = workbench.propose("only women", after=run.id).interpretations
    assert set(reading.definition.cohort.rules) > set(chosen.definition.cohort.rules)
    assert reading.notices[0].message == "Rule added: they are female."


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("Measure: count patients.", "Measure removed: count patients."),
        ("Rule “sex: female”: they are female.", "Rule “sex: female” removed: they are female."),
        ("Group “a: b”:", "Group “a: b” removed."),
        ("Everyone in the database.", "Removed: Everyone in the database."),
    ],
)
def test_a_changed_line_has_one_label(line, said):
    assert list(as_changes([line], "removed")) == [said]


def test_the_notes_on_a_wording_outlast_edits_that_it_no_longer_says(planner):
    reading = planner.read("Our clinic opened a new wing last spring. How many patients started metfornin?")
    notes = [notice for notice in reading.notices if notice.code in ("wording", "spelling")]
    assert {notice.code for notice in notes} == {"wording", "spelling"}
    for flag in ("clean_only", "periods_as_recorded"):
        reading = planner.changed(reading, reading.definition.replace(**{flag: True}), {})
        assert [reading.notices.count(note) for note in notes] == [1] * len(notes)


def test_a_list_finds_the_earlier_questions_without_loading_a_run(workbench, monkeypatch):
    first = workbench.ask("How many patients have asthma?")
    second = workbench.ask("only women", after=first.id)
    third = workbench.ask("by year", after=second.id)
    monkeypatch.setattr(Run, "model_validate_json", lambda *_: pytest.fail("A whole run was loaded."))
    assert workbench.queue.followed(third.id) == [first.run.question, "only women"]
    assert workbench.queue.followed(first.id) == workbench.queue.followed("nothing") == []


def test_what_cannot_be_followed_up_is_refused(workbench, document):
    with pytest.raises(Declined, match="refers to an earlier question"):
        workbench.ask("How many of these patients had a stroke?")
    with pytest.raises(Declined, match="changes nothing"):
        workbench.ask("only women", after=workbench.ask("How many women have asthma?").id)
    written = {"question": "q", "interpretations": [{"text": "all", "sql": ["SELECT COUNT(*) FROM person"]}]}
    with pytest.raises(Refused, match="no definition"):
        workbench.ask("only women", after=workbench.assess(written).id)


@pytest.mark.parametrize(
    ("question", "words", "text"),
    [
        ("How many patients have severe asthma?", ("severe",), "How many patients have asthma?"),
        ("How many patients without gout have asthma?", ("without gout",), "How many patients have asthma?"),
        ("Inclusion:\n- asthma\n- Able to consent\nExclusion:\n- stroke", ("Able to consent",),
         "Inclusion:\n- asthma\nExclusion:\n- stroke"),
    ],
)  # fmt: skip
def test_the_closest_reading_leaves_out_the_least(workbench, question, words, text):
    closest = workbench.closest(question)
    assert (closest.words, closest.text) == (words, text)


def test_a_cause_has_no_closest_reading(workbench):
    assert workbench.closest("Does metformin reduce the risk of stroke?") is None


def test_left_out_words_follow_the_run_into_its_approval(workbench):
    question = "How many patients over 18 have severe asthma?"
    run = workbench.ask(question, closest=True)
    child = workbench.run(workbench.refine(run.id, 0).id)
    assert (child.run.question, child.status) == (question, "needs-review")
    assert "unread-words" in [notice.code for notice in child.run.notices if not notice.note]
    assert "“severe”" in workbench.approve(child.id, "1.1", "Ada").approved_caveats[0]
    assert workbench.propose("only women", after=child.id).unread == ("severe",)


@pytest.mark.parametrize(
    ("earlier", "change", "whole"),
    [
        ("5-year survival after lung cancer", "make it 2 years", "2-year survival after lung cancer"),
        ("Top 10 drugs in patients with asthma", "show me 20", "Top 20 drugs in patients with asthma"),
        ("How many patients have an HbA1c above 9?", "try 8 instead", "How many patients have an HbA1c above 8?"),
        ("How many patients have an eGFR below 60?", "try <30", "How many patients have an eGFR below 30?"),
        ("How many patients over 65 have COPD?", "raise the cutoff to 80", "How many patients over 80 have COPD?"),
        ("How many patients under 35 have asthma?", "35 and older", "How many patients 35 and older have asthma?"),
        ("Mean HbA1c in women", "median rather than mean", "Median HbA1c in women"),
        ("% of MI patients who died within 30 days", "and at 90?", "% of MI patients who died within 90 days"),
        ("1-year persistence with statins", "2 years", "2-year persistence with statins"),
        ("Incidence of asthma", "per 100,000", "Incidence of asthma per 100,000 person-years"),
        ("How many had asthma in 2019?", "the year before?", "How many had asthma in 2018?"),
        ("How many had asthma from 2010 to 2015?", "extend it to 2020", "How many had asthma from 2010 to 2020?"),
        ("How many had asthma in 2015?", "move the end to 2020", "How many had asthma from 2015 to 2020?"),
        ("How many took aspirin in 2021?", "by month", "How many took aspirin in 2021, by month?"),
        ("Prevalence of obesity", "year by year", "Annual prevalence of obesity"),
        ("How many had asthma from 2015 to 2020?", "start in 2017", "How many had asthma from 2017 to 2020?"),
        ("How many took atorvastatin?", "use the statins instead", "How many took statins?"),
        ("How many patients had PCI?", "CABG?", "How many patients had CABG?"),
        ("How many took metformin and simvastatin?", "any statin", "How many took metformin and a statin?"),
        ("How many smokers have asthma?", "and in people who never smoked", "How many never smokers have asthma?"),
        ("Top conditions in patients over 80", "and the top drugs?", "Top drugs in patients over 80"),
    ],
)  # fmt: skip
def test_another_amount_or_term_takes_the_place_of_the_old(planner, earlier, change, whole):
    found, asked = planner.follow_up(change, planner.read(earlier))[0].definition, planner.read(whole).definition
    assert (found.measure, found.cohort.entry) == (asked.measure, asked.cohort.entry)
    assert found.cohort.criterion == asked.cohort.criterion


@pytest.mark.parametrize(
    ("earlier", "change"),
    [
        ("How many admissions in 2023?", "what percentage were for pneumonia?"),
        ("How many ED visits in 2023?", "what was the average age?"),
        ("What share of ED visits were by women?", "and men?"),
        ("What percentage of admissions were for patients over 65?", "what about over 80?"),
        ("What share of ED visits were by women?", "how many is that?"),
        ("How many patients had 3 or more ED visits in 2023?", "what share of ED patients is that?"),
        ("What percentage of diabetics had a stroke?", "by year of stroke"),
        ("How many patients born in 1950 have diabetes?", "vs 1960"),
        ("How many patients took ibuprofen?", "naproxen, and only since 2020"),
        ("What is the mean LDL among statin users?", "By individual statin."),
        ("What was the incidence of stroke in 2015?", "Put 2019 next to it."),
        ("What proportion of people have asthma?", "Use only people alive and observed on 1 January 2020."),
        ("How many patients were admitted with pneumonia?", "What share had amoxicillin during that stay?"),
        ("How many patients over 65 have an HbA1c above 9?", "try 8"),
        ("How many had aspirin within 30 days after an MI and no stroke in the year before the MI?", "make it 90 days"),
        ("How many patients over 65 had a stay longer than 7 days?", "make it 14"),
        ("What is the 1-year risk of stroke after AF in adults?", "make it 5"),
        ("What is the 6-month risk of stroke after AF?", "and at 18?"),
        ("How many had a stroke within 12 months after AF?", "and within 3?"),
        ("How many over 65 had a stroke within 1 year after AF?", "make it 75 years"),
        ("What are the top 10 drugs in patients over 65?", "what about 75"),
        ("How many patients had a stroke in 2019?", "at least twice"),
        ("How many patients took warfarin?", "apixaban, not just warfarin"),
        ("How many children have asthma?", "adults, not just children"),
        ("How many patients have asthma, by sex and race?", "by age band instead of sex"),
        ("What is the mean observation time?", "in 2019"),
        ("Mean hemoglobin in patients with anemia", "how many of them are under 18?"),
        ("Top 5 procedures in patients with asthma", "medications rather than procedures"),
        ("What percent of stroke patients have dysphagia?", "only count dysphagia that came after the stroke"),
        ("How many patients took warfarin?", "add aspirin"),
        ("How many patients have asthma and took no albuterol?", "count fluticasone too"),
        ("How many patients with asthma took no albuterol?", "how many don't?"),
        ("How many patients took atorvastatin?", "simvastatin versus rosuvastatin"),
        ("What percentage of patients with asthma took albuterol?", "versus non-users"),
        ("What percentage of patients with asthma took albuterol?", "compare those with and without albuterol"),
        ("What is the prevalence of asthma in 2020?", "has it changed over time?"),
        ("What is the mean LDL in simvastatin users?", "versus simvastatin users"),
        ("What percentage of patients with asthma took aspirin?", "warfarin, since 2015"),
        ("How many patients have asthma, excluding those with COPD?", "put the COPD patients back in"),
        ("How many patients had an appendectomy?", "how many were readmitted within 30 days?"),
        ("How many patients have obesity?", "Also count anyone with a BMI of 30 or more"),
        ("How many patients had pneumonia in 2021?", "How many of those were hospitalized?"),
        ("30-day readmission rate", "for heart failure"),
    ],
)
def test_an_edit_that_could_be_another_is_declined(planner, earlier, change):
    first = planner.read(earlier)
    with pytest.raises(Declined):
        planner.follow_up(change, first)


@pytest.mark.parametrize(
    ("earlier", "change", "whole"),
    [
        ("How many patients took warfarin?", "include apixaban too", "How many patients took warfarin or apixaban?"),
        ("Incidence of stroke among NSAID users", "just ibuprofen and naproxen",
         "Incidence of stroke among users of ibuprofen or naproxen"),
        ("How many with asthma took albuterol?", "and how many didn't?", "How many with asthma never took albuterol?"),
        ("How many with asthma took albuterol?", "as a percentage", "What share of those with asthma took albuterol?"),
        ("How many statin users have COPD?", "as a percentage", "What percentage of statin users have COPD?"),
        ("How many statin users have COPD?", "how many don't?", "How many statin users have no COPD?"),
        ("Mean age of warfarin users", "warfarin versus apixaban", "Mean age of warfarin versus apixaban users"),
        ("How many women have asthma?", "men versus women", "How many patients have asthma, by sex?"),
        ("How many have asthma?", "as a percentage of everybody", "What percentage of patients have asthma?"),
        ("How many have both asthma and COPD?", "either one", "How many patients have asthma or COPD?"),
        ("How many with asthma took albuterol?", "within 6 months of diagnosis",
         "How many with asthma took albuterol within 6 months after their first asthma diagnosis?"),
        ("How many patients have an LDL over 190?", "use their most recent value",
         "How many patients have a latest LDL over 190?"),
        ("Mean LDL among atorvastatin users", "versus simvastatin users",
         "Mean LDL among atorvastatin users versus simvastatin users"),
        ("Mean BMI of patients with asthma", "versus those without it",
         "Mean BMI of patients with asthma versus those without"),
        ("One-year mortality after hip fracture", "split by whether they had dementia",
         "One-year mortality after hip fracture in patients with and without dementia"),
        (GROUPS, "replace apixaban with aspirin", "Incidence of GI bleed in new users of warfarin versus aspirin"),
        (GROUPS, "add aspirin", "Incidence of GI bleed in new users of warfarin versus aspirin versus apixaban"),
    ],
)  # fmt: skip
def test_rules_and_groups_are_recast_as_the_whole_question_has_them(workbench, earlier, change, whole):
    workbench.settings = workbench.settings.model_copy(update={"min_cell": 0, "interpretations": 1, "samples": 1})
    runs = workbench.ask(change, after=workbench.ask(earlier).id), workbench.ask(whole)
    followed, asked = ([[cell for cell in row if not isinstance(cell, str)] for row in first_answer(r)] for r in runs)
    assert followed == asked


def test_neither_an_abbreviation_nor_a_care_setting_is_taken_for_a_fault_in_the_sql(workbench):
    first = workbench.ask("Number of diagnoses of COPD by care setting")
    for review in (first, workbench.ask("only women", after=first.id)):
        assert not [notice.message for notice in review.run.notices if notice.code.startswith("logic")]
