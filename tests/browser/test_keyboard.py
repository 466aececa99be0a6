"""With keys alone. Each `tab_to` allows few presses, so a focus that is lost to the menu fails."""

import pytest

from tests.browser.test_own_words import settled

expect = pytest.importorskip("playwright.sync_api").expect

EVERYBODY = "SELECT COUNT(*) FROM person"


def tab_to(page, target, most):
    expect(target).to_be_visible()
    settled(page)
    for _ in range(most):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"{most} presses of Tab did not reach {target}")


def test_a_reviewer_keeps_their_place(page, idle_server, workbench):
    long = {"text": "\n".join(f"Rule {n}" for n in range(40)), "sql": [EVERYBODY, f"{EVERYBODY} WHERE person_id > 99"]}
    for number in range(1, 13):
        workbench.assess({"question": f"Question {number}?", "interpretations": [long]})
    idle_server.start()
    page.context.add_cookies([{"name": "clues_name", "value": "Ann", "url": idle_server.url}])
    press, decision = page.keyboard.press, page.locator(".st-key-decision")
    top, panel = page.get_by_test_id("stMainBlockContainer"), page.locator("[class*=st-key-view-Approval]")

    page.goto(f"{idle_server.url}/queue")
    tab_to(page, page.get_by_role("button", name="Next page"), 50)
    press("Enter")
    expect(page.get_by_text("11 to 12 of 12")).to_be_in_viewport()
    tab_to(page, page.get_by_role("link", name="Open").first, 6)
    press("Enter")
    expect(page.get_by_role("heading", name="Question 11?")).to_be_visible()
    tab_to(page, decision.get_by_role("button", name="Reject all"), 12)
    press("Enter")
    expect(decision.get_by_role("alert")).to_be_in_viewport()  # a rejection needs a note
    expect(panel).to_be_focused()
    tab_to(page, decision.get_by_role("textbox", name="Note"), 3)
    page.keyboard.type("None fits")
    tab_to(page, decision.get_by_role("button", name="Reject all"), 3)
    press("Enter")
    expect(page.get_by_text("The decision is on record")).to_be_in_viewport()
    expect(panel).to_be_focused()
    tab_to(page, decision.get_by_role("button", name="Next in the queue"), 2)
    press("Enter")
    expect(page.get_by_role("heading", name="Question 1?")).to_be_in_viewport()
    expect(top).to_be_focused()

    page.goto(idle_server.url)
    tab_to(page, page.get_by_role("button", name="Open an ATLAS cohort"), 30)
    press("Enter")
    tab_to(page, page.get_by_test_id("stPopoverBody").get_by_role("button", name="Upload").last, 1)
    tab_to(page, page.get_by_role("button", name="atopic dermatitis"), 1)
    expect(page.get_by_test_id("stPopoverBody")).to_have_count(0)
