import json
import sys

import numpy as np
import pytest

from clues_core.cli.main import main
from clues_core.errors import Refused
from clues_core.evaluation.calibration import median_cut, propose
from clues_core.evaluation.labels import case_of
from clues_core.evaluation.pool import Pool
from clues_core.records import Thresholds
from clues_core.records.evaluation import Case
from clues_core.uncertainty.regimes import assess
from tests.evaluation.rows import table_6
from tests.scripted import EVERYONE


@pytest.mark.parametrize("size", [20, 21])
def test_without_ties_the_cut_is_the_median(size):
    scores = np.random.default_rng(size).random(size)
    assert median_cut(scores) == pytest.approx(np.median(scores))


def test_runs_that_tie_at_the_floor_stay_low():
    assert median_cut(np.r_[0.002 + np.arange(80) * 1e-16, [0.1] * 20]) == pytest.approx(0.051)
    assert median_cut(np.r_[[0.1] * 45, [0.3] * 55]) == pytest.approx(0.2)
    assert median_cut(np.full(30, 0.002)) is None


def test_a_budget_is_filled_but_not_passed():
    pool = Pool([Case(scores={"ambiguity": 0, "instability": n // 2 / 100}) for n in range(100)])
    assert propose(pool, Thresholds(), 0.25).after.reviewed.runs == 24
    with pytest.raises(Refused, match="budget"):
        propose(pool, Thresholds(), 25)
    with pytest.raises(Refused, match="at least 20"):
        propose(Pool(pool.cases[:19]), Thresholds())


def test_a_budget_cannot_keep_disagreeing_runs_from_review():
    cases = [case_of("", assess([[1]], [[1, x], [x, 1]], [0, 0], thresholds=Thresholds())) for x in (0, 1)]
    proposal = propose(Pool(cases * 15), Thresholds(), 0.1)
    assert proposal.after.reviewed.runs == 15 and "cannot be met" in proposal.notes[0]


def test_a_saved_set_places_new_runs_only(workbench, document):
    given = document([EVERYONE] * 2, [EVERYONE] * 2)
    old = workbench.assess(given)
    workbench.thresholds.save(Thresholds(ambiguity=0.99), "Ours")
    placements = [review.run.assessment.placement for review in (workbench.review(old.id), workbench.assess(given))]
    assert [(p.regime, p.thresholds.name) for p in placements] == [("II", "starting"), ("I", "Ours")]
    for name in ("OURS", "starting", " "):
        with pytest.raises(Refused):
            workbench.thresholds.save(Thresholds(), name)
    workbench.thresholds.use("starting")
    assert workbench.thresholds.active() == Thresholds()


def test_the_saved_runs_calibrate_the_other_convention_apart(workbench, document):
    for n in range(20):
        workbench.assess(document(*[["SELECT 1", f"SELECT {n % 3}"]] * (1 + n % 2)))
    proposal = workbench.evaluations.calibrate(convention="combinatorial")
    assert proposal.errors is None and proposal.before.regimes["none"].runs == 20
    saved = workbench.thresholds.save(proposal.after.thresholds, "Bits")
    assert (workbench.thresholds.active("combinatorial"), workbench.thresholds.active()) == (saved, Thresholds())


def test_the_commands(workbench, monkeypatch, capsys, tmp_path):
    def clues(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["clues", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return err if status else json.loads(out) if "--json" in arguments else out

    rows, matrices = tmp_path / "rows.jsonl", tmp_path / "matrices.json"
    rows.write_text(table_6())
    matrices.write_text(json.dumps({"w_ii": [[1, 0.2], [0.2, 1]], "w_rr": [[1] * 4] * 4, "owner": [0, 0, 1, 1]}))
    found = clues("evaluate", rows, "--json")
    area, id = found["auroc"]["instability"], found["id"]
    assert found["regimes"]["IV"] == {"runs": 540, "errors": 48} and area["low"] < area["value"] < area["high"]
    assert "95 of 2,180" in clues("evaluate", "--saved", id) and id in clues("evaluate")
    assert "no matrices" in clues("evaluate", "--saved", id, "--tau", 3, status=2)
    assert "Nothing was saved" in clues("calibrate", "--from", id)
    assert clues("score", matrices, "--json")["regime"] == "II"
    saved = clues("calibrate", "--from", id, "--save", "Ours", "--json")["thresholds"]
    assert (saved["ambiguity"], saved["instability"]) == pytest.approx((0.255, 0.051))
    assert clues("score", matrices, "--json")["regime"] == "I"
    assert "under the thresholds “Ours”" in clues("evaluate", "--saved", id).splitlines()[0]
    assert "0.004): in use" in clues("calibrate", "--use", "starting")
