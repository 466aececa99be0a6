"""The example evaluation, and the recorded replies that give it curves with no key."""

from benchmarks.local_pipeline import record
from clues_core import Workbench
from clues_core.authors.replay import library
from clues_core.evaluation import inputs, tables
from clues_core.llm.extraction import queries_in
from tests.evaluation.rows import jsonl
from tests.scripted import ScriptedEndpoint

ASTHMA = "FROM condition_occurrence WHERE condition_concept_id IN (concept_set('condition', 'asthma'))"


def test_each_question_has_its_replies_and_the_sql_is_theirs():
    questions, recordings = list(inputs.read(inputs.example(), "").items.values()), library.evaluated()
    assert len(questions) == len(recordings) >= 40
    assert sum(len(one.interpretations) > 1 for one in questions) >= 15
    for question in questions:
        readings = recordings[question.question].interpretations
        assert [one.text for one in readings] == [one.text for one in question.interpretations if one.gold_sql]
        for tried in (tried for one in readings for sample in one.samples for tried in sample.attempts):
            assert tried.sql in ("", "\n\n".join(queries_in(tried.reply, "duckdb")))


def test_with_no_model_it_has_curves_and_runs_on_the_demo(small_demo, tmp_path):
    with Workbench(database=tmp_path / "absent.duckdb") as workbench:
        report = workbench.evaluations.report(workbench.evaluations.run(inputs.example()))
    assert (report.runs, report.skipped) == (40, ())
    assert {"instability", "disagreement"} <= report.roc.keys()
    assert all(words in " ".join(report.notes) for words in ("SmolLM3-3B", "No model was called", "model-written"))


def test_a_named_author_writes_anew(small_demo, endpoint, workbench):
    evaluations = workbench.evaluations
    planned = evaluations.report(evaluations.run(inputs.example(), limit=4, compare={"model": ["planner"]}))
    assert (planned.runs, planned.errors, endpoint.requests) == (4, 0, [])
    assert evaluations.report(evaluations.run(inputs.example(), limit=1)).errors == 1
    assert len(endpoint.received("sql")) == 3


def test_an_error_that_only_the_second_opinion_catches_is_counted_apart(endpoint, workbench):
    gold = f"SELECT COUNT(DISTINCT person_id) {ASTHMA}"
    endpoint.sql = f"{gold} AND condition_start_date >= DATE '2020-01-01'"
    rows = jsonl({"question": "How many patients have asthma?", "gold_sql": gold})
    report = workbench.evaluations.report(workbench.evaluations.run(rows))
    assert [(row[0], row[1][:6]) for row in tables.safeguards(report)[0].rows] == [
        ("The regime", "0 of 1"),
        ("And the checks", "0 of 1"),
        ("And the second opinion", "1 of 1"),
    ]


def test_recording_goes_on_where_it_stopped(demo_database, tmp_path, monkeypatch):
    monkeypatch.setattr("clues_core.workbench.recorder.Workbench", lambda **own: Workbench(**own | small))
    small, file = {"database": demo_database}, tmp_path / "replies.jsonl"
    with ScriptedEndpoint() as endpoint:
        for limit in (1, 2):
            record(file, "small", endpoint.url, limit)
    assert (len(file.read_text().splitlines()), len(endpoint.received("sql"))) == (2, 6)
