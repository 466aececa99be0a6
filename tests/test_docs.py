"""The docs name every command and setting, their links lead somewhere, and their examples run."""

import json
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from clues_core.cli.main import app
from clues_core.settings import Settings

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(group, prefix="clues"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        elif not command.hidden:
            yield f"{prefix} {name}"


def test_every_command_is_in_the_reference():
    assert [command for command in commands(get_command(app)) if f"`{command}" not in REFERENCE] == []


def test_every_setting_is_in_the_reference():
    named = {"base_url": "OPENAI_BASE_URL", "api_key": "OPENAI_API_KEY"}
    names = [named.get(name, f"CLUES_{name}") for name in Settings.model_fields]
    assert [name for name in names if f"`{name.upper()}`" not in REFERENCE] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in README


def test_the_readme_examples_run(workbench, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.count("Count patients who") == 3
    (line,) = re.findall(r"^clues (ask .*)$", README, re.MULTILINE)
    assert json.loads(CliRunner().invoke(app, shlex.split(line)).stdout)["regime"] == "II"


def test_the_planner_reads_the_documented_questions(workbench):
    page = (ROOT / "docs" / "questions.md").read_text(encoding="utf-8")
    questions = re.findall(r"`((?:How|What|Among)[^`]+)`", page)
    assert len(questions) > 20
    for question in questions:
        assert workbench.propose(question, closest="severe" in question).interpretations
