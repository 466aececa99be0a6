from colorsys import rgb_to_hsv
from datetime import timedelta
from itertools import combinations

import numpy as np
import pytest

from clues_core.records import DataVersion, Failure, Interpretation, Run, RunSummary, Sample, Table, Thresholds
from clues_core.settings import MAX_INTERPRETATIONS
from clues_core.ui.figures.answer import answer_chart
from clues_core.ui.figures.evaluation import regime_scatter
from clues_core.ui.figures.graph import graph_figure, run_graph
from clues_core.ui.figures.heatmaps import schur_heatmap, system_heatmap
from clues_core.ui.figures.plane import Scale, regime_plane
from clues_core.ui.figures.style import interpretation_colour, label
from clues_core.uncertainty.regimes import assess

LINK = '<a href="x">y</a>'


def run_of(*groups):
    """A run whose samples returned these counts. None is a failed sample."""
    counts = [count for group in groups for count in group]
    w_rr = [[float(i == j or (a == b and a is not None)) for j, b in enumerate(counts)] for i, a in enumerate(counts)]
    w_ii = 0.1 + 0.9 * np.eye(len(groups))
    owner = [index for index, group in enumerate(groups) for _ in group]
    failed = [place for place, count in enumerate(counts) if count is None]

    def sample(count):
        if count is None:
            return Sample(sql="", failure=Failure(kind="failed", message="no"))
        return Sample(sql="", result=Table(columns=("n",), rows=((count,),), kinds=("count",)))

    return Run(
        id="a",
        question=LINK,
        author="external",
        data=DataVersion(name="test"),
        dialect="duckdb",
        interpretations=[Interpretation(text=LINK, samples=[sample(count) for count in group]) for group in groups],
        assessment=assess(w_ii, w_rr, owner, thresholds=Thresholds(), failed=failed),
    )


def trace(figure, name):
    return next(trace for trace in figure.data if trace.name == name)


def counts_by(*rows, **fields):
    return Table(columns=("key", "patients"), rows=rows, kinds=("label", "count"), **fields)


@pytest.mark.parametrize("threshold", [0.0, 0.004, 0.2, 3.0])
def test_a_scale_keeps_order_and_centres_its_threshold(threshold):
    scale = Scale.covering(threshold, [1.0])
    positions = [scale.position(value) for value in (0, 0.002, 0.004, 0.1, 1)]
    assert positions == sorted(set(positions))
    assert 0 <= positions[0] <= positions[-1] <= 1
    assert scale.position(scale.threshold) == 0.5


def test_the_plane_names_its_quadrants_and_places_the_run():
    figure = regime_plane(run_of([10, 10, 10], [20, 20, 20], [30, 30, 30]))
    names = " ".join(annotation.text for annotation in figure.layout.annotations)
    assert all(name in names for name in ("Confident", "Ambiguity", "Instability", "Compound"))
    assert trace(figure, "This run").x[0] > 0.5 > trace(figure, "This run").y[0]


def test_the_plane_shows_only_earlier_runs_that_were_scored_alike():
    run = run_of([10, 10])
    before = RunSummary(
        **run.model_dump(include={"id", "question", "author"}),
        created=run.created - timedelta(1),
        regime="I",
        status="answered",
        ambiguity=0,
        instability=0,
        convention="normalised",
    )
    others = [before, before.replace(convention="combinatorial"), before.replace(created=run.created)]
    assert len(trace(regime_plane(run, others), "Earlier runs").x) == 1


def test_the_graph_ties_answers_to_interpretations_and_marks_failures():
    run = run_of([10, 10], [20, None])
    edges = {frozenset((a, b)): kind for a, b, kind in run_graph(run).edges(data="kind")}
    assert {pair for pair, kind in edges.items() if kind == "similarity"} == {
        frozenset(("1", "2")),
        frozenset(("1.1", "1.2")),
    }
    figure = graph_figure(run)
    assert [line.line.dash for line in figure.data if line.name == "assignment"] == ["dash"] * 4
    answers = trace(figure, "answers")
    assert answers.marker.symbol == ("circle", "circle", "circle", "x")
    assert answers.customdata == ("1.1", "1.2", "2.1", "2.2")
    assert answers.marker.color[2] == interpretation_colour(1)


def test_w_has_four_outlined_blocks_and_names_each_pair():
    figure = system_heatmap(run_of([10, 10], [20]))
    assert [shape.name for shape in figure.layout.shapes] == ["W_II", "W_IR", "W_RI", "W_RR"]
    assert figure.data[0].hovertext[1][4] == "Interpretation 2 and answer 2.1: 1.0000"


def test_s_has_one_diverging_scale_before_and_after_projection():
    run = run_of([10, 10, 20], [20, 20, 20])
    before, after = (schur_heatmap(run, projected=projected).data[0] for projected in (False, True))
    assert before.zmin == -before.zmax == after.zmin
    assert np.linalg.eigvalsh(before.z).min() < -0.01
    assert np.linalg.eigvalsh(after.z).min() > -1e-9


def test_a_masked_count_is_written_and_not_drawn():
    bars = answer_chart(counts_by(("F", 12), ("M", "<5")), "#000000")
    assert bars.data[0].x == (12, None)
    assert [annotation.text for annotation in bars.layout.annotations] == ["&lt;5"]
    line = answer_chart(counts_by(*[(2000 + n, 9) for n in range(5)], (1999, "<5")), "#000000")
    assert line.data[0].y == (None, 9, 9, 9, 9, 9)


@pytest.mark.parametrize(("years", "step"), [(5, 1), (12, 2), (110, 20)])
def test_ticks_fall_on_whole_years(years, step):
    assert answer_chart(counts_by(*[(1915 + n, 9) for n in range(years)]), "#000000").layout.xaxis.dtick == step


def test_no_two_interpretations_share_a_hue():
    hues = [360 * rgb_to_hsv(*bytes.fromhex(interpretation_colour(n)[1:]))[0] for n in range(MAX_INTERPRETATIONS)]
    assert min(min(abs(a - b), 360 - abs(a - b)) for a, b in combinations(hues, 2)) > 20


def test_rows_of_patients_and_long_lists_get_no_chart():
    assert answer_chart(counts_by(("a", 7), ("b", 8), patient_level=True), "#000000") is None
    assert answer_chart(counts_by(*[(f"k{n}", 9) for n in range(99)]), "#000000") is None


def test_no_figure_draws_a_users_tags():
    run = run_of([10, 10])
    for figure in (regime_plane(run), graph_figure(run), answer_chart(counts_by((LINK, 7), ("b", 8)), "#000000")):
        assert "<a " not in repr(figure.to_dict())
    assert "%{" not in label("%{x}")


def test_an_evaluation_shows_the_names_of_the_quadrants(workbench):
    rows = '{"ambiguity": 0.1, "instability": 0.2, "failed": true}'
    layout = regime_scatter(workbench.evaluations.report(workbench.evaluations.run(rows))).layout
    bottom, top = layout.yaxis.range
    assert [bottom <= name.y <= top for name in layout.annotations] == [True] * 4


def test_answers_side_by_side_share_a_scale_and_a_zero_is_written():
    small, large = counts_by(("F", 0), ("M", 10)), counts_by(("F", 90), ("M", 100))
    one, other = (answer_chart(table, "#000000", (small, large)).layout for table in (small, large))
    assert one.xaxis.range == other.xaxis.range
    assert one.xaxis.range[1] > 100
    assert [note.text for note in one.annotations] == ["0"]
