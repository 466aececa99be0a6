import pytest


@pytest.fixture
def run(workbench):
    return workbench.ask("How many patients have pneumonia?", samples=1)


def test_a_cohort_is_saved_over_only_as_its_author_saw_it(visit, workbench, run):
    cohorts = workbench.cohorts
    old = cohorts.save(run.id, "lungs")
    page = visit("definitions").fill("Cohort's name", "lungs")
    page.fill("Or paste its JSON", cohorts.export("lungs", "atlas").text).click("Import the cohort")
    assert "0 gained, 0 lost" in page.text
    newer = cohorts.save(workbench.ask("How many women have pneumonia?").id, "lungs", replace=old.version)
    assert "has changed since you looked" in page.click("Save over it").text
    assert cohorts.saved() == [newer]
    assert "A question can now name it" in page.click("Save over it").text
    kept = cohorts.saved()
    page.click("Yes, delete it")
    assert cohorts.saved() == []
    page.click("Undo")
    assert cohorts.saved() == kept != [newer]


def test_json_in_the_question_box_becomes_a_draft_that_runs(visit, workbench, run):
    page = visit("ask").fill("Your question", '{"PrimaryCriteria": ').click("Interpret")
    assert "not valid JSON" in page.text
    page.fill("Your question", workbench.cohorts.export(run.id, "atlas").text).click("Interpret").click("Run")
    assert [job.draft.question[:12] for job in workbench.jobs()] == ["ATLAS cohort"] or len(workbench.runs()) == 2


def test_the_library_exports_an_approved_cohort(visit, workbench, run):
    workbench.approve(run.id, "1.1", "Reviewer A")
    page = visit("library")
    page.app.session_state[f"view-Cohort-{run.id}"] = True
    page.app.session_state[f"cohort-form-{run.id}"] = "sql"
    assert "The file defines the cohort" in page.run().text
