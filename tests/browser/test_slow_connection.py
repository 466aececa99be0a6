"""A widget that is first drawn after a later redraw has missed the value that came with it."""

import re

import pytest

from tests.browser.test_own_words import settled

expect = pytest.importorskip("playwright.sync_api").expect

# While `held` is a list, the server's messages wait in it.
HOLD = """
const listen = WebSocket.prototype.addEventListener;
WebSocket.prototype.addEventListener = function (type, hear) {
  const later = (event) => window.held ? window.held.push(() => hear(event)) : hear(event);
  listen.call(this, type, type === "message" ? later : hear);
};
"""


def redraw(page, name):
    page.get_by_role("textbox", name="Your name").fill(name)
    page.get_by_role("textbox", name="Your name").press("Enter")


def held_back(page, act):
    """Waits until the server has finished answering."""
    count = page.evaluate("held.length")
    act()
    page.wait_for_function(f"held.length > {count}")
    while count != (count := page.evaluate("held.length")):
        page.wait_for_timeout(1000)


def test_the_form_makes_no_edit_of_its_own(page, idle_server, workbench):
    draft = workbench.propose("How many patients aged 40 to 60 started metformin?")
    idle_server.start()
    late = []
    page.route(re.compile(r"/NumberInput\.[^/]*\.js"), lambda route: late.append(route))
    page.add_init_script(HOLD)
    page.goto(f"{idle_server.url}/?draft={draft.id}&form={draft.id}.1")
    words = page.locator(".st-key-form-words")
    page.get_by_role("textbox", name="Require or exclude").fill("stroke")
    exclude = page.get_by_role("button", name="Exclude", exact=True).first
    expect(exclude).to_be_visible()
    settled(page)

    (code,) = late
    code.continue_()
    age = page.get_by_role("spinbutton", name="From age")
    expect(age).to_have_value("40")
    age.fill("45")
    age.press("Enter")
    expect(words).to_contain_text("aged 45 to 60")
    settled(page)

    page.evaluate("window.held = []")
    held_back(page, exclude.click)
    held_back(page, lambda: redraw(page, "Reviewer A"))
    page.evaluate("const all = held; held = null; all.forEach((deliver) => deliver())")
    expect(page.get_by_role("spinbutton").last).to_have_value("-1")
    settled(page)
    page.get_by_role("button", name="Edit as text").click()
    expect(page.locator(".clues-reading").first).to_contain_text("cerebrovascular accident before their first")
