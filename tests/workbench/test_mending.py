from clues_core.omop.database import Database
from clues_core.records import Definition
from clues_core.workbench.mending import mended_readings

HISTORY = "observed for at least 365 days"


def mended(workbench, review):
    return workbench.run(workbench.mend(review.id, 0).id)


def test_every_interpretation_is_kept_and_mended(workbench):
    review = workbench.ask("How many elderly patients started metformin?")
    assert [flaw.interpretation for flaw in review.run.flaws] == [0]
    child = mended(workbench, review)
    texts = [reading.text for reading in child.run.interpretations]
    assert [("65" in text.replace("365", ""), "75" in text) for text in texts] == [(True, False), (False, True)]
    assert all(HISTORY in text for text in texts)
    assert (child.run.assessment.placement.regime, child.status, child.run.flaws) == ("II", "needs-clarification", ())
    assert "ambiguity-not-measured" not in [notice.code for notice in child.run.notices]


def test_an_interpretation_without_the_flaw_stays_as_it_is(workbench):
    texts = ["How many patients started metformin?", "How many patients have asthma?"]
    review = workbench.ask("How many?", texts)
    first, second = mended(workbench, review).run.interpretations
    assert first.definition == Definition(**review.to_json()["design_checks"][0]["definition"])
    assert second.definition == review.run.interpretations[1].definition


def test_a_rival_that_is_the_mend_is_run_once(workbench):
    review = workbench.ask("How many patients were newly diagnosed with hypertension?")
    (kept,) = mended(workbench, review).run.interpretations
    assert kept.definition == review.run.interpretations[1].definition


def test_what_cannot_be_kept_is_named(workbench):
    workbench.settings = workbench.settings.model_copy(update={"interpretations": 1})
    review = workbench.ask("How many elderly patients started metformin?")
    (option,) = review.run.untried
    assert any(option.question in notice.message for notice in mended(workbench, review).run.notices)
    free = review.run.interpretations[0].replace(text="Those who look old", definition=None)
    run = review.run.replace(interpretations=(*review.run.interpretations, free), untried=())
    (kept,) = mended_readings(run, "history", Database(workbench.settings))
    assert kept.notices[-1].message.endswith("left out of this one: Those who look old")


def test_the_notes_on_how_the_question_was_read_stay(workbench):
    review = workbench.ask("Our clinic opened a new wing last spring. How many patients started metfornin?")
    notes = [notice for notice in review.run.notices if notice.code in ("wording", "spelling")]
    assert {notice.code for notice in notes} == {"wording", "spelling"}
    assert any(notice.message.startswith("Taken as background") for notice in notes)
    notices = mended(workbench, review).run.notices
    assert [notices.count(note) for note in notes] == [1] * len(notes)


def test_a_warning_that_interpretations_share_is_given_once(workbench):
    review = workbench.ask("How many patients with atrial fibrillation started apixaban?")
    (flaw,) = (notice.message for notice in review.run.notices if notice.code == "design")
    assert flaw.startswith("Too little history, in interpretations 1 and 2.")
    review = workbench.ask("How many patients over 18 have migraine?")
    (routes,) = (notice.message for notice in review.run.notices if notice.code == "routes-disagree")
    assert routes.startswith("For interpretations 1 and 3,")
