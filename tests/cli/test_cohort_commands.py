import json
from pathlib import Path

from tests.cli.test_review_commands import clues  # noqa: F401


def test_a_cohort_goes_out_and_comes_back(clues, workbench):  # noqa: F811
    run = workbench.ask("How many women have pneumonia?", samples=1)
    patients = run.answers[0].table.rows[0][0]
    saved = clues("cohort", "save", run.id, "--name", "bad lungs")
    assert clues("cohort", "export", "bad lungs", "--as", "atlas", "--to", "lungs.json")["warnings"] == []
    assert "PrimaryCriteria" in json.loads(Path("lungs.json").read_text())
    assert "already exists" in clues("cohort", "export", run.id, "--as", "sql", "--to", "lungs.json", status=2)
    assert clues("cohort", "compare", "bad lungs", "lungs.json")["kept"] == patients

    refusal = clues("cohort", "import", "lungs.json", "--name", "bad lungs", status=2)
    assert "0 gained, 0 lost" in refusal
    assert f"--replace {saved['version']}" in refusal
    newer = clues("cohort", "import", "lungs.json", "--name", "bad lungs", "--replace", saved["version"])
    assert [one["version"] for one in clues("cohort", "list")["cohorts"]] == [newer["version"]] != [saved["version"]]
    asked = clues("ask", "How many patients are in bad lungs?")
    assert asked["interpretations"][0]["samples"][0]["rows"] == [[patients]]
