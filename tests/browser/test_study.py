import re

import pytest

from tests.browser.test_journey import ask

expect = pytest.importorskip("playwright.sync_api").expect

STUDY = (
    "Incidence of GI bleed in new users of celecoxib versus diclofenac, with a 365-day washout, "
    "in the first 365 days and over all follow-up"
)


def test_a_new_user_study_is_one_question(public_data, page, server):
    ask(page, server, STUDY)
    page.get_by_role("button", name=re.compile("Run$")).click()

    for number, rates in ((1, ("240.57", "174.08")), (2, ("11.78", "7.99"))):
        card = page.locator(f".st-key-answer-{number}")
        expect(card.locator(".clues-group")).to_have_text(["celecoxib", "diclofenac"])
        expect(card.locator(".clues-figure b")).to_have_text(list(rates))
        expect(card).to_contain_text(re.compile("events 355.*events 124"))
    groups = page.locator(".st-key-groups")
    expect(groups).to_contain_text("1.38 (1.13 to 1.70)")
    expect(groups).to_contain_text("Standardised for age and sex")
    expect(groups.locator(".point").first).to_be_visible()
    diagram = page.get_by_test_id("stExpander").filter(has_text="Design diagram")
    expect(diagram).to_contain_text(re.compile("celecoxib.*diclofenac"))

    page.get_by_text("Table 1 of interpretation 1").click()
    expect(page.locator(".st-key-table-one tr").nth(1).locator("td")).to_have_text(["1,800", "830", ""])


def test_a_table_1_whose_rows_are_named_starts_open(page, idle_server):
    idle_server.start()
    ask(page, idle_server, "Table 1 for new users of metformin: age, sex, prior hypertension and last HbA1c")
    page.get_by_role("button", name=re.compile("Run$")).click()

    table = page.locator(".st-key-table-one")
    expect(table).to_contain_text(re.compile("hemoglobin A1c", re.IGNORECASE))
    page.get_by_test_id("stExpander").filter(has=table).locator("summary").click()
    expect(table).to_have_count(0)
