"""Lists of criteria, however they are headed and whatever is asked of them."""

import pytest

from clues_core.errors import Declined
from clues_core.records.definition import conjuncts

PLAIN = "Inclusion:\n- asthma\n- albuterol\nExclusion:\n- COPD\n"


def meaning(reading):
    """Without the rules' names, which are the lines as typed, and their order."""
    cohort = reading.definition.cohort
    return cohort.entry, set(conjuncts(cohort.criterion)), reading.definition.measure, reading.definition.strata


@pytest.mark.parametrize(
    ("included", "excluded"),
    [
        ("4.1 Inclusion Criteria", "4.2 Exclusion Criteria"),
        ("Criteria for inclusion", "Reasons for exclusion"),
        ("Suitable patients", "Unsuitable patients"),
        ("Patients we'd approach", "Patients we'd skip"),
        ("People we are counting", "People we are not counting"),
        ("Patients with:", "Patients without:"),
        ("Patients with both of the following:", "and neither of the following:"),
        ("To qualify, both must apply:", "Does not qualify if:"),
        ("Individuals are retained if:", "Individuals are dropped if:"),
        ("Denominator:", "Denominator exclusions:"),
        ("Include if all true", "Exclude if any true"),
        ("MUST", "MUST NOT"),
    ],
)
def test_a_heading_is_read_by_its_parts(read, included, excluded):
    found = read(f"{included}\n- asthma\n- albuterol\n{excluded}\n- COPD\nHow many patients?")
    assert found.definition == read(f"{PLAIN}How many patients?").definition


@pytest.mark.parametrize("parted", [":", "\t", " |", " ->", " ="])
def test_a_heading_can_stand_before_each_item(read, parted):
    text = f"Inclusion{parted} asthma\nInclusion{parted} albuterol\nExclusion{parted} COPD\nHow many patients?"
    assert meaning(read(text)) == meaning(read(f"{PLAIN}How many patients?"))


@pytest.mark.parametrize(
    "heading", ["Not excluded:", "Not required:", "Patients may also have:", "Exclude if all apply:", "Nice to have:"]
)
def test_items_that_are_neither_required_nor_each_ruled_out_are_declined(read, heading):
    with pytest.raises(Declined):
        read(f"Inclusion:\n- asthma\n{heading}\n- COPD\n- obesity\nHow many patients?")


@pytest.mark.parametrize(
    "heading", ["Inclusion (any one of):", "Inclusion criteria (any of)", "Include anyone with either"]
)
def test_any_one_item_can_be_enough(read, heading):
    found = read(f"{heading}\n- warfarin\n- apixaban\nExclusion:\n- COPD\nHow many patients?")
    assert meaning(found) == meaning(read("Inclusion:\n- warfarin or apixaban\nExclusion:\n- COPD\nHow many patients?"))


@pytest.mark.parametrize("asked", ["How many patients?", "What percentage of all patients qualify?"])
@pytest.mark.parametrize(
    ("items", "said"),
    [
        ("- warfarin\n- apixaban in 2020", "prescription of warfarin or have a prescription of apixaban in 2020"),
        ("- ER visit for asthma\n- anemia", "diagnosis of asthma or have a diagnosis of anemia"),
    ],
)
def test_a_limit_of_one_alternative_does_not_spread_to_the_others(read, items, said, asked):
    assert said in read(f"Any of:\n{items}\n{asked}").text


@pytest.mark.parametrize(
    ("terse", "full"),
    [
        ("Percent who died", "What percentage of them died?"),
        ("PERCENT FEMALE?", "What percentage of them are female?"),
        ("Proportion given prednisone?", "What percentage of them received prednisone?"),
        ("Percent of women", "What percentage of them are female?"),
        ("What percentage of those who qualify are women?", "What percentage of them are female?"),
        ("Proportion of patients who died", "What percentage of them died?"),
        ("% with anemia", "What percentage of them have anemia?"),
        ("split by sex", "How many patients, by sex?"),
    ],
)
@pytest.mark.parametrize("bullet", ["- ", ""])
def test_the_list_is_whom_a_terse_figure_is_out_of(read, terse, full, bullet):
    assert meaning(read(PLAIN.replace("- ", bullet) + terse)) == meaning(read(PLAIN + full))


