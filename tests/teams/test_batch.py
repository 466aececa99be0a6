import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from clues_core import NotFound, Refused, Unreachable, Workbench
from clues_core.authors.planner.planner import Planner
from clues_core.cli.main import main
from clues_core.files.questions import read_questions
from clues_core.jobs.batches import BATCH
from clues_core.jobs.runs import Jobs
from clues_core.omop.demo import write_demo
from tests.scripted import ScriptedEndpoint, refuses

ASTHMA, UNKNOWN, WOMEN = (
    "How many patients have asthma?",
    "How many patients have zorblax?",
    "How many women have asthma, by age group?",
)


def listed(*questions):
    return read_questions("\n".join(questions).encode(), name="q.txt")


def wait(workbench, id):
    deadline = time.monotonic() + 60
    while (batch := workbench.batches.get(id)).state == "running":
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return batch


@pytest.fixture
def endpoint(private_environment, monkeypatch):
    with ScriptedEndpoint() as script:
        variables = {"OPENAI_BASE_URL": script.url, "CLUES_MODEL": "scripted", "CLUES_MODEL_RETRIES": "0"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield script


@pytest.fixture
def clues(monkeypatch, capsys, tmp_path):
    def run(questions, *flags, status=0):
        (file := tmp_path / "q.txt").write_text("\n".join(questions))
        monkeypatch.setattr(sys, "argv", ["clues", "batch", str(file), *flags])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return err if status else json.loads(out) if "--json" in flags else out

    return run


def test_a_declined_question_is_listed_and_a_second_time_adds_nothing(either_store, workbench, clues):
    questions = [UNKNOWN, ASTHMA, "How " * 2_100, WOMEN, ASTHMA]
    assert [question["row"] for question in clues(questions, "--check", "--json")["questions"]] == [1, 2, 3, 4]
    assert workbench.batches.newest() == []
    first = clues(questions, "--json")
    assert [(run["row"], run["question"]) for run in first["runs"]] == [(2, ASTHMA), (4, WOMEN)]
    unknown, long = first["declined"]
    assert ("zorblax" in unknown["reason"], "limit is 8,000" in long["reason"]) == (True, True)
    assert clues(questions, "--json") == first
    assert "2 run, 2 declined" in clues(questions)
    assert {(run.id, run.regime) for run in workbench.runs()} == {(run["id"], run["regime"]) for run in first["runs"]}
    assert [(batch.state, batch.done, batch.total) for batch in workbench.batches.newest()] == [("done", 4, 4)]


def test_a_mended_file_runs_only_what_is_new(workbench):
    first = workbench.batches.run(listed(UNKNOWN, ASTHMA))
    second = workbench.batches.run(listed(WOMEN, ASTHMA))
    assert second.runs[1].run_id == first.runs[0].run_id
    assert len(workbench.runs()) == 2


def test_other_data_settings_defaults_or_label_never_reuse_a_run(workbench, tmp_path):
    write_demo(tmp_path / "demo.duckdb", persons=50)
    ids = [workbench.batches.run(listed(ASTHMA), label=label).runs[0].run_id for label in ("", "second")]
    for changes in ({"samples": 1}, {"database": tmp_path / "demo.duckdb"}):
        with Workbench(**changes) as other:
            ids.append(other.batches.run(listed(ASTHMA)).runs[0].run_id)
    workbench.definitions.set_default("case_definition", "two")
    ids.append(workbench.batches.run(listed(ASTHMA)).runs[0].run_id)
    assert len(set(ids)) == len(workbench.runs()) == 5


def test_workers_that_share_questions_run_each_once(either_store, endpoint, workbench):
    endpoint.latency = 0.05

    def work(questions):
        with Workbench() as mine:
            return {item.run_id for item in mine.batches.run(listed(*questions)).runs}

    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(work, [(ASTHMA, WOMEN), (ASTHMA, WOMEN), (ASTHMA, "", WOMEN)]))
    assert found == [{run.id for run in workbench.runs()}] * 3
    assert len(endpoint.received("interpret")) == len(found[0]) == 2


