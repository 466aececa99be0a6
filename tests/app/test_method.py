import re


def test_next_leads_through_every_regime_and_a_shared_flaw_to_the_playground(small_demo, visit, workbench):
    page, seen = visit("method"), []
    while page.app.session_state["part"] == "Guided tour":
        seen.append(re.search(r"Regime (\w+)", page.text)[1])
        page.app.button(key="next").click()
        page.run()
    assert seen == [regime for regime in ("I", "II", "III", "IV") for _ in range(6)] + ["I"]
    assert "Illustrative" in page.text
    assert not workbench.runs()


def test_stepping_runs_no_query(small_demo, visit, queries):
    page = visit("method", example="IV · Compound", step="Answers")
    assert "Regime IV" in page.text and queries
    queries.clear()
    assert "Ambiguity score: high" in page.click("Next").click("Next").click("Next").click("Back").click("Next").text
    assert not queries


def test_the_playground_follows_its_sliders(visit):
    page = visit("method", part="Playground")
    assert "Regime II ·" in page.text
    page.app.slider(key="play-dissent").set_value(0.0)
    assert "Regime IV" in page.run().text
    ambiguity = re.search(r"Ambiguity score: \w+?(\d\.\d+)", page.text)[1]
    page.app.slider(key="play-tau").set_value(20.0)
    assert re.search(r"Ambiguity score: \w+?(\d\.\d+)", page.run().text)[1] < ambiguity
    assert "Regime I ·" in page.click("All agree").text


def test_a_mistake_that_nothing_catches_is_admitted(small_demo, visit):
    text = visit("method", part="What the scores cannot see").text
    assert text.count("Regime I ·") == 3 and text.count("No check catches it") == 1