def test_a_question_above_the_list_can_point_to_it(read):
    found = read(f"What percentage of these patients had anemia?\n{PLAIN}")
    assert meaning(found) == meaning(read(f"{PLAIN}What percentage of them had anemia?"))
    with pytest.raises(Declined, match="earlier question"):
        read("How many of these patients have:\n- asthma\n- COPD")


def test_a_question_in_lower_case_is_no_part_of_the_last_item(read):
    text = "Inclusion\n- anemia\nExclusion\n- GI hemorrhage in the 6 months before diagnosis\n"
    assert read(f"{text}how many pts").definition == read(f"{text}How many patients?").definition


@pytest.mark.parametrize(
    ("item", "rule"),
    [
        ("diagnosed before 2012", "no first diagnosis of asthma in 2011 or earlier"),
        ("diagnosed after 2020", "no first diagnosis of asthma in 2021 or later"),
        ("first prescription before 2010", "no first prescription of albuterol in 2009 or earlier"),
        ("men and children", "are not male and were not aged under 18"),
        ("male and over 80", "do not meet (are male and were aged over 80"),
    ],
)
def test_an_exclusion_without_a_term_leaves_patients_out(read, item, rule):
    assert rule in read(f"Inclusion:\n- asthma\n- albuterol\nExclusion:\n- {item}\nHow many patients?").text


def test_the_share_who_qualify_keeps_each_exclusion_whole(read):
    text = "Exclusion:\n- COPD\n- women with anemia\nInclusion:\n- asthma\nWhat share of all patients are eligible?"
    assert read(text).text == (
        "Among all patients, give the percentage who have a diagnosis of asthma and have no diagnosis of chronic "
        "obstructive lung disease and do not meet (are female and have a diagnosis of anemia)."
    )


def test_lines_without_marks_are_all_what_a_share_of_everyone_is_of(read):
    found = read("migraine\nno sumatriptan\nno stroke\nwhat % of everyone is that")
    assert found.text.startswith("Among all patients, give the percentage who have a diagnosis of migraine and have no")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (f"{PLAIN}What share of our diabetics make the cut?", "whom it is out of"),
        ("What percentage of diabetics take:\n- metformin\n- lisinopril", "whom it is out of"),
        ("Exclusion:\n- first diagnosis before 2013\nInclusion:\n- asthma\nHow many?", "above it"),
        ("Inclusion:\n- retinal edema\n- diabetes first\nHow many?", "before what"),
    ],
)
def test_an_item_with_an_unclear_part_is_declined(read, text, why):
    with pytest.raises(Declined, match=why):
        read(text)


@pytest.mark.parametrize(
    "excluded",
    [
        "Patients with:\n- COPD",
        "Patients meeting any of the following criteria:\n1. COPD",
        "Conditions:\n- COPD",
        "- Diagnosis: COPD",
        "- Patients with:\n  - COPD",
    ],
)
def test_a_subheading_does_not_turn_exclusions_into_inclusions(read, excluded):
    found = read(f"Inclusion:\n- asthma\n- albuterol\nExclusion:\n{excluded}\nHow many patients?")
    assert meaning(found) == meaning(read(f"{PLAIN}How many patients?"))


@pytest.mark.parametrize(
    "text",
    [
        "Inclusion:\n- asthma\n- None of:\n  - COPD\n- albuterol",
        "Inclusion:\n1. asthma\n2. Must not have:\na) COPD\n3. albuterol",
        "Inclusion: asthma\nExcept: COPD\nalbuterol",
        "Inclusion:\n- asthma\nWithout:\n  - COPD\n- albuterol",
        "Patients are eligible if they have asthma. Patients are excluded if they have COPD. They must have albuterol.",
    ],
)
def test_a_subheading_covers_only_its_own_items(read, text):
    assert meaning(read(f"{text}\nHow many patients?")) == meaning(read(f"{PLAIN}How many patients?"))


@pytest.mark.parametrize("following", ["Must also have:\n", "All of:\n", "And:\n"])
def test_alternatives_end_with_their_section(read, following):
    found = read(f"One of:\n- warfarin\n- apixaban\n{following}- asthma\nHow many patients?")
    assert meaning(found) == meaning(read("Inclusion:\n- warfarin or apixaban\n- asthma\nHow many patients?"))


