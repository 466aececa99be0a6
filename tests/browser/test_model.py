import re

import pytest

from tests.scripted import ScriptedEndpoint, refuses

expect = pytest.importorskip("playwright.sync_api").expect

KEY = "sk-typed-into-the-page"
MARKDOWN = "![x](http://127.0.0.1:9/x.png) COUNT(*) * 2"
READINGS = ["How many patients have acute bronchitis?", "Count every record of acute bronchitis, repeats included."]
COUNT = (
    "```sql\nSELECT COUNT({}) AS n\nFROM condition_occurrence\n"
    "WHERE condition_concept_id IN (concept_set('condition', 'acute bronchitis'))\n```"
)


@pytest.fixture
def model():
    with ScriptedEndpoint() as scripted:
        first = {"ambiguities": ["Patients or records", MARKDOWN], "score": 0.6, "candidates": READINGS}
        clear = {"ambiguities": [], "score": 0.0, "candidates": []}
        scripted.interpret = lambda request: clear if READINGS[0] in request.last else first
        # Patients are counted wrongly, as records, and the other reading needs a repair.
        scripted.sql = lambda request: COUNT.format("*" if READINGS[0] in request.last else "record_id")
        scripted.repair = COUNT.format("condition_occurrence_id")
        yield scripted


def go(page, name):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()


def test_from_the_settings_to_a_models_run_through_an_outage(page, server, model):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{server.url}/settings")
    for name, value in {"Model name": "scripted", "Endpoint": model.url, "API key": KEY}.items():
        page.get_by_label(name, exact=True).fill(value)
    page.get_by_role("button", name="Test the connection").click()
    expect(page.get_by_text("JSON schema: yes.")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_test_id("stSidebar")).to_contain_text(f"go to {model.url}")

    go(page, "Ask")
    page.get_by_role("textbox", name="Your question").fill("How much acute bronchitis is there?")
    page.get_by_role("button", name="Interpret").click()
    page.get_by_text("Disambiguation in 2 rounds").click()
    expect(page.get_by_text(MARKDOWN)).to_be_visible()
    page.locator("[data-test-script-state=notRunning]").wait_for()
    page.locator(".st-key-interpretation-2").get_by_role("button", name="Edit", exact=True).click()
    box = page.get_by_role("textbox", name="Wording of interpretation 2")
    expect(box).to_have_value(READINGS[1])
    box.fill("Tally each bronchitis record, acute ones only.")
    page.get_by_role("button", name="Save wording").click()
    edited = page.locator(".st-key-interpretation-2 .clues-reading")
    expect(edited).to_contain_text("Tally each")
    go(page, "Runs")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    go(page, "Ask")
    expect(edited).to_contain_text("Tally each")
    page.reload()
    expect(edited).to_contain_text("Tally each")
    assert [request.kind for request in model.requests] == ["test", "test", "interpret", "interpret"]

    model.before = lambda _: refuses(401, f"Bad key {KEY}")
    page.get_by_role("button", name=re.compile("Run$")).click()
    expect(page.get_by_role("alert")).to_contain_text("did not accept the key")
    model.before = lambda _: None
    page.get_by_role("button", name="Resume").click()

    expect(page.locator(".clues-verdict")).to_contain_text("Needs review")
    expect(page.locator(".st-key-answer-1")).to_contain_text("The planner gets:")
    page.get_by_role("tab", name="History").click()
    panel = page.get_by_role("tabpanel", name="History")
    expect(panel).to_contain_text(f"scripted at {model.url}. No result was sent.")
    expect(panel.get_by_text("Repair 1")).to_be_visible()
    panel.get_by_text("Examples in the prompt: 2").click()
    expect(panel.get_by_text("From the starter library").first).to_be_visible()
    panel.get_by_text("Everything that was sent").click()
    expect(panel.get_by_text("Sent as system")).to_be_visible()

    assert model.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in path.read_bytes() for path in server.folder.rglob("*") if path.is_file())
    assert not any("x.png" in url for url in fetched)