def test_an_outage_stops_the_batch_and_declines_nothing(endpoint, workbench, clues):
    endpoint.sql = lambda request: f"SELECT COUNT(*) FROM person WHERE person_id > {request.number * 100}"
    endpoint.before = lambda r: refuses(503, "down") if r.kind == "sql" and WOMEN in r.last else None
    message = clues([ASTHMA, WOMEN, UNKNOWN], "--json", status=3)
    assert "503" in message
    assert "same batch again" in message
    stopped = workbench.batches.get(workbench.batches.newest()[0].id)
    assert (stopped.state, len(stopped.runs), stopped.declined, "503" in stopped.message) == ("stopped", 1, [], True)
    endpoint.before = lambda request: None
    done = clues([ASTHMA, WOMEN, UNKNOWN], "--json")
    assert (len(done["runs"]), done["declined"], len(workbench.runs())) == (3, [], 3)
    assert {run.id for run in workbench.queue.waiting()} == {run["id"] for run in done["runs"]}
    assert len(endpoint.received("interpret")) == 3  # the reply from before the outage was kept


def test_a_question_that_the_endpoint_rejects_does_not_block_the_rest(endpoint, workbench):
    endpoint.before = lambda request: refuses(400, "filtered") if "zorblax" in request.text else None
    with pytest.raises(Unreachable, match=r"row 1\..*filtered"):
        workbench.batches.run(listed(UNKNOWN, ASTHMA))
    assert [run.question for run in workbench.runs()] == [ASTHMA]


def test_a_background_batch_is_stopped_and_resumed_only_as_it_began(either_store, endpoint, workbench):
    asked, go_on = threading.Event(), threading.Event()

    def hold(request):
        if WOMEN in request.last:
            asked.set()
            go_on.wait(60)

    endpoint.before = hold
    id = workbench.batches.start(listed(ASTHMA, WOMEN))
    assert asked.wait(60)
    with Workbench(samples=1) as other:
        assert (other.batches.get(id).state, other.batches.get(id).done) == ("running", 1)
        other.batches.stop(id)
        go_on.set()
        for task in workbench._context.runner.running(BATCH, id):
            task.wait(60)
        other.batches.resume(id)
        assert "settings have changed" in wait(other, id).message
    assert len(workbench.runs()) == 1
    workbench.batches.resume(id)
    assert (wait(workbench, id).state, len(workbench.runs())) == ("done", 2)


def test_a_heartbeat_that_comes_after_its_job_does_not_stop_the_batch(workbench, monkeypatch):
    def late(jobs, attempt, task):
        task.wait()
        task.cancel()  # as a beat does that finds its job done

    monkeypatch.setattr(Jobs, "_beat", late)
    assert len(workbench.batches.run(listed(ASTHMA, WOMEN)).runs) == 2


def test_a_fault_in_one_question_does_not_stop_the_rest(workbench, monkeypatch, caplog):
    interpret = Planner.interpret
    monkeypatch.setattr(Planner, "interpret", lambda *given: 1 / 0 if given[1] == WOMEN else interpret(*given))
    batch = workbench.batches.run(listed(WOMEN, ASTHMA))
    assert (len(batch.runs), "fault in the program" in batch.declined[0].declined) == (1, True)
    assert "ZeroDivisionError" in caplog.text


def test_refusals(workbench, clues, monkeypatch):
    assert "no questions" in clues([""], status=2)
    with pytest.raises(NotFound):
        workbench.batches.resume("../absent")
    with pytest.raises(Refused, match=r"absent\.csv"):
        workbench.batches.read("absent.csv")
    monkeypatch.setenv("CLUES_DATABASE", "absent.duckdb")
    assert "absent.duckdb" in clues([ASTHMA], status=3)
