from clues_core.cohort.form import form_of


def number(page, label):
    return next(box for box in page.app.number_input if box.label == label)


def in_form(visit, draft):
    return visit("ask", draft=draft.id, form=f"{draft.id}.1")


def test_a_cohort_is_built_without_a_wording_and_runs_like_its_question(visit, workbench):
    page = visit("ask").click("Build it in a form")
    page.fill("Patients enter on", "metformin").run().click("New users")
    page.fill("Require or exclude", "stroke").run().click("Run")
    assert "not yet used" in page.text
    page.click("Exclude")
    draft = workbench.draft(page.app.session_state["last-draft"])
    (reading,) = draft.interpretations
    asked = workbench.ask("How many new users of metformin have no prior stroke?").run.interpretations[0]
    assert reading.definition.cohort == asked.definition.cohort
    assert draft.question == reading.text
    assert f"{asked.samples[0].result.rows[0][0]:,}" in page.text.split("All patients")[1]
    run = workbench.run(draft.id)
    assert any(lever.moves for lever in workbench.evidence.impact(run.id, 0).levers)


def test_the_text_and_the_form_edit_one_draft(visit, workbench):
    draft = workbench.propose("How many patients aged 18 to 65 have asthma?")
    page = visit("ask", draft=draft.id).click("Edit in the form").click("Keep only this one")
    number(page, "From age").set_value(70)
    assert "runs backwards, from 70 to 65" in page.run().text
    assert number(page, "From age").value == 70
    assert "was refused" in page.click("Run").text
    number(page, "To age").set_value(80)
    assert "aged 70 to 80" in page.run().click("Edit as text").text
    saved = workbench.draft(draft.id)
    assert (saved.question, len(saved.interpretations)) == (draft.question, 1)
    workbench.edit_interpretation(draft.id, 0, saved.interpretations[0].text.replace("80", "85"))
    assert number(in_form(visit, draft), "To age").value == 85


def test_a_change_from_an_old_page_is_refused_and_a_removal_can_be_undone(visit, workbench):
    draft = workbench.propose("How many patients aged 18 to 65 have asthma?")
    old, page = in_form(visit, draft), in_form(visit, draft).click("Remove", 1)
    number(old, "To age").set_value(66)
    assert "has changed since you opened it" in old.run().text
    assert "You typed: 66" in old.text
    page.click("Undo")
    assert workbench.draft(draft.id) == draft


def test_a_declined_question_opens_as_its_closest_reading(visit):
    page = visit("ask").fill("Your question", "How many patients have asthma at night?").click("Interpret")
    page.click("Build it in a form")
    assert "left out of this answer: “night”" in page.text
    assert "who have a diagnosis of asthma" in page.text.split("All patients")[1]


def test_a_run_opens_in_the_form_as_a_follow_up(visit, workbench):
    review = workbench.ask("How many patients have asthma?")
    page = visit("review", run=review.id).click("Change it in the form")
    draft = workbench.draft(page.app.session_state["last-draft"])
    assert (draft.follows, draft.interpretations[0].definition) == (review.id, review.run.interpretations[0].definition)
    assert form_of(draft.interpretations[0].definition)[0].items[0].words in page.text


def test_a_saved_set_is_offered_in_place_of_the_concept_of_its_name(workbench):
    copd = workbench.form.offers("COPD")[0].concept_set
    saved = workbench.definitions.save(copd, "Asthma")
    named = [offer for offer in workbench.form.offers("asthma") if offer.name == "Asthma"]
    assert [offer.concept_set for offer in named] == [saved]
    assert named[0].remark.startswith("saved set, ")


def test_a_named_cohort_is_offered_and_comes_with_its_concepts(workbench):
    review = workbench.ask("How many women have severe asthma?", closest=True)
    workbench.cohorts.save(review.id, "Starters")
    draft = workbench.form.fill(
        workbench.form.start().id, 0, "cohort-rule", ("require", workbench.form.offers("start")[0])
    )
    answers = (run.run.interpretations[0].samples[0].result.rows for run in (review, workbench.run(draft.id)))
    assert len(set(answers)) == 1
    assert any("left out: “severe”" in notice.message for notice in draft.interpretations[0].notices)
    emptied = workbench.form.fill(draft.id, 0, "cohort-rules-0-remove", None).interpretations[0].definition
    assert not (emptied.cohorts or emptied.concept_sets)


def test_the_search_for_a_marked_word_starts_from_its_whole_term(visit):
    page = visit("ask").fill("Your question", "How many women have severe asthma?").click("Interpret")
    assert [box.value for box in page.app.text_input if box.label == "Search the vocabulary"] == ["severe asthma"]
    assert "are female and have a diagnosis of asthma" in page.click("Use").text
