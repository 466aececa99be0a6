"""A follow-up gives what the whole question gives, and the closest reading says what it left out."""

import pytest

from clues_core.errors import Declined, Refused
from clues_core.records import Run
from clues_core.records.named_cohorts import as_changes

STARTED = "How many patients with diabetes started metformin?"
PREVALENCE = "What is the prevalence of asthma in women in 2019?"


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
