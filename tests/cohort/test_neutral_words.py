"""Words that say nothing about the cohort change no reading, and a further qualifier changes only itself."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from clues_core.errors import Declined
from clues_core.records.definition import Age, Events, Range, Trait, all_of, conjuncts, find, rewrite
from tests.cohort.words import readings

# {who} is a noun for the patients, {which} narrows it, and {did} is said of it.
QUESTIONS = [
    "how many {who} {did}",
    "how many {who} {which} {did}",
    "how many {who} {which} {did} by year",
    "the number of {who} {which}",
    "the number of {who} {which} by race",
    "in how many {who} {which} was an appendectomy performed",
    "among {who} {which}, how many {did}",
    "the percentage of {who} {which} who {did}",
    "among {who} {which}, what percentage {did}",
    "the number of hospitalizations in {who} {which}",
    "the rate of stroke in {who} {which}",
    "the annual rate of stroke among {who} {which}",
    "the rate of stroke in {who} {which} per 1,000 person-years",
    "the incidence of stroke among {who} {which} by age",
    "the prevalence of dysphagia in {who} {which} in 2015",
    "the 1-year risk of dysphagia in {who} {which}",
    "the mean age of {who} {which}",
    "the mean hba1c of {who} {which}",
    "the mean duration of heparin among {who} {which}",
    "the mean adherence to heparin among {who} {which}",
    "the median time from their first stroke to dysphagia in {who} {which}",
    "the most common conditions among {who} {which}",
    "the 5-year survival of {who} {which}",
    "how does the prevalence of dysphagia in {who} {which} vary by race",
    "how long do {who} usually stay on heparin",
    "at what age are {who} typically diagnosed with dysphagia",
]
WHICH = [
    "",
    "with asthma",
    "without hypertension",
    "with asthma or kidney disease",
    "on aspirin",
    "with a prescription of aspirin",
    "with an hba1c above 7",
    "whose hba1c was above 7",
    "whose first stroke was in 2010",
    "with asthma at the time of their stroke",
    "treated with aspirin in the first year after their stroke",
    "born before 1960",
]
AGED = ["over 65", "over 5 years", "aged 40 to 60", "over 50 in 2010", "under 40 with asthma"]
DID = [
    "have hypertension",
    "had asthma at the time of their stroke",
    "were on heparin at the time of their stroke",
    "never took heparin before their stroke",
    "are taking heparin",
    "are adherent to heparin",
    "had 2 hospitalizations within 90 days",
    "died within 30 days after a stroke",
    "developed dysphagia",
    "had an appendectomy in 2015",
]
OPENINGS = ["please ", "could you tell me ", "I would like to know ", "hi, ", "show me ", "calculate ", "find out "]
CLOSINGS = [
    ", please",
    "? Thanks",
    " in the database",
    " in our data",
    " in the population",
    " in the patient population",
]
NOUNS = ["people", "persons", "individuals", "subjects", "participants", "members", "pts", "folks", "unique patients"]


def questions(which):
    """Each is a text that still lacks its noun."""
    parts = st.tuples(st.sampled_from(QUESTIONS), st.sampled_from(which), st.sampled_from(DID))
    return parts.map(lambda p: p[0].format(who="{}", which=p[1], did=p[2]))


def outcome(text):
    try:
        return readings(text + "?")
    except Declined:
        return None


examples = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def test_every_kind_of_question_is_read():
    texts = [q.format(who="patients", which="with asthma", did=DID[0]) for q in QUESTIONS]
    texts += [f"how many patients {which} {DID[0]}" for which in WHICH + AGED]
    texts += [f"how many patients {did}" for did in DID]
    assert [text for text in texts if outcome(text) is None] == []


@examples
@given(questions(WHICH + AGED), st.sampled_from(OPENINGS))
def test_courtesy_and_asking_verbs(question, opening):
    plain = question.format("patients")
    assert outcome(opening + plain) == outcome(plain)


@examples
@given(questions(WHICH + AGED), st.sampled_from(CLOSINGS))
def test_closing_words(question, closing):
    plain = question.format("patients")
    assert outcome(plain + closing) == outcome(plain)


@examples
@given(questions(WHICH + AGED), st.sampled_from(NOUNS))
def test_other_words_for_patients(question, noun):
    assert outcome(question.format(noun)) == outcome(question.format("patients"))


@examples
@given(questions(WHICH + AGED[:1] + AGED[2:]))
def test_in_the_database_after_the_noun(question):
    # "In the database over 5 years" could be how long they were in it, so it is left out.
    assert outcome(question.format("patients in the database")) == outcome(question.format("patients"))


@examples
@given(questions(WHICH + AGED), st.sampled_from(["women", "female patients", "females"]))
def test_a_sex_adds_only_itself(question, noun):
    assert_adds(question, noun, lambda item: item == Trait("sex", "female"))


@examples
@given(questions(WHICH), st.sampled_from(["adults", "adult patients"]))
def test_adults_adds_only_an_age(question, noun):
    assert_adds(question, noun, lambda item: isinstance(item, Age) and item.ranges == (Range(18),))


def assert_adds(question, noun, is_qualifier):
    def without(plan):
        if not any(map(is_qualifier, conjuncts(plan.cohort))):  # an age can be that at each record counted
            assert any(is_qualifier(Age(events.ages, "end")) for events in find(plan, Events))
            return rewrite(plan, lambda part: replace(part, ages=()) if isinstance(part, Events) else part)
        return replace(plan, cohort=all_of(*(item for item in conjuncts(plan.cohort) if not is_qualifier(item))))

    plain, narrowed = outcome(question.format("patients")), outcome(question.format(noun))
    assert (plain is None) == (narrowed is None)
    for choice, plan in (plain or {}).items():
        assert (narrowed[choice] and without(narrowed[choice])) == plan