@pytest.mark.parametrize(
    "text",
    [
        "Inclusion:\n- psoriasis\nAlso include:\n- eczema",
        "Inclusion:\n- asthma\nExclusion:\n- Both:\n  - warfarin\n  - aspirin",
        "Inclusion:\n- asthma\n- Anticoagulant:\n  - warfarin\n  - apixaban",
        "Inclusion:\n- stroke\nOR\n- anemia",
        "Any of:\n- psoriasis\n- eczema\n\n- asthma",
        "Inclusion: asthma\nExclusion: COPD\nAdults only",
        "Inclusion: COPD\nExclusion: asthma\nBetween 2015 and 2020",
        "Diagnosis: asthma\nExclusions:\nSex: female",
        "Inclusion:\n- COPD\nExclusion:\n- stroke\n  - diagnosed after 2015",
        "Must meet 2 criteria:\n- stroke\n- asthma\n- diabetes",
        "Cohort 1: warfarin users\nCohort 2: apixaban users",
        "Inclusion:\n- ER visit for asthma\nExclusion:\n- Visits before 2018",
    ],
)
def test_a_list_that_is_no_row_of_requirements_is_declined(read, text):
    with pytest.raises(Declined):
        read(f"{text}\nHow many patients?")


@pytest.mark.parametrize("asked", ["What percentage of women qualify?", "What percentage of women are eligible?"])
def test_the_share_who_qualify_can_be_out_of_some_patients(read, asked):
    assert read(PLAIN + asked).text.startswith("Among patients who are female, give the percentage who have")


def test_a_date_alone_is_that_of_the_one_record(read):
    assert "no first diagnosis of asthma in 2011 or earlier" in read("Inclusion: asthma\nExclusion: before 2012").text


def test_a_wrapped_item_does_not_end_the_exclusions(read):
    text = "Inclusion:\n- COPD\nExclusion:\n- stroke or heart{}failure\n- lung cancer\nHow many?"
    assert read(text.format("\n  ")).definition == read(text.format(" ")).definition


@pytest.mark.parametrize(
    ("listed", "inline"),
    [
        (
            "Any of:\n- admitted for pneumonia\n- admitted for influenza\nExclusion:\n- prior COPD\nHow many?",
            "Inclusion:\n- admitted for pneumonia or influenza\nExclusion:\n- prior COPD\nHow many?",
        ),
        (
            "Any of the following:\n- Exposure: warfarin\n- Exposure: apixaban\nHow many?",
            "Inclusion:\n- warfarin or apixaban\nHow many?",
        ),
        (
            "Denominator:\n- diabetes\nNumerator:\nAny of:\n- atorvastatin\n- simvastatin\nWhat percentage?",
            "Among patients with diabetes, what percentage have atorvastatin or simvastatin?",
        ),
        (
            "What percentage of women have:\n- osteoporosis\n- alendronate",
            "Among women, what percentage have osteoporosis and alendronate?",
        ),
    ],
)
def test_a_list_means_what_its_sentence_does(read, listed, inline):
    assert meaning(read(listed)) == meaning(read(inline))


def test_a_condition_is_the_outcome_only_where_no_other_is_named(read):
    found = read("Population: adults\nCondition: atrial fibrillation\nWhat is the 1-year stroke risk?")
    assert "risk of diagnosis of cerebrovascular accident" in found.text.replace("of a ", "of ")


@pytest.mark.parametrize("item", ["item 1", "#1", "the above"])
def test_an_item_can_point_to_the_first(read, item):
    text = "1. menopause\n2. estradiol started after {}\nHow many?"
    assert meaning(read(text.format(item))) == meaning(read(text.format("their menopause")))


def test_a_title_with_a_number_does_not_take_the_list_with_it(read):
    text = "From the protocol, section 4:\n4.1 Inclusion: asthma; albuterol\n4.2 Exclusion: COPD\nHow many patients?"
    assert meaning(read(text)) == meaning(read(f"{PLAIN}How many patients?"))


def test_a_drug_that_dates_the_age_dates_the_history_too(read):
    text = "Inclusion:\n- Age 18 or older at first dupilumab\nExclusion:\n- Prior methotrexate\nHow many?"
    assert "no prescription of methotrexate before entry" in read(text).text
