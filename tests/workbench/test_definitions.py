"""A run stands on its stored definition, and on nothing that reads words."""

import json
import re
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from pydantic import TypeAdapter
from typer.testing import CliRunner

from clues_core import Declined, Refused, Workbench
from clues_core.authors.planner import reader
from clues_core.cli.main import app
from clues_core.cohort.grammar import amounts
from clues_core.records.definition import Risk

QUESTION = "How many patients over 18 have atopic dermatitis?"
PAGE = (Path(__file__).parents[2] / "docs" / "definitions.md").read_text(encoding="utf-8")


def figures(review):
    return [answer.table.rows[0][0] for answer in review.answers]


def test_each_of_the_three_counts_runs_again_from_its_file(public_data, tmp_path, monkeypatch):
    monkeypatch.setenv("CLUES_DATABASE", str(public_data / "eunomia"))
    with Workbench() as workbench:
        review = workbench.ask("How many patients over 18 have acute bronchitis?")
        zipfile.ZipFile(BytesIO(workbench.audit.package(review.id))).extractall(tmp_path)
    assert figures(review) == [764, 2269, 2543]
    monkeypatch.setenv("CLUES_HOME", str(tmp_path / "elsewhere"))
    for number, (figure, said) in enumerate(zip(figures(review), review.to_json()["interpretations"], strict=True), 1):
        file = tmp_path / "definitions" / f"{number}.json"
        run = json.loads(CliRunner().invoke(app, ["ask", "--definition", str(file), "--json"]).stdout)
        (again,) = run["interpretations"]
        assert {sample["rows"][0][0] for sample in again["samples"]} == {figure}
        assert (again["text"], again["definition"]) == (said["text"], said["definition"])
        assert "clear" not in run["verdict"]["headline"]


def test_a_definition_from_a_file_has_rivals(workbench):
    asked = workbench.ask(QUESTION)
    given = workbench.ask(definition=asked.run.interpretations[2].definition.model_dump_json())
    lever = next(lever for lever in workbench.evidence.impact(given.id, 0).levers if lever.key == "age_at")
    assert [outcome.answer for outcome in lever.outcomes] == figures(asked)
    child = workbench.run(workbench.evidence.choose(given.id, 0, "age_at", "any").id)
    assert child.run.interpretations[0].definition == asked.run.interpretations[1].definition


@pytest.mark.parametrize("change", ["a longer month", "no grammar"])
def test_saved_work_keeps_its_meaning_when_the_grammar_changes(workbench, monkeypatch, change):
    parent = workbench.ask("How many patients are taking warfarin and had a stroke within 1 month after any AF?")
    before = workbench.evidence.impact(parent.id, 0), workbench.evidence.funnel(parent.id, 0)
    other = workbench.evidence.choose(parent.id, 0, "current_use", "now").interpretations[0]

    def declined(*_):
        raise Declined("Not read any more.")

    if change == "no grammar":
        monkeypatch.setattr(reader, "parse", declined)
    else:
        monkeypatch.setattr(amounts, "in_days", lambda number, unit: int(number * unit) + 1)
    with Workbench() as later:
        assert change == "no grammar" or "0 to 31 days" in later.propose(parent.run.question).interpretations[0].text
        assert (later.evidence.impact(parent.id, 0), later.evidence.funnel(parent.id, 0)) == before
        assert later.evidence.choose(parent.id, 0, "current_use", "now").interpretations[0].text == other.text
        for draft in (later.refine(parent.id, 0), later.decisions.revise(parent.id)):
            child, first = later.run(draft.id).run.interpretations[0], parent.run.interpretations[0]
            assert (child.text, child.samples[0].sql) == (first.text, first.samples[0].sql)
            assert "0 to 30 days" in child.text


def test_a_stated_choice_is_not_changed_with_an_open_one(workbench):
    draft = workbench.propose(
        "How many patients took warfarin within 30 days after a stroke and were under 60 at their first stroke?"
    )
    assert ["after any" in found.text for found in draft.interpretations] == [False, True]
    assert all("under 60 at their first" in found.text for found in draft.interpretations)


def test_decisions_about_wording_and_about_design_add_up(workbench):
    draft = workbench.propose("How many patients with at least 2 diagnoses of asthma are taking warfarin?")
    for key, value in (("case_definition", "one"), ("current_use", "now"), ("descendants", "no")):
        draft = workbench.decide(draft.id, 0, key, value)
    text = draft.interpretations[0].text
    assert ("ongoing" in text, "named concept only" in text, "at least 2" in text) == (True, True, False)
    assert "ongoing" not in workbench.decide(draft.id, 0, "current_use", "ever").interpretations[0].text


def test_the_documented_protocol_is_read_and_can_be_edited(workbench):
    (text,) = re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)
    draft = workbench.propose(text)
    old = draft.interpretations[0]
    assert workbench.run(draft.id).answers[0].table.columns[0] == "sex"
    new = workbench.edit_interpretation(draft.id, 0, old.text.replace("18 or older", "over 65")).interpretations[0]
    assert [a == b for a, b in zip(old.definition.cohort.rules, new.definition.cohort.rules, strict=True)] == [
        False, True, True,
    ]  # fmt: skip
    assert (new.definition.cohort.rules[0].name, new.definition.cohort.exit) == ("Adults", old.definition.cohort.exit)
    with pytest.raises(Declined, match=r"Line \d+: .*severe"):
        workbench.edit_interpretation(draft.id, 0, old.text.replace("no diagnosis of", "no diagnosis of severe"))


def test_the_documented_json_runs(workbench):
    text, measure = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
    assert TypeAdapter(Risk).validate_json(measure).start.qualified
    ((patients, entries),) = workbench.ask(definition=text).answers[0].table.rows
    assert 0 < patients < entries
    with pytest.raises(Refused, match="either a definition or interpretations"):
        workbench.ask(QUESTION, [QUESTION], definition=text)


def test_a_mistyped_concept_id_sends_the_run_to_review(workbench):
    asthma, migraine = (workbench.propose(f"Patients with {t}").interpretations[0] for t in ("asthma", "migraine"))
    ids = [str(found.terms[0].concepts[0].id) for found in (asthma, migraine)]
    review = workbench.ask(definition=asthma.definition.model_dump_json().replace(f'"id":{ids[0]}', f'"id":{ids[1]}'))
    assert review.status == "needs-review"
    assert "Migraine" in next(notice.message for notice in review.run.notices if notice.code == "concept-name")
