from datetime import date

import duckdb
import pytest

from clues_core.authors.replay.recording import RecordedReading, RecordedSample, Recording
from clues_core.records import Attempt, Thresholds
from clues_core.workbench import Workbench
from clues_core.workbench.playground import Sketch, illustration

ALL = "SELECT COUNT(*) AS patients FROM person"
YOUNG = f"{ALL} WHERE year_of_birth > 1980"


def recording(question, *queries):
    samples = tuple(RecordedSample(attempts=(Attempt(reply=sql, sql=sql),)) for sql in queries)
    readings = (RecordedReading(text=question, samples=samples),)
    return Recording(question=question, model="m", recorded=date(2025, 1, 1), temperature=1, interpretations=readings)


def test_each_example_lands_in_its_regime_whatever_is_configured(small_demo, endpoint, tmp_path):
    other = tmp_path / "other.duckdb"
    duckdb.connect(other).execute("CREATE TABLE person AS SELECT 1 AS person_id").close()
    with Workbench(database=other, samples=1, interpretations=1, defaults={"age_at": "first"}) as workbench:
        workbench.thresholds.save(Thresholds(ambiguity=0, instability=0), "Everything is high")
        for regime in ("I", "II", "III", "IV"):
            run = workbench.tour.example(regime).run
            assert run.assessment.placement.regime == regime
            assert run.data.synthetic and run.assessment.placement.thresholds == Thresholds()
        assert not (workbench.runs() or workbench.jobs() or endpoint.requests)


def test_a_recording_is_chosen_by_where_it_lands_and_the_planner_stands_in(small_demo, workbench, monkeypatch):
    shipped = {
        "steady": recording("Steady?", ALL, ALL, ALL),
        "broken": recording("Broken?", ALL, "SELECT nothing", "SELECT nothing"),
        "split": recording("Split?", ALL, ALL, YOUNG),
    }
    monkeypatch.setattr("clues_core.authors.replay.library.shipped", lambda: shipped)
    assert workbench.tour.example("III").run.question == "Split?"
    assert workbench.tour.example("I").run.author == workbench.tour.example("IV").run.author == "planner"


def test_shared_mistakes_look_confident_and_one_gets_no_warning(small_demo, workbench):
    spots = workbench.tour.blind_spots()
    for review in spots.wrong.values():
        assert review.run.assessment.placement.regime == "I"
        assert review.answers[0].table.rows != spots.right.answers[0].table.rows
    assert [review.status for review in spots.wrong.values()] == ["needs-review", "needs-review", "answered"]


@pytest.mark.parametrize(
    ("sketch", "regime", "letters"),
    [
        (Sketch(2, 2), "I", "AAAA"),
        (Sketch(2, 2, meanings=0.1, answers=0), "II", "AABB"),
        (Sketch(1, 3, dissent=0), "III", "AAB"),
        (Sketch(2, 3, meanings=0.1, answers=0, dissent=0), "IV", "AAABBC"),
    ],
)
def test_a_sketch_is_scored_like_a_run(sketch, regime, letters):
    run = illustration(sketch)
    assert run.assessment.placement.regime == regime
    assert "".join(sample.result.rows[0][0][-1] for sample in run.samples.values()) == letters
