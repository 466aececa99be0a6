from clues_core.vagueness.examples import recorded
from tests.vagueness.servers import PAIR, Llama


def test_the_examples_need_no_model(visit, monkeypatch):
    monkeypatch.setattr("clues_core.llm.local.extra.missing", lambda: ["xllamacpp"])
    page = visit("vagueness")
    assert f"{recorded().scores[0].ratio:.2f} in the spans" in page.text
    assert all(words in page.text for words in ("model-labelled", "20 likeliest", "No model can score here yet"))
    assert all(button.disabled for button in page.app.button if button.label.startswith("Score"))
    page.app.selectbox(key="pair-examples").set_value(8)
    assert "No clear signal" in page.run().text and "Harmless paraphrase" in page.text
    assert "masked" not in page.text.lower()
    page.app.number_input(key="least-examples").set_value(2)
    assert f"{sum(score.ratio >= 2 for score in recorded().scores)} of 16 pairs are kept" in page.run().text


def test_a_pair_is_scored_once_and_then_explored(endpoint, visit):
    server, page = Llama(endpoint), visit("vagueness", task="Score a pair")
    assert "The clear question is empty" in page.click("Score the pair").text
    page.fill("Clear question", PAIR["clear"]).fill("Vague question", "<b>Old</b> ones")
    page.fill("The SQL that both mean", PAIR["sql"])
    page.fill("The parts of the SQL that the wording affects, one a line", "65\nDESC")
    page.click("Score the pair").wait_for("2.50 in the spans")
    assert "<b>Old</b> ones" in page.text and "Most open: span 1, “65”" in page.text
    server.asked.clear()
    assert "2.00 in the spans" in page.fill("Try other spans", "desc").run().text
    assert "is not in the SQL" in page.fill("Try other spans", "LIMIT").run().text
    assert not server.asked


def test_an_endpoint_that_cannot_score_says_why(endpoint, visit, workbench):
    id = workbench.vagueness.add_pair(PAIR)
    page = visit("vagueness", study=id).click("Resume").wait_for("cannot score a given text")
    assert "ratio" not in page.text
    assert "no vagueness scores" in page.go("vagueness", study="nothing").text


def test_a_chat_only_endpoint_is_refused_before_the_form_is_left(endpoint, visit, workbench):
    page = visit("vagueness", task="Score a pair").fill("Clear question", PAIR["clear"])
    assert "cannot score a given text" in page.click("Score the pair").text
    assert PAIR["clear"] in [box.value for box in page.app.text_area]
    assert workbench.vagueness.newest() == []
