import duckdb
import pytest

from clues_core.records import Thresholds
from clues_core.ui.figures.heatmaps import schur_heatmap
from clues_core.workbench import Workbench, tour
from clues_core.workbench.playground import Sketch, illustration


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


def test_the_planner_stands_in_where_a_recording_lands_elsewhere(small_demo, workbench, monkeypatch):
    monkeypatch.setitem(tour.LESSONS, "III", ("women-asthma", "Nothing."))
    assert (workbench.tour.example("III").run.author, workbench.tour.mistake("III")) == ("planner", "")


def test_the_last_example_has_a_flaw_that_every_query_shares(small_demo, workbench):
    review = workbench.tour.flawed()
    assert (review.run.assessment.placement.regime, review.answers[0].agreeing) == ("I", 3)
    assert (review.status, review.run.flaws[0].check) == ("needs-review", "follow-up")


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


@pytest.mark.parametrize("dissent", [0, 0.3, 0.6, 0.9])
def test_a_dissent_shows_in_s_and_never_stays_confident_beside_another_answer(dissent):
    run = illustration(Sketch(dissent=dissent))
    drawn = schur_heatmap(run, projected=True, alone=True).data[0]
    assert drawn.z[-1][-1] > drawn.zmax / 10
    differs = len({sample.result.rows for sample in run.samples.values()}) > 1
    assert run.assessment.placement.regime == "III" or not differs
