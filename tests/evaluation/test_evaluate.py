import json

import pytest

from clues_core.errors import Refused, Unreachable
from clues_core.evaluation import inputs, tables
from clues_core.evaluation.labels import plain_answer
from clues_core.workbench import Workbench
from clues_core.workbench.evaluations import REVIEWS
from tests.evaluation.rows import TABLE_6, jsonl, table_6, written
from tests.scripted import EVERYONE, rates, refuses

WOMEN = "SELECT COUNT(*) FROM person WHERE gender_concept_id = 8532"


def evaluate(workbench, *rows, **options):
    return workbench.evaluations.report(workbench.evaluations.run(jsonl(*rows), **options))


def labels(report):
    return [case.failed for case in report.cases]


@pytest.mark.parametrize("medians", [False, True])
def test_the_papers_table_6_comes_back(workbench, medians):
    report = workbench.evaluations.report(workbench.evaluations.run(table_6()), medians=medians)
    assert {name: (c.runs - c.errors, c.errors) for name, c in report.regimes.items()} == TABLE_6
    assert (report.regimes["IV"].runs, report.errors, report.runs) == (540, 95, 2180)
    assert [row[3] for row in tables.regimes(report)[0].rows] == ["1.5%", "3.3%", "3.8%", "8.9%"]


def test_a_sample_is_right_only_by_its_own_interpretation_and_true_values(workbench):
    swapped = written((10, 20, 20), (20, 10, 10))
    masked_alike = written((2, 3, 3))
    at_eta, under_eta = written((9, 9, 9, 9, 8, None)), written((9, 9, 9, 8, None))
    report = evaluate(workbench, written((2, 2, 2), (20, 20, 20)), swapped, masked_alike, at_eta, under_eta)
    assert labels(report) == [False, True, True, False, True]
    assert labels(evaluate(workbench, at_eta, eta=0.8)) == [True]
    assert workbench.runs() == workbench.jobs() == []


def test_one_gold_query_judges_the_majority(workbench):
    rows = [{"question": "All?", "gold_sql": EVERYONE, "sql": [WOMEN, sql, sql]} for sql in (EVERYONE, WOMEN, "?")]
    assert labels(evaluate(workbench, *rows)) == [False, True, True]


def test_what_cannot_be_labelled_is_listed_and_not_counted(workbench):
    declined = {"question": "Why is the sky blue?", "gold_sql": EVERYONE}
    report = evaluate(workbench, written((None, 1, 1)), declined, {"question": "How many women?", "gold_sql": WOMEN})
    assert [one.place.split(",")[0] for one in report.skipped] == ["line 1", "line 2"]
    assert "gold query" in report.skipped[0].reason and labels(report) == [False]
    nothing = evaluate(workbench, declined)
    assert nothing.accuracy.value is None and "No run has a label" in next(tables.lines(nothing))


def test_saved_runs_are_rescored_without_the_database(workbench, tmp_path):
    rows = [written((9, 9, 9, 9) if n % 2 else (9, 20, 40, 9), question=f"Question {n}") for n in range(12)]
    id = workbench.evaluations.run(jsonl(*rows))
    with Workbench(database=str(tmp_path / "absent.duckdb")) as offline:
        before, after = (offline.evaluations.report(id, tau=tau) for tau in (10, 2))
    assert before.auroc["disagreement"].value == 1 and before.regimes["III"].errors == 6
    assert after.cases[0].scores["instability"] != before.cases[0].scores["instability"]
    assert before.tau_sweep[2]["instability"] == after.auroc["instability"].value
    assert after.thresholds.name == "pooled medians"


def test_configurations_are_compared_and_a_stopped_evaluation_resumes(endpoint, workbench):
    endpoint.sql = lambda request: WOMEN if request.body["temperature"] else EVERYONE
    endpoint.before = lambda request: refuses(401, "No key.") if "Second" in request.last else None
    rows = [{"question": f"{word} count", "gold_sql": EVERYONE} for word in ("First", "Second")]
    compare = {"temperature": [0, 1], "disambiguation": [False]}
    with pytest.raises(Unreachable):
        evaluate(workbench, *rows, compare=compare)
    (stopped,) = workbench.evaluations.newest()
    assert "Only 2 of 4" in " ".join(workbench.evaluations.report(stopped.id).notes)
    endpoint.before = lambda request: None
    endpoint.requests.clear()
    report = evaluate(workbench, *rows, compare=compare)
    assert {part.name: part.errors for part in report.configurations} == {"temperature 0": 0, "temperature 1": 2}
    assert not any("First" in request.last for request in endpoint.requests)


def test_a_questions_own_gold_query_is_never_retrieved(endpoint, workbench):
    run = workbench.assess(
        {"question": "Count the ladies", "interpretations": [{"text": "Females", "sql": [WOMEN] * 2}]}
    )
    workbench.approve(run.id, "1.1", "Reviewer A", "Checked.")

    def prompt(question, gold):
        evaluate(workbench, {"question": question, "gold_sql": gold}, compare={"disambiguation": [False]})
        text = endpoint.received("sql")[-1].text
        assert text.count("Example:") == 2
        return text

    assert "Example: Females" in prompt("Count the rows", EVERYONE)
    assert "Example: Females" not in prompt("count the LADIES?", EVERYONE)
    assert "Example: Females" not in prompt("Count the rows", WOMEN.lower())
    assert "Example: How many patients have gout?" not in prompt("How many patients have gout?", EVERYONE)


