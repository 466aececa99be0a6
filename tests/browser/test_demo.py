"""Reads the tutorial's five-minute demo, does what it says in bold, and looks for what it quotes."""

import re

import pytest

from tests.browser.conftest import ROOT

expect = pytest.importorskip("playwright.sync_api").expect

STEP = re.compile(
    r"(?i)(?:(?P<verb>open|click|drag|type) (?:`(?P<typed>[^`]+)` into )?)?\*\*(?P<name>.+?)\*\*(?P<end> to 0\b)?"
    r"|“(?P<shown>.+?)”"
)


@pytest.fixture
def database():
    """The whole demo, since the tutorial quotes its figures."""


def act(page, step):
    name, label = step["name"], re.compile(rf"(^|\s){re.escape(step['name'])}$")  # an icon may come first
    page.locator("[data-test-script-state=notRunning]").wait_for()
    match step["verb"].lower():
        case "open":
            page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
        case "type":
            page.get_by_role("textbox", name=name).fill(step["typed"])
            page.get_by_role("textbox", name=name).blur()
        case "drag":
            assert step["end"]
            page.get_by_role("slider", name=name).press("Home")
        case "click":
            button, tab, choice = (page.get_by_role(role, name=label) for role in ("button", "tab", "radio"))
            button.or_(tab).or_(choice).first.click()


def test_the_demo_shows_what_the_tutorial_says(page, server):
    tutorial = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    demo = " ".join(tutorial.split("\n## The five-minute demo")[1].split("\n## ")[0].split())
    steps = list(STEP.finditer(demo))
    assert len(steps) > 25
    page.goto(server.url)
    for step in steps:
        if step["shown"]:
            words = re.compile(rf"(?<![\w.]){re.escape(step['shown'])}(?![\dIV])")  # Regime II is not Regime I
            expect(page.get_by_test_id("stMain")).to_contain_text(words, use_inner_text=True)
        else:
            act(page, step)
    expect(page.get_by_role("button", name="To the playground")).to_be_visible()
