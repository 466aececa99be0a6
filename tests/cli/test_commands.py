import json
import subprocess
import sys
from pathlib import Path

import pytest

from clues_core.cli.main import main

ALL = "SELECT COUNT(*) FROM person"


@pytest.fixture
def clues(workbench, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["clues", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        assert not (status and out)
        return err if status else json.loads(out) if "--json" in arguments else out

    return run


def test_assess_approve_and_show(clues, document):
    question = "[bold]COUNT(*)[/x] \x1b[2J"
    Path("in.json").write_text(json.dumps(document([ALL, "Sorry"], question=question)), encoding="utf-16")
    run = clues("assess", "in.json", "--json")
    assert (run["question"], run["interpretations"][0]["samples"][0]["rows"]) == (question, [[3000]])
    assert clues("show", run["id"], "--json") == run
    approve = ["approve", run["id"], "--sample", "1.1", "--reviewer", "Ann"]
    assert "needs a note" in clues(*approve, status=2)
    assert clues(*approve, "--note", "ok", "--json")["status"] == "approved"
    text = clues("show", run["id"])
    assert text.startswith("[bold]COUNT(*)[/x] \\x1b[2J\n")
    assert all(part in text for part in ("3,000", "Failed:", "Ann approved query 1.1", "(synthetic)"))


def test_ask(clues):
    run = clues("ask", "How many patients have asthma?", "--json")
    text = run["interpretations"][0]["text"]
    given = clues("ask", "Asthma?", "--interpretation", text, "--samples", "1", "--json")
    assert given["interpretations"][0]["samples"] == run["interpretations"][0]["samples"][:1]
    assert "zorblax" in clues("ask", "How many patients have zorblax?", status=2)


def test_score(clues):
    Path("m.json").write_text('{"w_ii": [[1]], "w_rr": [[1, 0], [0, 1]], "owner": [0, 0]}')
    assert clues("score", "m.json", "--json")["regime"] == "III"
    assert clues("score", "m.json", "--convention", "combinatorial", "--json")["regime"] is None
    Path("m.json").write_text('{"w_ii": [[NaN]], "w_rr": [[1]], "owner": [0]}')
    assert "m.json: w_ii[0][0]" in clues("score", "m.json", status=2)


def test_diff(clues):
    for name, sql in {"a": ALL, "b": ALL.lower() + " p", "c": ALL + " WHERE person_id > 1", "d": "Sorry"}.items():
        Path(name).write_text(sql)
    assert clues("diff", "a", "b", "--json") == {"same": True, "changes": []}
    assert clues("diff", "a", "c").startswith("WHERE: ")
    assert clues("diff", "a", "d", status=2).startswith("d: ")


def test_demo_never_overwrites(clues):
    assert clues("demo", "--persons", "20", "--to", "d.duckdb", "--json")["persons"] == 20
    assert "already exists" in clues("demo", "--to", "d.duckdb", status=2)


def test_exit_statuses(clues, monkeypatch):
    assert "no run" in clues("show", "nothing", status=2)
    assert "absent.json" in clues("assess", "absent.json", status=2)
    assert "1 to 30" in clues("ask", "Who?", "--samples", "1000", status=2)
    monkeypatch.setenv("CLUES_DATABASE", "absent.duckdb")
    assert "absent.duckdb" in clues("ask", "Who?", status=3)


def test_starting_loads_no_heavy_library():
    heavy = "{'numpy', 'sqlglot', 'duckdb', 'sqlalchemy', 'streamlit', 'pydantic'}"
    code = f"import sys, clues_core.cli.main; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_unmeasured_stability_is_said_once(clues):
    for question in ("How many patients have asthma?", "How many patients over 18 have asthma?"):
        assert clues("ask", question, "--samples", "1").count("stability was not measured") == 1, question


def test_the_closest_reading_and_a_follow_up(clues):
    question = "How many patients have severe asthma?"
    assert "severe" in clues("ask", question, status=2)
    run = clues("ask", question, "--closest", "--json")
    assert "unread-words" in [warning["code"] for warning in run["warnings"]]
    assert "Rule added: they are female." in clues("ask", "only women", "--after", run["id"])
