"""Two reviewers, each in a browser of their own, on one PostgreSQL store where there is one."""

import re

import pytest

from tests.browser.test_journey import go, reading

expect = pytest.importorskip("playwright.sync_api").expect

ALL = "SELECT COUNT(*) AS patients FROM person"
WOMEN = f"{ALL} WHERE gender_concept_id = 8532"
OVER_18 = "How many patients over 18 have atopic dermatitis?"


@pytest.fixture
def shared_store(request, private_environment, monkeypatch):
    try:
        monkeypatch.setenv("CLUES_STORE", request.getfixturevalue("postgres_url")())
    except pytest.skip.Exception:
        return


@pytest.fixture
def people(shared_store, browser, idle_server):
    idle_server.environment["CLUES_SECOND_PERSON"] = "true"
    idle_server.start()
    pages = []
    for name in ("Reviewer A", "Reviewer B"):
        context = browser.new_context(viewport={"width": 1366, "height": 900}, base_url=idle_server.url)
        context.set_default_timeout(60_000)
        pages.append(page := context.new_page())
        page.goto("/runs")
        page.wait_for_function("window.cluesControls")  # the script that keeps the name can load after its box
        box(page, "Your name").fill(name)  # every later visit is a reload
    yield pages
    for page in pages:
        page.context.close()


def settled(page):
    page.locator("[data-test-script-state=notRunning]").wait_for()
    return page


def box(page, name):
    return settled(page).get_by_role("textbox", name=name, exact=True)


def button(page, name):
    return settled(page).get_by_role("button", name=re.compile(f"{name}$"))


def slow_double_click(page, target):
    """The page is redrawn between the two halves."""
    target.hover()
    page.mouse.down()
    page.mouse.up()
    page.wait_for_timeout(400)
    settled(page).mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_nobody_decides_over_what_they_have_not_seen(people, workbench, document):
    a, b = people
    run = workbench.assess(document([ALL, ALL], [WOMEN, f"{WOMEN} AND person_id > 99"])).id
    for page in people:
        page.goto(f"/review?run={run}&view=Approval")
        expect(page.get_by_text("Recorded as Reviewer")).to_be_visible()
    box(a, "Note").fill("Which patients?")
    button(a, "Return to asker").click()
    expect(box(a, "Your reply to the comment")).to_be_visible()
    button(b, "This is what I meant").first.click()
    expect(b.get_by_role("dialog")).to_contain_text(re.compile("Returned to the asker by Reviewer A.*Which patients"))
    b.keyboard.press("Escape")
    box(a, "Your reply to the comment").fill("Women")
    button(a, "send back to review").click()
    expect(box(a, "Note")).to_have_value("")

    settled(b).get_by_text("Edit the SQL by hand").click()
    box(b, "SQL").fill(WOMEN)
    box(a, "Note").fill("None is right")
    button(a, "Reject all").click()
    expect(a.get_by_text("The decision is on record")).to_contain_text("Rejected")
    button(b, "Run the edited SQL").click()
    expect(b.get_by_role("alert")).to_contain_text(re.compile("Rejected by Reviewer A.*None is right"))
    expect(box(b, "SQL")).to_have_value(WOMEN)
    button(b, "Run the edited SQL").click()
    expect(b.get_by_text("Edited by hand by Reviewer B")).to_be_visible()
    expect(b.get_by_role("status").filter(has_text="Earlier on this").first).to_contain_text("None is right")

    button(b, "Approve this query").click()
    expect(b.get_by_role("alert")).to_contain_text("needs a second person")
    a.goto(b.url)
    button(a, "Approve this query").dblclick()
    expect(a.get_by_text("Approved by Reviewer A")).to_be_visible()
    expect(settled(a).get_by_role("alert")).to_have_count(0)
    go(a, "Library")
    expect(a.get_by_role("status").filter(has_text="edited by hand")).to_contain_text("8532")
    b.reload()
    settled(b).get_by_text("If it no longer holds").click()
    box(b, "Why it no longer holds").fill("Too hasty")
    button(b, "Withdraw the approval").click()
    expect(b.locator(".st-key-decision")).to_contain_text("Approval withdrawn by Reviewer B")
    assert [found.parent for found in workbench.queue.waiting()] == [run]

    plain = workbench.assess(document([ALL, ALL], question="How many in all?")).id
    for page, outcome in ((b, "Needs review.*by Reviewer B.*first of two"), (a, "Approved The decision is on record")):
        page.goto(f"/review?run={plain}&view=Approval")
        button(page, "Approve this query").dblclick()
        expect(page.locator(".st-key-decision")).to_contain_text(re.compile(outcome))
        expect(settled(page).get_by_role("alert")).to_have_count(0)

    go(a, "Library")
    box(a, "Search").fill("zebra")
    box(a, "Search").press("Enter")
    expect(a.get_by_text("No approval matches")).to_be_visible()
    go(a, "Queue")
    expect(a.get_by_text("Reviewer B withdrew the approval")).to_be_visible()
    go(a, "Library")
    expect(box(a, "Search")).to_have_value("zebra")


def test_an_old_tab_saves_only_its_own_change_and_typed_text_stays(people, workbench):
    a, b = people
    workbench_settings = workbench.settings.home / "settings.json"
    a.goto("/settings")
    settled(a).get_by_text("Also let the model put each answer").click()
    button(a, "Save").click()
    expect(a.get_by_text("Saved.")).to_be_visible()
    b.goto("/settings")
    expect(b.get_by_role("radio", name="Also let the model")).to_be_checked()
    settled(a).get_by_text("Compare the result tables").click()
    button(a, "Save").click()
    while '"tables"' not in workbench_settings.read_text():
        a.wait_for_timeout(100)
    settled(b).get_by_role("spinbutton", name="Queries each").fill("5")
    button(b, "Save").click()
    expect(b.get_by_text("Saved.")).to_be_visible()
    expect(b.get_by_role("radio", name="Compare the result tables")).to_be_checked()
    assert re.findall(r'"tables"|"sentences"|5', workbench_settings.read_text()) == ['"tables"', "5"]

    a.goto("/")
    box(a, "Your question").fill(OVER_18)
    box(a, "Your question").press("Enter")
    third = reading(a, 3).inner_text()
    expect(a).to_have_url(re.compile("draft="))
    b.goto(a.url)
    expect(reading(b, 3)).to_be_visible()
    slow_double_click(a, button(a, "Remove").first)
    expect(reading(a, 3)).to_have_count(0)
    expect(reading(settled(a), 2)).to_have_text(third)
    box(b, "Add an interpretation").fill("How many patients have asthma?")
    box(b, "Add an interpretation").press("Enter")
    expect(b.get_by_role("alert")).to_contain_text("Interpretation 1 was removed")
    button(b, "Run").click()
    expect(b.get_by_text("typed below, but not yet added")).to_be_visible()
    button(a, "Undo").click()
    expect(reading(a, 3)).to_have_text(third)
    box(a, "Your question").fill("How many women are there?")
    button(a, "Run").click()
    expect(a.get_by_role("alert")).to_contain_text("not yet read")