def open_question(first=(), second=()):
    pairs = [
        {"question": "Who won in 2018?", "answer": ["France", "Les Bleus"], "samples": list(first)},
        {"question": "Who won in 2022?", "answer": ["Argentina"], "samples": list(second)},
    ]
    return {"question": "Who won?", "annotations": [{"type": "multipleQAs", "qaPairs": pairs}]}


def test_open_questions_with_given_answers(workbench):
    single = {"question": "When?", "annotations": [{"type": "singleAnswer", "answer": ["1950"]}]}
    right, collapsed = (open_question(["france.", "FRANCE"], [last] * 2) for last in ("Argentina", "France"))
    report = evaluate(workbench, right, single, collapsed)
    assert labels(report) == [False, True] and report.regimes["II"].runs == 2
    assert plain_answer("The 1,000") == "1000" and len({plain_answer(t) for t in ("1.5", "15", "-1.5")}) == 3
    with pytest.raises(Refused, match="need a model"):
        evaluate(workbench, open_question())


@pytest.mark.parametrize(("alike", "failed"), [(1, False), (0.1, True)])
def test_a_model_answers_open_questions_and_a_judge_marks_them(endpoint, workbench, alike, failed):
    endpoint.test = lambda request: "France" if "2018" in request.last else "The Albiceleste"
    endpoint.judge = rates(alike)
    assert labels(evaluate(workbench, open_question())) == [failed]
    assert len(endpoint.received("test")) == 6 and "Argentina" not in endpoint.received("judge")[0].text


def test_ambigqa_is_read_as_published(public_data):
    found = inputs.read((public_data / "ambigqa" / "dev_light.json").read_bytes(), "dev", limit=300)
    assert len(found.items) == 300 and all(len(item.pairs) > 1 for item in found.items.values())


def test_review_decisions_are_labels(workbench, document):
    names = ["majority", "minority", "rejected", "edited", "undecided"]
    ids = {name: workbench.assess(document([EVERYONE, EVERYONE, WOMEN], question=name)).id for name in names}
    workbench.approve(ids["majority"], "1.2", "Reviewer A", "Checked.")
    workbench.approve(ids["minority"], "1.3", "Reviewer A", "Checked.")
    workbench.decisions.reject(ids["rejected"], "Reviewer A", "Wrong.")
    draft = workbench.decisions.edit(ids["edited"], "1.1", f"{EVERYONE} WHERE year_of_birth > 1980", "Reviewer A")
    child = workbench._context.jobs.run(draft)
    workbench.approve(child, "1.1", "Reviewer A", "Checked.")
    found = {case.question: case.failed for case in workbench.evaluations.report(REVIEWS).cases}
    assert found == {"majority": False, "minority": True, "rejected": True, "edited": True}


ROW = {"ambiguity": 0.1, "instability": 0.2, "failed": True}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "nothing to evaluate"),
        ("ambiguity,failed\n1,1", "JSON Lines"),
        (jsonl(ROW) + "\n\n{oops}", "line 3"),
        (jsonl(ROW, ROW | {"instability": float("nan")}), "line 2, field instability"),
        (jsonl(ROW | {"failed": None}), "lacks the field failed"),
        (jsonl(ROW | {"failed": "maybe"}), "field failed"),
        (jsonl(ROW | {"ambiguity": -1}), "field ambiguity"),
        (jsonl(ROW, ROW | {"convention": "combinatorial"}), "mix"),
        (jsonl({"question": "How many?"}), "gold_sql is missing"),
        (jsonl({"question": "\ud800", "gold_sql": "SELECT 1"}), "field question"),
        (jsonl(ROW, 3), "line 2 is not a JSON object"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_saved(workbench, content, words):
    with pytest.raises(Refused, match=words):
        workbench.evaluations.run(content)
    assert not workbench.evaluations.newest()


@pytest.mark.parametrize(
    "content", [json.dumps([ROW, ROW], indent=2), f"{jsonl(ROW)},\r\n\r\n\ufeff{jsonl(ROW)}".encode("utf-16")]
)
def test_other_layouts_give_the_same_rows(content):
    assert [item.instability for item in inputs.read(content, "rows").items.values()] == [0.2, 0.2]


def test_a_configuration_is_not_split_by_how_a_table_was_saved():
    rows = [ROW | {"temperature": given, "model": float("nan")} for given in (1, 1.0, "1.0", " 1.00")]
    assert [item.factors for item in inputs.read(jsonl(*rows), "rows").items.values()] == [{"temperature": "1"}] * 4
    assert inputs.read(jsonl(ROW | {"model": "4.10"}), "rows").items["line 1"].factors == {"model": "4.10"}
