import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Server:
    """The real app in a process of its own, on a free loopback port."""

    def __init__(self, folder, database=None):
        self.folder = folder
        self.environment = {**os.environ, "CLUES_HOME": str(folder / "home"), "PYTHONPATH": str(ROOT)}
        if database:
            self.environment["CLUES_DATABASE"] = str(database)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "server.log"

    def start(self, plain=False):
        command = [sys.executable, "-c", f"from clues_core.ui.launch import launch; launch({self.port}, False)"]
        if plain:
            flags = [f"--server.port={self.port}", "--server.headless=true"]
            command = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", *flags]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", self.port), timeout=1).close()
                return
            except OSError:
                time.sleep(0.2)
        self.stop()
        pytest.fail(f"The server did not start:\n{self.log.read_text()}")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()


@pytest.fixture(scope="package")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH")
    api.expect.set_options(timeout=60_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])  # emulating one is slow


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(60_000)
    yield context.new_page()
    context.close()


@pytest.fixture
def database(request):
    """Eunomia, or None for the demo when the public data is absent."""
    try:
        return request.getfixturevalue("public_data") / "eunomia"
    except pytest.skip.Exception:
        return None


@pytest.fixture
def idle_server(browser, workbench, demo_database, tmp_path):
    """Not yet started, and on the same store and data as `workbench`."""
    idle = Server(tmp_path, demo_database)
    yield idle
    if hasattr(idle, "process"):
        idle.stop()
        assert "Traceback" not in idle.log.read_text()


@pytest.fixture
def server(browser, database, tmp_path):
    running = Server(tmp_path, database)
    running.start()
    yield running
    running.stop()
    assert "Traceback" not in running.log.read_text()
