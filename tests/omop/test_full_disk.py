import subprocess
import sys

import pytest

pytest.importorskip("resource")
LIMITED = """
import resource, runpy, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
runpy.run_module("clues_core.cli", run_name="__main__")
"""


def test_a_disk_that_fills_while_the_demo_is_built_gives_a_message(tmp_path):
    done = subprocess.run([sys.executable, "-B", "-c", LIMITED, "ask", "How many?"], capture_output=True, text=True)
    assert (done.returncode, done.stderr[:12]) == (2, "Cannot write")
    assert not list((tmp_path / "home").rglob("*.duckdb"))
