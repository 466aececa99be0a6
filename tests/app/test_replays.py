LABEL = "Replay of HuggingFaceTB/SmolLM3-3B"


def test_one_click_runs_a_recording_and_every_page_calls_it_a_replay(small_demo, visit, workbench):
    session = visit("ask").click("Replay", 1)
    session.go("review", run=session.app.session_state["last-run"]).wait_for("Regime IV")
    assert LABEL in session.text
    assert "No model was called" in session.go("review", run=workbench.runs()[0].id, view="Model").text
    assert LABEL in session.go("runs").text
