import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clues_core.errors import Refused
from clues_core.records import Thresholds
from clues_core.uncertainty.decomposition import EPSILON, decompose, decompose_stack
from clues_core.uncertainty.regimes import agreeing, assess


def run(answers, alike=0.1):
    """Each word is an interpretation, and equal letters are equal answers."""
    words, letters = answers.split(), answers.replace(" ", "")
    w_ii = np.where(np.eye(len(words)), 1.0, alike)
    w_rr = np.array([[float(a == b) for a in letters] for b in letters])
    return w_ii, w_rr, [number for number, word in enumerate(words) for _ in word]


def test_reference_scores(public_data):
    for case in json.loads((public_data.parent / "cases" / "scores.json").read_text()):
        inputs = case["w_ii"], case["w_rr"], case["owner"]
        for convention in ("normalised", "combinatorial"):
            scores = decompose(*inputs, convention=convention).model_dump(exclude={"convention", "tau"})
            assert scores == pytest.approx(case[convention], abs=2e-6), case["name"]
        assert case["regime"] in (None, assess(*inputs, thresholds=Thresholds()).placement.regime), case["name"]


def test_entropies_known_in_closed_form():
    assert decompose(*run("aa bb", 0)).ambiguity == pytest.approx(1)
    assert decompose(*run("aa bb cc dd", 0), convention="combinatorial").ambiguity == pytest.approx(2)


@pytest.mark.parametrize(
    ("answers", "alike", "options", "regime", "remark"),
    [
        ("aaa aaa", 1, {}, "I", ""),
        ("aaa bbb", 0.1, {}, "II", ""),
        ("aab", 1, {}, "III", ""),
        ("aab ccd", 0.1, {}, "IV", ""),
        ("aaa bbb", 0, {}, "II", "instability score is high"),
        ("aaa bbb", 0.6, {}, "II", "ambiguity score is low"),
        ("aaa bbb", 1, {}, "III", "mean the same"),
        ("abc", 1, {"failed": [0, 1, 2]}, None, "every query failed"),
        ("a b", 0.1, {}, None, "only one query"),
        ("a b", 0.1, {"single_route_ok": True}, "II", "not measured"),
        ("a b", 0.1, {"single_route_ok": True, "failed": [1]}, "IV", "not measured"),
        ("aaa", 1, {"convention": "combinatorial"}, None, "thresholds"),
    ],
)
def test_regimes(answers, alike, options, regime, remark):
    found = assess(*run(answers, alike), thresholds=Thresholds(), **options)
    assert found.placement.regime == regime
    assert remark in " ".join(found.placement.remarks)
    assert found.scores == decompose(*run(answers, alike), convention=found.scores.convention)


def test_agreement_is_pairwise():
    chain = [[1, 0.9, 0.5], [0.9, 1, 0.9], [0.5, 0.9, 1]]
    assert agreeing(chain, [0, 1, 2]) == [0, 1]
    assert agreeing(chain, [0, 1, 2], failed=[0]) == [1, 2]
    assert agreeing(chain, [0], failed=[0]) == []


@pytest.mark.parametrize(
    ("w_rr", "owner", "message"),
    [
        ([[1, 0]], [0], "not square"),
        ([[1, 0], [1]], [0, 0], "differ in length"),
        ([[1, 0.2], [0.3, 1]], [0, 0], r"w_rr\[0\]\[1\].*symmetric"),
        ([[1, "0"], [0, 1]], [0, 0], "number"),
        ([[float("nan")]], [0], "finite"),
        ([[1, 2], [2, 1]], [0, 0], "outside"),
        ([[0.5]], [0], "diagonal"),
        ([], [], "empty"),
        ([[1]], [0, 0], "one per answer"),
        ([[1]], [0.5], "whole number"),
        (np.eye(1001), [0] * 1001, "limit"),
    ],
)
def test_bad_input(w_rr, owner, message):
    with pytest.raises(Refused, match=message):
        decompose([[1]], w_rr, owner)


def test_singular_interpretations():
    x = (1 + EPSILON) / 2**0.5
    found = assess([[1, x, 0], [x, 1, x], [0, x, 1]], *run("aa bb cc")[1:], thresholds=Thresholds())
    assert 0 <= found.scores.instability <= 1
    assert "contradict" in found.placement.remarks[-1]


def test_a_stack_scores_like_its_runs():
    runs = [run("aab ccd"), run("aaa aaa", 1), run("aa bbbb", 0)]
    stack = decompose_stack(*(np.array(part) for part in zip(*runs, strict=True)))
    assert stack["instability"] == pytest.approx([decompose(*one).instability for one in runs])


@settings(deadline=None, max_examples=60)
@given(st.lists(st.text("abc", min_size=1, max_size=4), min_size=1, max_size=4), st.integers(0, 100), st.data())
def test_order_and_range(words, percent, data):
    w_ii, w_rr, owner = run(" ".join(words), percent / 100)
    order = data.draw(st.permutations(range(len(owner))))
    scores = decompose(w_ii, w_rr, owner)
    shuffled = decompose(w_ii, w_rr[np.ix_(order, order)], np.array(owner)[order])
    assert shuffled.model_dump() == pytest.approx(scores.model_dump(), abs=1e-6)
    assert all(0 <= s <= 1 for s in (scores.ambiguity, scores.instability, scores.result_entropy, scores.joint_entropy))
