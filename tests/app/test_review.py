import json
import shutil

import duckdb
import pytest

VIEWS = ("Concepts", "Table 1", "Cohort", "What moves it", "Method", "Compare SQL", "Approval", "History")
ALL = "SELECT COUNT(*) AS patients FROM person"
YOUNG = f"{ALL} WHERE year_of_birth > 1980"
ODD = "SELECT 12345678901234567890123 AS a, 'x' AS a FROM (VALUES (1), (2)) AS t(n)"


@pytest.fixture
def review(workbench, document):
    return workbench.assess(document([ALL, ALL], [YOUNG, YOUNG]))


@pytest.mark.parametrize(
    ("page", "words"), [("review", "No run is open"), ("runs", "No runs yet"), ("library", "No approvals yet")]
)
def test_an_empty_page_says_what_to_do(visit, page, words):
    assert words in visit(page).text


def test_unmeasured_stability_is_said_once(visit, workbench):
    for question in ("How many patients have asthma?", "How many patients over 18 have asthma?"):
        review = workbench.ask(question, samples=1)
        assert visit("review", run=review.id).text.count("stability was not measured") == 1, question


def test_an_unknown_run_is_a_message(visit):
    assert "nothing" in visit("review", run="nothing").text


@pytest.mark.parametrize("queries", [[[ALL]], [["DROP TABLE person", "Sorry"]], [[ODD, ODD], [YOUNG, "Sorry"]]])
def test_every_tab_draws_an_awkward_run(visit, workbench, document, queries):
    review = workbench.assess(document(*queries))
    page = visit("review", run=review.id)
    for view in VIEWS:
        assert review.verdict.headline in page.go("review", run=review.id, view=view).text


def browse(page, run):
    """Opens each view, and the last option of each of its lists."""
    for view in VIEWS:
        for key in [box.key for box in page.go("review", run=run, view=view).app.selectbox if box.key]:
            box = page.app.selectbox(key=key)
            box.select_index(len(box.options) - 1)
            page.run()


def test_tabs_and_selections_repeat_no_query(visit, workbench, queries):
    run = workbench.ask("How many patients over 18 have atopic dermatitis?").id
    page = visit("review", run=run, view="What moves it")
    browse(page, run)
    assert queries
    queries.clear()
    browse(page, run)
    assert not queries


@pytest.mark.parametrize(
    ("view", "action", "shown"),
    [("What moves it", "Try every choice", "Age on which date?"), ("Who is counted", "Count each step", "Records are")],
)
def test_on_a_large_database_further_counts_wait_for_a_click(visit, workbench, monkeypatch, view, action, shown):
    monkeypatch.setattr("clues_core.ui.panels.review.requests._FEW_ROWS", 10)
    page = visit("review", run=workbench.ask("How many patients over 18 have atopic dermatitis?").id, view=view)
    before = page.text.count(shown)
    assert page.click(action).text.count(shown) > before


def test_tabs_and_selections_call_no_model(ask, endpoint, visit):
    page = visit("review", run=(run := ask().id))
    calls = len(endpoint.requests)
    browse(page, run)
    assert "No result was sent" in page.text and len(endpoint.requests) == calls


def test_a_card_names_the_dissent_and_a_tie_gets_no_headline_figure(visit, workbench, document):
    review = workbench.assess(document([ALL, ALL, YOUNG], [ALL, YOUNG]))
    young, text = f"{review.sample('1.3').result.rows[0][0]:,}", visit("review", run=review.id).text
    assert f"Query 1.3 gives {young}." in text and text.count("3,000 patients") == 1
    assert f"No majority\nQuery 2.1 gives 3,000. Query 2.2 gives {young}." in text


def test_a_score_with_nothing_to_compare_is_not_called_low(visit, workbench, document):
    text = visit("review", run=workbench.assess(document([ALL])).id, view="Method").text
    assert "Only one was tried" in text and "Not measured" in text and "Low " not in text


