import threading

import pytest

from tests.scripted import ScriptedEndpoint

expect = pytest.importorskip("playwright.sync_api").expect

MARKDOWN = "How many ![x](http://127.0.0.1:9/x.png) have COUNT(*) * 2?"
FILE = f"Study plan\n\nid;Question\n1;How many patients are there?\n2;{MARKDOWN}\n3;{'How ' * 2100}"


def upload(page, name, text):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def test_an_upload_outlives_a_reload_and_resumes_after_a_crash(page, idle_server, workbench):
    go_on, requests = threading.Event(), []

    def hold(request):
        if MARKDOWN in request.last:
            go_on.wait(120)

    page.on("request", lambda request: requests.append(request.url))
    with ScriptedEndpoint() as endpoint:
        endpoint.before = hold
        idle_server.environment |= {"OPENAI_BASE_URL": endpoint.url, "CLUES_MODEL": "scripted"}
        idle_server.start()
        page.goto(f"{idle_server.url}/batch")
        expect(page.get_by_text("No batches yet")).to_be_visible()
        upload(page, "empty.csv", "question\n")
        expect(page.get_by_role("alert").filter(has_text="empty.csv holds no questions")).to_be_visible()
        upload(page, "plan.csv", FILE)
        page.get_by_role("button", name="Run 3 questions").click()
        expect(page.get_by_text("1 of 3 done")).to_be_visible()
        page.reload()
        expect(page.get_by_role("button", name="Stop")).to_be_visible()
        idle_server.restart()
        go_on.set()
        page.reload()
        expect(page.get_by_text("The workbench stopped before")).to_be_visible()
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_text("2 run, 1 declined")).to_be_visible()
        expect(page.get_by_text(MARKDOWN).first).to_be_visible()
    page.get_by_role("link", name="All batches").click()
    expect(page.get_by_text("3 of 3 questions done")).to_be_visible()
    assert len(workbench.runs()) == 2
    assert not [url for url in requests if "x.png" in url]
