import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def test_one_click_runs_the_mended_definition(page, workbench, idle_server):
    review = workbench.ask("How many patients were newly diagnosed with hypertension?")
    (flaw,) = review.run.flaws
    idle_server.start()
    page.goto(f"{idle_server.url}/review?run={review.id}")
    expect(page.locator(".clues-verdict")).to_contain_text("too little history")
    mended = f"{flaw.shift.after.cells[0]:,}"
    expect(page.locator(".clues-warning")).to_contain_text(f"to {mended} patients")
    page.get_by_role("button", name="Run it mended").click()
    expect(page.locator("[class*=st-key-answer-] .clues-figure b")).to_have_text([mended])
    expect(page.get_by_role("button", name="Run it mended")).to_have_count(0)
