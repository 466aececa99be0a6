"""Retakes the screenshots in docs/images on a fresh demo: `python docs/screenshots.py`. Needs chromium on PATH."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).resolve().parent / "images"
WIDTH, HEIGHT = 1280, 800


@contextmanager
def server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The user's own settings are left out, so that real data can never end up in a picture.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CLUES_")}
    command = [sys.executable, "-c", f"from clues_core.ui.launch import launch; launch({port}, False)"]
    with TemporaryDirectory() as home, subprocess.Popen(command, env=environment | {"CLUES_HOME": home}) as process:
        try:
            while process.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def shoot(page: Page, name: str, part: str = "", tallest: int = 1100) -> None:
    """Streamlit scrolls inside the window, so the window is made as tall as the page, and the picture is cut."""
    page.wait_for_timeout(1000)
    page.locator("[data-test-script-state=notRunning]").wait_for()
    page.mouse.move(WIDTH // 2, 0)
    page.wait_for_timeout(1000)
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
    content = page.get_by_test_id("stMainBlockContainer").locator("> div").first
    page.set_viewport_size({"width": WIDTH, "height": max(HEIGHT, content.evaluate("e => e.offsetHeight") + 150)})
    page.wait_for_timeout(1500)
    box = page.locator(part or "[data-testid=stApp]").bounding_box()
    assert box
    page.screenshot(path=IMAGES / f"{name}.png", clip=box | {"height": min(box["height"], tallest)})


def walk(page: Page, url: str) -> None:
    page.goto(url)
    page.get_by_role("button", name="atopic dermatitis").first.click()
    page.locator(".clues-reading").first.wait_for()
    shoot(page, "ask", tallest=HEIGHT)
    page.get_by_role("button", name=re.compile("Run$")).click()
    page.get_by_role("tab", name="What moves it").click()
    page.locator(".js-plotly-plot", has_text="Now").wait_for()
    shoot(page, "review", tallest=960)
    page.get_by_role("tab", name="Compare SQL").click()
    page.locator(".clues-sql").first.wait_for()
    shoot(page, "compare", "[data-testid=stTabs]")
    page.get_by_role("tab", name="Method").click()
    page.locator(".heatmaplayer image").first.wait_for()
    shoot(page, "graph", "[class*=st-key-view-Graph]")

    page.get_by_role("button", name="This is what I meant").first.click()
    page.locator(".clues-verdict").get_by_text("Confident").first.wait_for()
    page.get_by_role("textbox", name="Your name").fill("Reviewer A")
    page.get_by_role("textbox", name="Your name").press("Enter")
    page.get_by_text("Recorded as").wait_for()
    page.get_by_role("textbox", name="Note").fill("The age rule matches the protocol.")
    shoot(page, "approval", ".st-key-decision")
    page.get_by_role("button", name="Approve this query").click()
    page.get_by_text("Approved by").wait_for()


def present(page: Page, url: str) -> None:
    page.goto(f"{url}/method?example=IV · Compound&step=Answers")
    page.locator(".js-plotly-plot").wait_for()
    shoot(page, "tour")
    page.get_by_role("tab", name="Playground").click()
    page.get_by_role("button", name="Both").click()
    page.get_by_text("Answer D").wait_for()
    shoot(page, "playground")
    page.goto(f"{url}/data")
    page.get_by_text("Tests that are recorded in several units").wait_for()
    shoot(page, "data")


def queue(page: Page, url: str) -> None:
    page.goto(f"{url}/batch")
    questions = "\n".join(f"How many {who} have migraine?" for who in ("patients over 18", "patients", "women"))
    page.locator("input[type=file]").set_input_files(
        {"name": "questions.txt", "mimeType": "text/plain", "buffer": questions.encode()}
    )
    page.get_by_role("button", name="Run 3 questions").click()
    page.get_by_role("link", name="Review the doubtful runs").click()
    page.get_by_text("most urgent first").wait_for()
    shoot(page, "queue")


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with server() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.set_default_timeout(90_000)
        walk(page, url)
        queue(page, url)
        present(page, url)


if __name__ == "__main__":
    main()
