import pytest

from clues_core.ui.panels.ask.question import EXAMPLES


@pytest.fixture
def draft(workbench):
    return workbench.propose(EXAMPLES[0])


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_is_read(visit, example):
    page = visit("ask").click(example)
    assert all(words in page.text for words in ("Interpretation 1", "matched", "Defaults", "synthetic"))


def test_a_declined_question_gives_its_reason_and_a_suggestion_that_works(visit):
    page = visit("ask").fill("Your question", "Which patients have asthma?").click("Interpret")
    assert "aggregates only" in page.text
    assert "Interpretation 1" not in page.text
    assert "Interpretation 1" in page.click("Use this").text


def test_the_closest_reading_waits_until_it_is_accepted(visit, workbench):
    page = visit("ask").fill("Your question", "How many patients have asthma at night?").click("Interpret")
    assert "Count patients who have a diagnosis of asthma." in page.text
    assert "Interpretation 1" not in page.text
    page.click("Leave the marked words out")
    assert "left out of this answer: “night”" in page.text
    assert "Interpretation 1" in page.text
    assert not workbench.runs()


def test_a_concept_can_take_the_place_of_a_marked_word(visit):
    page = visit("ask").fill("Your question", "How many women have wheezles?").click("Interpret")
    page.fill("Search the vocabulary", "asthma").run().click("Use")
    assert "are female and have a diagnosis of asthma" in page.text


def test_changes_are_saved_at_once(visit, workbench, draft):
    page = visit("ask", draft=draft.id).click("Remove", -1).click("Edit")
    page.fill("Wording of interpretation 1", "How many women have asthma?").click("Save wording")
    page.fill("Add an interpretation", "How many men have psoriasis?").click("Add")
    saved = workbench.draft(draft.id).interpretations
    assert len(saved) == len(draft.interpretations)
    assert "asthma" in saved[0].text.lower()
    assert "psoriasis" in saved[-1].text.lower()


def test_a_decision_changes_the_wording(visit, workbench, draft):
    page = visit("ask", draft=draft.id)
    decision = next(decision for decision in draft.interpretations[0].decisions if decision.open)
    page.app.selectbox[0].set_value(next(o.value for o in decision.options if o.value != decision.value))
    page.run()
    assert workbench.draft(draft.id).interpretations[0].text != draft.interpretations[0].text


def test_a_declined_edit_holds_the_run_back_until_it_is_discarded(visit, workbench, draft):
    page = visit("ask", draft=draft.id).click("Edit")
    page.fill("Wording of interpretation 1", "purple elephants").click("Save wording")
    assert "Mend it or discard it" in page.click("Run").text
    assert not workbench.jobs()
    page.click("Discard this change").click("Run")
    assert workbench.jobs() or workbench.runs()


def test_an_unknown_draft_leaves_the_page_usable(visit):
    assert "Interpretation 1" in visit("ask", draft="nothing").click(EXAMPLES[0]).text


def test_a_rule_takes_the_place_of_marked_words_and_an_empty_one_does_not(visit, workbench):
    page = visit("ask").fill("Your question", "Inclusion:\n- Able to juggle\n- Asthma").click("Interpret")
    assert "The marked words were not understood" in page.click("Add the rule").text
    page.fill("In their place, patients must", "have at least 2 outpatient visits").click("Add the rule")
    draft = workbench.draft(page.app.session_state["last-draft"])
    assert draft.question == "Inclusion:\n- Asthma\nInclude: have at least 2 outpatient visits"
    assert "they have at least 2 outpatient visits" in draft.interpretations[0].text
