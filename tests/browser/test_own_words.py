import re

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

CRITERIA = "Inclusion:\n- Age 18 or older\n- Started metformin\nExclusion:\n- Prior stroke\n- Severe asthma"


def settled(page):
    page.locator("[data-test-script-state=notRunning]").wait_for()


def test_from_a_list_of_criteria_through_a_marked_word_the_form_and_a_follow_up(page, idle_server, workbench):
    idle_server.start()
    page.goto(idle_server.url)
    box = page.get_by_role("textbox", name="Your question")
    box.fill(CRITERIA)
    box.press("Enter")
    expect(page.locator(".st-key-closest mark").first).to_have_text("Severe")
    page.get_by_role("button", name="Leave the marked words out").click()
    page.locator(".st-key-interpretation-1").get_by_role("button", name="Edit in the form").click()

    words, counts = page.locator(".st-key-form-words"), page.locator(".st-key-form-counts")
    expect(counts).to_contain_text("Prior stroke")
    page.get_by_role("textbox", name="Require or exclude").fill("CKD")
    page.get_by_role("button", name="Exclude", exact=True).first.click()
    expect(counts).to_contain_text("no diagnosis of chronic kidney disease before entry")
    settled(page)
    age = page.locator(".st-key-part-cohort-rules-0")
    for label, number in (("To age", "10"), ("To age", "79")):
        age.get_by_label(label).fill(number)
        age.get_by_label(label).press("Enter")
        expect(age).to_contain_text("runs backwards, from 18 to 10" if number == "10" else "aged 18 to 79")
        expect(age.get_by_label(label)).to_have_value(number)
        settled(page)
    page.reload()
    expect(words).to_contain_text("aged 18 to 79 at entry")
    expect(page.locator(".clues-design")).to_contain_text("chronic kidney disease")
    page.get_by_role("button", name=re.compile("Run$")).click()

    page.get_by_role("textbox", name="Follow up").fill("only women")
    page.get_by_role("textbox", name="Follow up").press("Enter")
    expect(page.get_by_role("heading", name="only women")).to_be_visible()
    expect(page.get_by_role("link", name="Question 1")).to_be_visible()
    for part in (".clues-verdict", ".st-key-to-approval"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.get_by_role("textbox", name="Your name").fill("Reviewer A")
    page.get_by_role("textbox", name="Your name").press("Enter")
    page.get_by_role("button", name="Check and approve").click()
    approval = page.locator(".st-key-decision")
    expect(approval).to_contain_text("Recorded as Reviewer A")
    settled(page)
    approval.get_by_role("textbox", name="Note").fill("Any asthma will do")
    approval.get_by_role("button", name="Approve this query").click()
    expect(page.get_by_text("Approved by Reviewer A")).to_be_visible()

    (signed,) = workbench.approvals()
    reading = workbench.review(signed.run_id).run.reading_of(signed.sample)
    assert reading.unread == ("Severe",)
    assert all(said in reading.text for said in ("18 to 79", "chronic kidney disease", "female", "cerebrovascular"))
