from clues_core.authors.planner.planner import Planner
from clues_core.errors import Declined
from clues_core.review.disclosure import WITHHELD, Beside

QUESTION = "How many patients over 18 have atopic dermatitis?"


def test_a_choice_is_asked_with_its_numbers_and_can_become_the_default(workbench, visit):
    review = workbench.ask(QUESTION)
    page = visit("review", run=review.id, view="What moves it")
    at = next(n for n, radio in enumerate(page.app.radio) if radio.label == "Age on which date?")
    for option, answer in zip(page.app.radio[at].options, review.answers, strict=True):
        assert f"**{answer.table.rows[0][0]}** patients" in option
    page.click("Make it the team's default", at)
    assert workbench.definitions.defaults() == {"age_at": "first"}
    assert "Settled by the team: Age on which date?" in page.text
    assert "Age on which date? At the first record" in page.go("definitions").text
    page.click("Ask again")
    assert workbench.definitions.defaults() == {}


def test_a_term_is_saved_as_a_named_set(workbench, visit):
    page = visit("review", run=workbench.ask(QUESTION).id, view="Concepts")
    page.fill("Name of the set", "team eczema").run().click("Save the set")
    assert "Questions can now say “team eczema”" in page.text
    assert page.go("definitions").app.dataframe[0].value["Concept"][0] == "Atopic dermatitis"


def test_the_design_and_an_edited_set_stand_beside_the_answer(workbench, visit):
    parent = workbench.ask("How many patients took statins?")
    (term,) = workbench.evidence.editable(parent.id)
    (drug,) = (
        use for use in workbench.evidence.concepts(workbench.evidence.as_set(term)) if use.concept.name == "simvastatin"
    )
    child = workbench.run(
        workbench.evidence.rerun_with(parent.id, workbench.evidence.as_set(term, [drug.concept.id])).id
    )
    workbench.approve(child.id, "1.1", "Ada")
    page = visit("review", run=child.id)
    assert "their earliest prescription of statins" in page.text
    offer = visit("ask", draft=workbench.propose(parent.run.question).id)
    assert all("is counted without simvastatin" in shown.text for shown in (page, offer, visit("library")))


def test_a_masked_option_is_not_worded_as_a_count(visit, workbench, monkeypatch):
    review = workbench.ask("How many patients over 18 have asthma?")
    monkeypatch.setattr(Beside, "in_series", lambda _, table: table.replace(rows=((WITHHELD,),)))
    options = [o for radio in visit("review", run=review.id, view="What moves it").app.radio for o in radio.options]
    assert options and all(option.endswith(": the figure is masked") for option in options)


def test_an_option_that_could_not_be_tried_is_not_called_harmless(visit, workbench, monkeypatch):
    def declined(*_):
        raise Declined("This database cannot give that.")

    review = workbench.ask("How many patients have asthma?")
    monkeypatch.setattr(Planner, "variant", declined)
    text = visit("review", run=review.id, view="What moves it").text
    assert "This database cannot give that." in text
    assert "No choice moves" not in text and "No effect on this data" not in text
