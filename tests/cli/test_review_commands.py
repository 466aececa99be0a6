import json
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from clues_core.cli.main import app, main
from clues_core.omop.demo import write_demo

ALL = "SELECT COUNT(*) FROM person"
BY = ("--reviewer", "Reviewer A", "--note", "Checked")


@pytest.fixture
def clues(workbench, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["clues", *arguments, "--json"])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return err if status > 1 else json.loads(out)

    return run


def test_each_decision(clues, workbench, document):
    run = workbench.assess(document([ALL, "Sorry"])).id
    assert clues("claim", run, *BY[:2])["claimed_by"] == "Reviewer A"
    assert [(r["id"], r["regime"]) for r in clues("queue", "--claimed-by", "Reviewer A")["runs"]] == [(run, "III")]
    assert clues("release", run, *BY[:2])["claimed_by"] is None
    assert clues("return", run, *BY)["status"] == "needs-clarification"
    assert clues("queue", "--only", "returned")["runs"][0]["id"] == run
    assert clues("reply", run, "--asker", "Asker A", *BY[2:])["status"] == "needs-review"
    assert clues("approve", run, "--sample", "1.1", *BY)["status"] == "approved"
    assert clues("withdraw", run, *BY)["approval"] is None
    assert clues("reject", run, *BY)["status"] == "rejected"
    assert "already rejected" in clues("approve", run, "--sample", "1.1", *BY, status=2)
    assert clues("queue") == {"runs": []}
    Path("new.sql").write_text(f"{ALL} WHERE person_id <= 10")
    child = clues("edit", run, "--sample", "1.2", "--sql", "new.sql", *BY)
    assert (child["parent"], child["interpretations"][0]["samples"][0]["rows"]) == (run, [[10]])
    assert clues("rerun", child["id"])["parent"] == child["id"]


def test_export_and_verify(clues, workbench, document, monkeypatch, tmp_path):
    run = workbench.approve(workbench.assess(document([ALL, ALL])).id, "1.1", "Reviewer A").id
    assert "COUNT_BIG" in clues("library", "--dialect", "tsql")["approvals"][0]["sql"]
    clues("export", run, "--to", "run.zip")
    assert not clues("verify", run)["changed"]
    assert not clues("verify", "run.zip")["changed"]
    write_demo(tmp_path / "other.duckdb", persons=20)
    monkeypatch.setenv("CLUES_DATABASE", "other.duckdb")
    causes = clues("verify", run, status=1)["causes"]
    assert {cause["code"] for cause in causes} == {"data", "result"}
    assert clues("show", run)["status"] == "stale"
    monkeypatch.setenv("CLUES_STORE", "not a store")
    monkeypatch.setenv("CLUES_MODEL", "absent")
    assert clues("verify", "run.zip", status=1)["causes"] == causes
    monkeypatch.setenv("CLUES_DATABASE", "absent.duckdb")
    assert "absent.duckdb" in clues("verify", "run.zip", status=3)


def test_the_queue_lists_a_follow_up_with_the_questions_before_it(clues, workbench):
    first = workbench.ask("How many patients\nhave migraine?")
    second = workbench.ask("only women", after=first.id)
    third = workbench.ask("over 30", after=second.id)
    followed = {run["id"]: run["followed"] for run in clues("queue")["runs"]}
    assert followed == {first.id: [], second.id: [first.run.question], third.id: [first.run.question, "only women"]}
    printed = CliRunner().invoke(app, ["queue"]).stdout
    assert "  over 30\n    Follows: How many patients have migraine? → only women\n" in printed
    assert printed.count("Follows") == 2
