import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_demo_needs_no_key_and_leaves_nothing_behind(page, idle_server, workbench):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    idle_server.start()
    page.goto(f"{idle_server.url}/method")
    expect(page.locator(".clues-lead")).to_contain_text("Regime I · Confident")
    page.get_by_text("II · Ambiguity", exact=True).click()
    expect(page.locator(".clues-reading")).to_have_count(3)
    for heading in ("Does the SQL give one answer?", "How alike is everything?", "What is left", "Two scores"):
        page.locator(".st-key-next button").click()
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        expect(page.locator(".js-plotly-plot")).to_have_count(1)  # the last step's figure stays until the script ends
        expect(page.locator(".js-plotly-plot")).to_be_in_viewport(ratio=1)
    page.locator(".st-key-next button").click()
    expect(page.locator(".clues-figure b")).to_have_text(["552", "735", "848"])

    page.get_by_text("IV · Compound", exact=True).click()
    expect(page.locator(".clues-verdict")).to_contain_text("Regime IV")
    page.reload()
    expect(page.locator(".clues-verdict")).to_contain_text("Regime IV")
    page.get_by_role("button", name="Next example").click()
    page.get_by_role("button", name="To the playground").click()
    verdict = page.get_by_role("tabpanel", name="Playground").locator(".clues-verdict")
    expect(verdict).to_contain_text("Regime II ·")
    expect(page.get_by_text("Answer D")).to_have_count(0)
    page.get_by_role("slider", name="Last query agrees").press("Home")
    expect(verdict).to_contain_text("Regime IV")
    expect(page.get_by_text("Answer D")).to_be_visible()
    expect(page.locator(".heatmaplayer image")).to_have_count(2)

    page.get_by_role("tab", name="What the scores cannot see").click()
    expect(page.get_by_text("No check catches it")).to_be_visible()
    page.get_by_role("tab", name="Guided tour").click()
    expect(page.locator(".clues-lead")).to_contain_text("had a stroke")
    assert not workbench.runs()
    assert all(url.startswith((idle_server.url, "data:", "blob:")) for url in fetched)
