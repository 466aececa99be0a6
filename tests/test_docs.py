"""The reference is the code's, the links lead somewhere, and the examples run."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from clues_core.cli.main import app
from docs import reference

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
README = PAGES[ROOT / "README.md"]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / "docs" / f"{name}.md"], re.DOTALL)


def anchors(page):
    prose = re.sub(r"```.*?```", "", PAGES[page], flags=re.DOTALL)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose)}


def command_lines(text):
    for block in re.findall(r"```(?:sh|console)\n(.*?)```", text, re.DOTALL):
        for line in re.findall(r"(?m)^(?:\$ |\w+=\S+ |\.venv/bin/)*clues (.*)", block):
            yield shlex.split(line, comments=True)


def clues(*arguments):
    result = CliRunner().invoke(app, [*arguments, "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_the_reference_is_current():
    assert PAGES[ROOT / "docs" / "reference.md"] == reference.page(), "Run `python -m docs.reference`."


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists()
        assert not heading or heading in anchors(target)
    assert page.name == "README.md" or f"(docs/{page.name})" in README


@each_page
def test_the_commands_shown_have_these_options(page):
    for words in command_lines(PAGES[page]):
        command = get_command(app)
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known


def test_the_readme_examples_run(workbench, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.count("Count patients who") == 3
    (words,) = command_lines(README)
    assert clues(*words)["regime"] == "II"


def test_the_review_example_ends_in_a_verified_export(small_demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ask, *rest = command_lines("```sh\n" + blocks("review", "sh")[0] + "```")
    run = clues(*ask)["id"]
    queue, approved, _, verified = (clues(*(run if word == "RUN" else word for word in words)) for words in rest)
    assert [waiting["id"] for waiting in queue["runs"]] == [run]
    assert (approved["status"], verified["changed"]) == ("approved", False)


def test_the_evidence_example_runs(workbench, capsys):
    (code,) = blocks("evidence", "python")
    exec(code, {})
    assert len(capsys.readouterr().out.splitlines()) == code.count("print(")


def test_the_reference_names_real_fields_of_its_example(workbench):
    (example,) = blocks("reference", "json")
    run = workbench.assess(json.loads(example)).to_json()
    table = re.search(r"\| Field \|.*?\n\n", PAGES[ROOT / "docs" / "reference.md"], re.DOTALL)[0]
    fields = {name for row in table.splitlines() for name in re.findall(r"`(\w+)`", row.split("|")[1] if row else "")}
    assert {"status", "warnings"} < fields <= set(run)


def test_the_script_from_elsewhere_counts_what_it_says(workbench, document):
    (script,) = blocks("data", "sql")
    plain = "SELECT COUNT(DISTINCT person_id) FROM condition_era WHERE condition_concept_id = 201826"
    found, expected = (workbench.assess(document([sql])).answers[0].table.rows for sql in (script, plain))
    assert found == expected
    assert found[0][0] > 0


def test_the_documented_questions_run_and_their_words_mean_the_same(workbench, draws):
    questions = re.findall(r"`((?:How|What|Among)[^`]+)`", PAGES[ROOT / "docs" / "questions.md"])
    assert len(questions) > 20
    for question in questions[: draws(len(questions))]:
        review = workbench.run(workbench.propose(question, closest="severe" in question).id)
        assert review.to_json()["regime"] in ("I", "II"), question
        again = workbench.ask(question, [review.run.interpretations[0].text])
        assert again.answers[0].table.rows == review.answers[0].table.rows, question
