import json
import sys

import pytest

from clues_core import NotFound, Refused, Workbench
from clues_core.authors.replay.library import FOLDER, shipped, vacancies
from clues_core.cli.main import main
from clues_core.llm.extraction import queries_in
from clues_core.workbench.tour import LESSONS
from tests.scripted import ScriptedEndpoint

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REGIMES = {
    "at-least-2-diagnoses-asthma": "III",
    "women-asthma": "I",
    "80-or-older-at-their-first-diagnosis-dementia": "III",
    "elderly-diagnosed-heart-failure": "IV",
    "asthma-hypertension": "IV",
    "cases-pneumonia-there": "IV",
}
AMBIGUOUS = "cases-pneumonia-there"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Shared, so that the demo is built once."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def opened(home):
    with Workbench(home=home) as workbench:
        yield workbench


def test_the_examples_cover_both_unstable_regimes(tmp_path):
    assert set(shipped()) == set(REGIMES) and {"III", "IV"} <= set(REGIMES.values())
    again = vacancies(tmp_path, [recording.question for recording in shipped().values()])
    assert [path.stem for path in again.values()] == list(shipped())


@pytest.mark.parametrize("name", REGIMES)
def test_an_example_shows_queries_that_run(opened, name):
    run = opened.replay(name).run
    assert (run.author, run.replay.model, run.model) == ("replay", shipped()[name].model, None)
    assert run.assessment.placement.regime == REGIMES[name]
    assert all(any(sample.result for sample in reading.samples) for reading in run.interpretations)
    for sample in run.samples.values():
        assert all(tried.sql in ("", "\n\n".join(queries_in(tried.reply, "duckdb"))) for tried in sample.attempts)
        assert not (sample.result and "concept_set" in sample.sql.lower())


@pytest.mark.parametrize("regime", LESSONS)
def test_the_tours_examples_have_a_right_majority_and_one_wrong_number(opened, regime):
    review = opened.tour.example(regime)
    right = {answer.table.rows for answer in review.answers}
    wrong = {name: one.result.rows for name, one in review.run.samples.items() if one.result.rows not in right}
    assert all(one.opinion.agrees for one in review.run.interpretations)
    assert {answer.agreeing for answer in review.answers} == {2}
    (((number,),),) = set(wrong.values())
    assert number > 0 and all(name in opened.tour.mistake(regime) for name in wrong)


def test_a_replay_touches_neither_the_named_model_nor_the_connected_database(home, opened, tmp_path):
    expected = opened.replay(AMBIGUOUS).run
    with (
        ScriptedEndpoint() as endpoint,
        Workbench(home=home, model="other", base_url=endpoint.url, database=tmp_path / "absent.duckdb") as workbench,
    ):
        run = workbench.replay(AMBIGUOUS).run
        assert workbench.compare(run.id, *workbench.telling_pair(run.id)).changes
    assert endpoint.requests == []
    assert (run.data, run.assessment) == (expected.data, expected.assessment) and run.data.synthetic


def test_the_label_follows_a_replay_into_its_child_the_lists_and_an_approval(opened):
    review = opened.replay(AMBIGUOUS)
    draft = opened.refine(review.id, 1)
    with pytest.raises(Refused, match="cannot be reworded"):
        opened.edit_interpretation(draft.id, 0, "How many patients have asthma?")
    sample = next(label for label, sample in review.run.samples.items() if sample.result)
    approval = opened.approve(review.id, sample, "Ann", "Checked.").approval
    listed = [next(run for run in opened.runs() if run.id == review.id), opened.approvals()[0]]
    assert {item.replay.model for item in (draft, approval, *listed)} == {MODEL}


def test_recorded_sql_passes_the_guard_like_any_other(opened, tmp_path):
    given = json.loads((FOLDER / f"{AMBIGUOUS}.json").read_text(encoding="utf-8"))
    given["interpretations"][0]["samples"][0]["attempts"] = [{"reply": "", "sql": "DELETE FROM person"}]
    (tmp_path / "changed.json").write_text(json.dumps(given))
    assert opened.replay(tmp_path / "changed.json").sample("1.1").failure.kind == "refused"


def test_what_is_no_recording_is_refused(opened, tmp_path):
    with pytest.raises(NotFound, match=AMBIGUOUS):
        opened.replay("absent")
    (tmp_path / "other.json").write_text('{"question": "How many?"}')
    with pytest.raises(Refused, match="lacks the field model"):
        opened.replay(tmp_path / "other.json")


def test_the_command_lists_and_labels_replays(home, monkeypatch, capsys):
    def clues(*arguments):
        monkeypatch.setattr(sys, "argv", ["clues", "replay", *arguments])
        with pytest.raises(SystemExit, match="0"):
            main()
        return capsys.readouterr().out

    monkeypatch.setenv("CLUES_HOME", str(home))
    assert [one["name"] for one in json.loads(clues("--json"))["recordings"]] == list(shipped())
    assert f"Replay of {MODEL}" in clues(AMBIGUOUS)
    assert json.loads(clues(AMBIGUOUS, "--json"))["replay"]["model"] == MODEL
