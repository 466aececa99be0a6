import json
import re
import subprocess
import sys
import threading

import pytest

from clues_core import Refused, Settings, Unreachable, Workbench
from tests.scripted import EVERYONE, refuses

DOWN = refuses(401, "No")


def clues(*arguments):
    return subprocess.run([sys.executable, "-m", "clues_core.cli", *arguments], capture_output=True, text=True)


def test_a_resumed_run_pays_only_for_what_is_missing(endpoint, monkeypatch):
    monkeypatch.setenv("CLUES_CONCURRENCY", "1")
    endpoint.interpret = {"ambiguities": ["a"], "score": 0.05, "candidates": ["A", "B", "C"]}
    endpoint.sql = lambda request: EVERYONE if request.number <= 4 else DOWN
    stopped = clues("ask", "Q?", "--json")
    assert (stopped.returncode, stopped.stdout, "Traceback" in stopped.stderr) == (3, "", False)
    endpoint.sql = EVERYONE
    endpoint.requests.clear()
    run = json.loads(clues("resume", re.search(r"clues resume (\w+)", stopped.stderr)[1], "--json").stdout)
    assert [request.kind for request in endpoint.requests if request.kind != "define"] == ["sql"] * 5 + ["judge"]
    assert (run["author"], len(run["model"]["calls"])) == ("model", 12)
    assert [sample["rows"] for reading in run["interpretations"] for sample in reading["samples"]] == [[[3_000]]] * 9


def test_a_resumed_run_never_mixes_two_models(endpoint):
    endpoint.sql = lambda request: DOWN if request.number == 3 else EVERYONE
    with Workbench() as first, pytest.raises(Unreachable):
        first.ask("Q?", ["Q?"])
    with Workbench(model=None) as planner, pytest.raises(Refused, match="needs a model"):
        planner.finish(planner.jobs()[0].id)
    with Workbench(model="other") as second:
        assert {call.model for call in second.finish(second.jobs()[0].id).run.model.calls} == {"other"}


def test_an_outage_in_the_rounds_is_resumed_to_the_end(endpoint, workbench):
    endpoint.before = lambda request: DOWN if len(endpoint.requests) == 1 else None
    with pytest.raises(Unreachable):
        workbench.ask("Q?", samples=2)
    assert len(workbench.finish(workbench.jobs()[0].id).run.samples) == 2
    assert workbench.jobs() == []


def test_cancelling_does_not_wait_for_the_model(endpoint, wait_for):
    asked = threading.Event()
    endpoint.sql = lambda _: [asked.set(), endpoint.closing.wait(), EVERYONE][2]
    with Workbench() as workbench:
        job_id = workbench.start(workbench.propose("Q?").id)
        assert asked.wait(60)
        workbench.cancel(job_id)
        wait_for(workbench, job_id, lambda job: job.state == "cancelled")
    assert not endpoint.closing.is_set()  # closing the workbench waited for its worker, and the model never answered


def test_a_child_run_is_not_billed_for_its_parents_rounds(endpoint, workbench):
    child = workbench.refine(workbench.ask("Q?").id, 0)
    assert (child.author, child.calls) == ("model", ())


def test_saved_settings_outlive_the_process_but_the_key_does_not(workbench, monkeypatch):
    workbench.configure(model="m", samples=5, api_key="sk-typed-in-the-page")
    assert workbench.settings.api_key.get_secret_value() == "sk-typed-in-the-page"
    assert (Settings().model, Settings().samples, Settings().api_key) == ("m", 5, None)
    assert not any(b"sk-typed" in path.read_bytes() for path in workbench.settings.home.rglob("*") if path.is_file())
    monkeypatch.setenv("CLUES_SAMPLES", "2")
    assert Settings().samples == 2
    workbench.configure(model="")
    assert Settings().model is None


@pytest.mark.parametrize(
    "change", [{"min_cell": 0}, {"temperature": 3}, {"base_url": "127.0.0.1"}, {"base_url": "http://127.0.0.1?key=k"}]
)
def test_a_bad_change_is_refused_and_saves_nothing(workbench, change):
    before = workbench.settings
    with pytest.raises(Refused):
        workbench.configure(**change)
    assert workbench.settings == before == Settings()


def test_a_key_never_follows_to_an_endpoint_typed_into_the_page(endpoint, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-meant-for-another")
    with Workbench() as workbench:
        workbench.check_connection(base_url=endpoint.url)
        workbench.configure(base_url=endpoint.url)
        workbench.check_connection()
    with Workbench(Settings()) as restarted:
        restarted.check_connection()
    assert [request.headers["authorization"] for request in endpoint.requests] == ["Bearer none"] * 6


def test_the_planner_ignores_an_endpoint_meant_for_another_program(monkeypatch, demo_database):
    monkeypatch.setenv("OPENAI_BASE_URL", "not an address")
    with Workbench(database=demo_database) as workbench:
        assert workbench.ask("How many patients have asthma?").run.author == "planner"
