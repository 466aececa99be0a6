import pytest

from clues_core import Settings, Workbench
from clues_core.omop.demo import write_demo

ALL = "SELECT COUNT(*) AS patients FROM person"
YOUNG = f"{ALL} WHERE year_of_birth > 1980"


@pytest.fixture
def runs(workbench, document):
    return [workbench.assess(document([ALL, ALL, YOUNG], question=q)).id for q in ("First?", "Second?")]


def test_from_the_queue_through_two_decisions(visit, workbench, runs):
    page = visit("queue")
    assert "2 of 3 queries agree" in page.text
    assert "under your name" in page.click("Claim").text
    assert "Claimed by Reviewer A" in page.fill("Your name", "Reviewer A").click("Claim").text
    page.go("review", run=runs[0], view="Approval").fill("Note", "Which years?").click("Return to asker")
    assert "Returned to the asker by Reviewer A (self-declared)" in page.text
    assert "Second?" in page.click("Next in the queue").text
    page.go("review", run=runs[1], view="Approval").fill("Note", "None fits").click("Reject all")
    assert workbench.review(runs[1]).status == "rejected"
    assert "Nothing waits" in page.go("queue").text


def test_a_reviewer_of_a_replaced_run_is_refused_with_a_link(visit, workbench, runs):
    page = visit("review", run=runs[0], view="Approval").fill("Your name", "Reviewer B").fill("Note", "Fine")
    newer = workbench.run(workbench.decisions.edit(runs[0], "1.1", YOUNG, "Reviewer A").id).id
    assert f"replaced by the newer run {newer}" in page.click("Approve this query").text
    assert any(newer in link.proto.query_string for link in page.app.get("page_link"))
    assert not workbench.approvals()


def test_an_approval_is_offered_verified_and_withdrawn(visit, workbench):
    question = "How many patients have asthma?"
    run = workbench.approve(workbench.ask(question).id, "1.1", "Reviewer A", "Fine").id
    page = visit("ask").fill("Your question", question.lower()).click("Interpret")
    assert "Approved by Reviewer A" in page.text and "other data" not in page.text
    assert "Verified." in page.go("library").click("Rerun and verify").text
    assert "nothing has changed" in page.go("review", run=run, view="History").text
    page.go("review", run=run, view="Approval").fill("Your name", "Reviewer B")
    page.fill("Why it no longer holds", "Wrong cohort").click("Withdraw the approval")
    assert "No approvals yet" in page.go("library").text


def test_an_approval_on_other_data_says_so(visit, workbench, tmp_path):
    write_demo(other := tmp_path / "other.duckdb", persons=200)
    with Workbench(database=other) as elsewhere:
        elsewhere.approve(elsewhere.ask("How many patients are there?").id, "1.1", "Reviewer A")
    assert "from other data than is connected now" in visit("library").text


def test_an_approved_minority_is_the_first_figure_on_the_page(visit, workbench, runs):
    review = workbench.approve(runs[0], "1.3", "Reviewer A", "Only the young")
    text = visit("review", run=review.id).text
    assert text.index(f"{review.sample('1.3').result.rows[0][0]:,} patients") < text.index("3,000 patients")


def test_the_approved_side_of_a_tie_is_shown(visit, workbench, document):
    review = workbench.approve(workbench.assess(document([ALL, YOUNG])).id, "1.1", "Reviewer A", "Everybody")
    assert "3,000 patients" in visit("review", run=review.id).text


def test_a_deleted_set_can_be_brought_back(visit, workbench):
    term = workbench.propose("How many patients have asthma?").interpretations[0].terms[0]
    saved = [workbench.definitions.save(workbench.evidence.as_set(term), name) for name in ("first", "second")]
    page = visit("definitions").click("Delete this set")
    assert workbench.definitions.concept_sets() == saved[1:]
    page.click("Undo")
    assert workbench.definitions.concept_sets() == saved


def test_a_refused_note_is_shown_once_its_form_is_gone(visit, workbench, runs):
    page = visit("review", run=runs[0], view="Approval").fill("Your name", "Reviewer B").fill("Note", "A long thought")
    workbench.decisions.reject(runs[0], "Reviewer A", "No")
    assert "A long thought" in page.click("Approve this query").text


def test_a_filter_does_not_pass_for_an_empty_queue(visit, runs):
    page = visit("queue", search="First").go("review", run=runs[0])
    assert "Second?" in page.click("Next, outside the filter").text


def test_two_tabs_that_change_one_setting(visit, workbench):
    first, second = visit("settings"), visit("settings")
    first.fill("Judge's model", "one").click("Save")
    assert "to “one” since" in second.fill("Judge's model", "two").click("Save").text
    assert "Saved." in second.click("Save").text
    first.click("Save")
    assert Settings().judge_model == "two"


def test_unsaved_ticks_outlast_a_change_of_page(visit, workbench):
    run = workbench.ask("How many patients have atopic dermatitis?", samples=1).id
    page = visit("review", run=run, view="Concepts")
    untick = {"edited_rows": {1: {"Counted": False}}, "added_rows": [], "deleted_rows": []}
    page.app.session_state[f"concepts-{run}-0-1"] = untick
    page.run().go("runs").go("review", run=run, view="Concepts")
    assert not next(button for button in page.app.button if button.label == "Rerun with these concepts").disabled


def test_a_finished_batch_shows_its_answers(visit, workbench):
    questions = b"How many patients are there?\nHow many patients have asthma, by sex?\nWhy is the sky blue?"
    page = visit("batch", batch=workbench.batches.run(workbench.batches.read(questions)).id)
    assert all(words in page.text for words in ("3,000 patients", "2 rows", "its queries agree", "sky blue"))
    assert page.app.get("download_button")


def test_a_follow_up_is_listed_with_its_question(visit, workbench):
    run = workbench.ask("only women", after=workbench.ask("How many patients have migraine?").id)
    for name in ("queue", "runs"):
        assert "Follows: How many patients have migraine?only women" in visit(name).text
    workbench.approve(run.id, "1.1", "Reviewer A", "Fine")
    assert "How many patients have migraine?" in visit("library").text


def test_sql_that_is_being_edited_cannot_be_approved_and_its_changes_are_shown(visit, workbench, runs):
    page = visit("review", run=runs[0], view="Approval").fill("Your name", "Reviewer A")
    next(toggle for toggle in page.app.toggle if toggle.label == "Edit the SQL by hand").set_value(True)
    assert [button.disabled for button in page.run().app.button if button.label == "Approve this query"] == [True]
    edited = workbench.run(workbench.decisions.edit(runs[0], "1.1", YOUNG, "Reviewer A", "The young only").id)
    text = visit("review", run=edited.id, view="Approval").text
    assert "Added the condition person.year_of_birth > 1980" in text and "Reviewer A wrote: “The young only”" in text
    assert "has only one query" not in text


def test_the_decision_names_who_made_it_and_not_who_looks(visit, workbench, runs):
    workbench.decisions.reject(runs[0], "Reviewer A", "None fits")
    text = visit("review", run=runs[0], view="Approval").fill("Your name", "Reviewer B").run().text
    assert "Rejected by Reviewer A" in text.split("The decision is on record.")[1]
    assert "Recorded as Reviewer B" not in text