def test_concepts_are_not_counted_on_other_data_than_the_runs(visit, workbench, monkeypatch, demo_database, tmp_path):
    run = workbench.ask("How many patients have asthma?").id
    with duckdb.connect(other := shutil.copy(demo_database, tmp_path / "other.duckdb")) as connection:
        connection.execute("DELETE FROM condition_occurrence WHERE person_id > 100")
    monkeypatch.setenv("CLUES_DATABASE", str(other))
    page = visit("review", run=run, view="Concepts")
    assert "other data than is connected" in page.text and not page.app.dataframe


def test_choosing_an_interpretation_makes_a_child_run(visit, workbench, review):
    page = visit("review", run=review.id).click("This is what I meant", 1).wait_for("Regime I ·")
    assert "Approve this query" in [button.label for button in page.app.button]
    (child,) = workbench.review(review.id).children
    assert workbench.review(child).run.interpretations[0].text == "Reading b"


def test_an_approval_needs_a_name_and_is_listed(visit, workbench, review):
    page = visit("review", run=review.id, view="Approval").click("Approve this query")
    assert not workbench.approvals()
    page.fill("Your name", "Reviewer A").fill("Note", "Checked *all*").click("Approve this query")
    assert "Tick “This interpretation is the one that was meant”" in page.text
    page.app.checkbox[0].check()
    page.click("Approve this query")
    assert "Approved by Reviewer A" in page.text
    assert "Checked *all*" in page.go("library").text


def test_the_second_of_two_reviewers_is_told(visit, workbench, review):
    page = visit("review", run=review.id, view="Approval")
    workbench.approve(review.id, "2.1", "Reviewer B", "First")
    page.fill("Your name", "Reviewer A").fill("Note", "Second").click("Approve this query")
    assert any("clues-problem" in element.proto.body for element in page.app.get("html"))
    assert [approval.reviewer for approval in workbench.approvals()] == ["Reviewer B"]


def test_a_job_can_be_cancelled(visit, workbench, document):
    slow = "SELECT SUM(a.person_id * b.person_id % (c.person_id + 1)) FROM person a, person b, person c"
    page = visit("assess")
    page.app.file_uploader[0].set_value(("slow.json", json.dumps(document([slow])).encode(), "application/json"))
    page.run().click("Run and review", 1).click("Cancel").wait_for("Cancelled.")
    assert not workbench.runs()


def test_pasted_sql_is_reviewed(visit):
    visit("assess").click("Fill in an example").click("Run and review").wait_for("2 of 3 queries agree")


def test_a_gap_in_the_form_is_named_in_its_own_words(visit):
    page = visit("assess")
    assert "Type the question" in page.click("Run and review").text
    assert "Interpretation 1 has no SQL" in page.fill("The question", "How many?").click("Run and review").text


def test_a_broken_upload_is_a_message(visit):
    page = visit("assess")
    page.app.file_uploader[0].set_value(("broken.json", b"{", "application/json"))
    assert "JSON" in page.run().click("Run and review", 1).text


def test_a_missing_database_is_a_message(visit, monkeypatch, tmp_path):
    monkeypatch.setenv("CLUES_DATABASE", str(tmp_path / "absent.duckdb"))
    assert "absent.duckdb" in visit("ask").text


def test_a_flaw_and_an_open_decision_each_run_in_one_click(visit, workbench):
    workbench.settings = workbench.settings.model_copy(update={"interpretations": 1})
    review = workbench.ask("How many patients were newly diagnosed with hypertension?")
    for label in ("Run it mended", "Run it that way"):
        page = visit("review", run=review.id)
        assert page.text.count("Too little history.") == 1 and "Who is newly diagnosed?" in page.text
        page.click(label).wait_for("observed for at least 365 days")
    children = [workbench.review(child) for child in workbench.review(review.id).children]
    assert {child.answers[0].table.rows[0] for child in children} == {review.run.flaws[0].shift.after.cells}
