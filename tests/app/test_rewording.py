from tests.authors.model.test_confident import BEYOND, OPEN, STATED


def test_a_rewording_is_shown_with_its_changes_and_then_accepted(endpoint, visit, workbench):
    endpoint.definition = STATED.replace("18", "21")
    page = visit("ask", draft=workbench.propose(BEYOND).id).click("Reword it for the planner")
    assert "Numbers only in the new wording: 21." in page.text
    assert "scripted reworded this" in page.click("Accept this wording").text
    assert any("Read by the deterministic planner" in caption.value for caption in page.app.caption)


def test_our_rivals_are_marked_and_a_question_that_is_read_gets_no_offer(endpoint, visit, workbench):
    page = visit("ask", draft=workbench.propose(OPEN).id)
    assert page.text.count("Added by the workbench") == 2
    assert "Reword it for the planner" not in [button.label for button in page.app.button]
