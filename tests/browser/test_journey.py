import re

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

QUESTION = "How many patients over 18 have acute bronchitis?"
MARKDOWN = "![x](http://127.0.0.1:9/x.png) and COUNT(*) * 2"


def ask(page, server, question):
    page.goto(server.url)
    page.get_by_role("textbox", name="Your question").fill(question)
    page.get_by_role("button", name="Interpret").click()


def reading(page, number):
    return page.locator(f".st-key-interpretation-{number} .clues-reading")


def edit(page, number, text):
    page.locator("[data-test-script-state=notRunning]").wait_for()  # until then, old buttons linger beside new ones
    page.locator(f".st-key-interpretation-{number}").get_by_role("button", name="Edit", exact=True).click()
    box = page.get_by_role("textbox", name=f"Wording of interpretation {number}")
    expect(box).to_have_value(reading(page, number).inner_text())
    box.fill(text)
    page.get_by_role("button", name="Save wording").click()
    expect(page.get_by_role("button", name="Save wording")).to_have_count(0)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel", name=name)


def go(page, name):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()


def test_from_a_question_to_an_approval_that_survives_a_restart(page, server, database):
    ask(page, server, QUESTION)
    expect(reading(page, 3).locator("mark").first).to_be_visible()
    third = reading(page, 3).inner_text()
    edit(page, 3, "How many women have acute bronchitis?")
    expect(reading(page, 3)).not_to_have_text(third)
    edit(page, 3, third)
    expect(reading(page, 3)).to_have_text(third)
    page.get_by_role("button", name=re.compile("Run$")).click()

    expect(page.locator(".clues-verdict")).to_contain_text("Regime II · Ambiguity")
    expect(page.locator(".clues-verdict")).to_be_in_viewport(ratio=1)
    figures = page.locator("[class*=st-key-answer-] .clues-figure b")
    expect(figures).to_have_count(3)
    numbers = figures.all_inner_texts()
    if database:
        assert set(numbers) == {"764", "2,269", "2,543"}

    graph = open_tab(page, "Method").locator("[class*=st-key-view-Graph]")
    node = graph.locator(".scatterlayer .trace").last.locator(".point").last
    node.scroll_into_view_if_needed()
    node.click(force=True)  # Plotly catches clicks on a layer above its points
    expect(graph.locator(".clues-figure b")).to_have_text(numbers[2])
    expect(graph.locator("code")).to_contain_text("SELECT")
    expect(page.locator(".heatmaplayer image")).to_have_count(2)
    expect(page.get_by_text("This run", exact=True)).to_be_visible()
    comparison = open_tab(page, "Compare SQL")
    expect(comparison.locator(".clues-sql")).to_have_count(2)
    expect(comparison.locator(".clues-sql mark").first).to_be_visible()

    page.get_by_role("button", name="This is what I meant").first.click()
    expect(page.locator(".clues-verdict")).to_contain_text("Regime I · Confident")
    approval = page.locator(".st-key-decision")
    page.get_by_role("textbox", name="Your name").fill("Reviewer A")
    page.get_by_role("textbox", name="Your name").press("Enter")
    expect(approval).to_contain_text("Recorded as Reviewer A")
    approval.get_by_role("textbox", name="Note").fill("Checked the age rule")
    approval.get_by_role("button", name="Approve this query").click()
    expect(page.get_by_text("Approved by Reviewer A")).to_be_visible()

    link = page.url
    page.goto("about:blank")  # or the open page would reconnect, and the server would not be cold
    server.restart()
    page.goto(link)
    expect(page.locator(".clues-good")).to_contain_text("Checked the age rule")
    expect(figures).to_have_text([numbers[0]])
    expect(page.get_by_text("Deploy")).to_have_count(0)
    go(page, "Library")
    expect(page.get_by_role("heading", name="Library")).to_be_visible()
    expect(page.get_by_text("Approved by Reviewer A")).to_be_visible()


def test_each_run_of_the_queue_opens_at_its_question_and_on_the_form(page, idle_server, workbench, document):
    everybody = "SELECT COUNT(*) FROM person"
    for question in ("First?", "Second?"):
        workbench.assess(document([everybody, everybody, f"{everybody} WHERE person_id > 99"], question=question))
    idle_server.start()
    page.set_viewport_size({"width": 1366, "height": 500})
    page.goto(f"{idle_server.url}/queue")
    page.get_by_role("textbox", name="Your name").fill("Reviewer A")
    page.get_by_role("link", name="Open").first.click()
    for question, onward in (("First?", "Next in the queue"), ("Second?", "Nothing else waits")):
        expect(page.get_by_role("heading", name=question)).to_be_in_viewport()
        page.locator("[data-test-script-state=notRunning]").wait_for()
        page.get_by_role("textbox", name="Note").fill("Everybody counts")
        page.get_by_role("button", name="Approve this query").click()
        button = page.locator(".st-key-decision").get_by_role("button", name=onward)
        if button.is_enabled():
            button.click()
    assert len(workbench.approvals()) == 2


def test_an_edit_survives_a_page_change_and_a_reload(page, server):
    ask(page, server, QUESTION)
    edit(page, 1, "How many women have osteoarthritis?")
    edited = re.compile("osteoarthritis", re.IGNORECASE)
    expect(reading(page, 1)).to_contain_text(edited)
    go(page, "Runs")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    expect(page).to_have_url(re.compile("draft="))
    page.reload()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    go(page, "Ask")
    expect(reading(page, 1)).to_contain_text(edited)
    page.reload()
    expect(reading(page, 1)).to_contain_text(edited)
    expect(page.get_by_role("textbox", name="Your question")).to_have_value(QUESTION)


def test_markdown_in_a_question_is_shown_as_typed_and_fetches_nothing(page, server):
    elsewhere = []
    # A request for anything but the app is stopped in the browser, and noted.
    page.route(
        lambda url: not url.startswith(server.url),
        lambda route: (elsewhere.append(route.request.url), route.abort()),
    )
    ask(page, server, MARKDOWN)
    expect(page.locator(".clues-problem")).to_be_visible()
    go(page, "Assess SQL")
    page.get_by_role("textbox", name="The question", exact=True).fill(MARKDOWN)
    page.get_by_role("textbox", name="SQL query 1.1").fill(f'SELECT COUNT(*) * 2 AS "{MARKDOWN}" FROM person')
    page.get_by_role("button", name="Run and review").first.click()
    expect(page.locator(".clues-verdict")).to_be_visible()
    expect(page.locator("h1.clues-title")).to_have_text(MARKDOWN)
    expect(page.locator(".clues-figure span")).to_have_text(MARKDOWN)
    expect(open_tab(page, "Method").locator("code")).to_contain_text(MARKDOWN)
    go(page, "Runs")
    expect(page.get_by_test_id("stMain").filter(has_text="Newest first")).to_contain_text(MARKDOWN)
    assert not elsewhere
