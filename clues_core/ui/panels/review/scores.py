"""How the verdict was reached: the regime plane, the graph, the heatmaps and the scores."""

import streamlit as st

from clues_core.records import Assessment, Review, Run
from clues_core.ui.figures.graph import graph_figure
from clues_core.ui.figures.heatmaps import schur_heatmap, system_heatmap
from clues_core.ui.figures.plane import regime_plane
from clues_core.ui.panels.result import chart, sample_result
from clues_core.ui.panels.review.query_details import sql_summary, steps_panel
from clues_core.ui.panels.review.views import part
from clues_core.ui.panels.text import callout, plain
from clues_core.ui.session import workbench
from clues_core.ui.wording import outcome, regime_name, shorten


def sample_label(run: Run, name: str) -> str:
    sample = run.samples[name]
    return " · ".join(filter(None, (f"Query {name}", shorten(outcome(sample), 30), sample.route)))


def method_panel(review: Review) -> None:
    with part(review.id, "Regime and scores"):
        _plane(review)
    with part(review.id, "Graph", "Each interpretation and its answers"):
        _graph(review)
    with part(review.id, "Heatmaps"):
        _heatmaps(review)


def _plane(review: Review) -> None:
    placement = review.run.assessment.placement
    scores, plane = st.columns([5, 6], gap="large")
    with scores:
        _in_words(review)
        if placement.regime and placement.by_scores != placement.regime:
            lead = f"The scores alone would say {regime_name(placement.by_scores)}."
            callout(" ".join(placement.remarks), "note", lead)
        with st.expander("All the scores"):
            _scores(review)
    with plane:
        figure = regime_plane(review.run, workbench().runs(), 380)
        chart(figure, "plane", alt="This run's ambiguity and instability")
        st.caption(
            "Dashed lines are the thresholds, and faint dots are earlier runs. "
            "Each axis is linear up to its threshold and logarithmic beyond it."
        )


def _in_words(review: Review) -> None:
    scores, limits = review.run.assessment.scores, review.run.assessment.placement.thresholds
    readings = review.run.interpretations
    # With nothing to compare, a score of 0 is no sign of agreement.
    untested = {
        "ambiguity": "Only one was tried" * (len(readings) == 1),
        "instability": "Not measured" * (all(len(one.samples) < 2 for one in readings) or not review.run.has_answer),
    }
    for question, name, value, limit in (
        ("How far apart are the interpretations?", "ambiguity", scores.ambiguity, limits.ambiguity),
        ("How much do answers vary once the meaning is fixed?", "instability", scores.instability, limits.instability),
    ):
        level, bound = f"{'High' if value >= limit else 'Low'} {name} score", f", high from {limit:.3g}"
        if limits.convention != scores.convention:
            level, bound = f"{name.capitalize()} score", ", with no threshold on this scale"
        st.html(
            f'<div class="clues-cards"><div>{question}<b>{untested[name] or level}</b>'
            f'<span class="clues-small">{value:.4f}{bound}</span></div></div>'
        )


def _graph(review: Review) -> None:
    run = review.run
    samples = run.samples
    picture, detail = st.columns([5, 6], gap="medium")
    with detail:
        name = st.selectbox(
            "Query",
            list(samples),
            format_func=lambda name: sample_label(run, name),
            key=f"answer-of-{run.id}",
            persist_state="session",
        )
        sample_result(samples[name])
        sql_summary(samples[name])
        with st.container(height=260, border=False):
            st.code(samples[name].sql, language="sql", wrap_lines=True)
        steps_panel(review, name, "graph")

    def select() -> None:
        for point in st.session_state["graph"]["selection"]["points"]:
            if point.get("customdata") in samples:
                st.session_state[f"answer-of-{run.id}"] = point["customdata"]

    with picture:
        st.caption(
            "Click an answer to see its SQL. Dashed lines tie answers to their interpretation. "
            "Arcs join things that are alike: the thicker, the more. A cross is a failed query."
        )
        description = "Interpretations and their answers"
        chart(graph_figure(run, name), "graph", on_select=select, selection_mode="points", alt=description)


def _heatmaps(review: Review) -> None:
    whole, remainder = st.columns(2, gap="large")
    with whole:
        st.subheader("How alike everything is (W)", anchor=False)
        chart(system_heatmap(review.run, 430), "system", alt="Similarities of all interpretations and answers")
        st.caption(
            "1 is the same and 0 is unrelated. Top left are the interpretations against each other, and bottom right "
            "the answers. The other two blocks say which answer belongs to which interpretation."
        )
    with remainder:
        st.subheader("What the interpretations do not explain (S)", anchor=False)
        picture = st.container()
        st.caption(
            "The answers' similarities after taking out what follows from the interpretations: the Schur complement. "
            "Projection removes its negative eigenvalues, and the instability score is the entropy of what remains."
        )
        projected = not st.toggle("Before projection", key="unprojected")
        with picture:
            chart(schur_heatmap(review.run, 430, projected=projected), "remainder", alt="The Schur complement")


def score_cards(assessment: Assessment) -> None:
    """The two scores that decide, each against its threshold."""
    scores, limits = assessment.scores, assessment.placement.thresholds
    pairs = {"Ambiguity": (scores.ambiguity, limits.ambiguity), "Instability": (scores.instability, limits.instability)}
    cards = "".join(
        f"<div>{name} score: {'high' if value >= limit else 'low'}<b>{value:.4f}</b>"
        f'<span class="clues-small">High from {limit:.3g}</span></div>'
        for name, (value, limit) in pairs.items()
    )
    st.html(f'<div class="clues-cards">{cards}</div>')
    for remark in assessment.placement.remarks:
        callout(remark, "note")


def _scores(review: Review) -> None:
    scores, limits = review.run.assessment.scores, review.run.assessment.placement.thresholds
    rows = (
        ("Ambiguity", "H<sub>I</sub>", scores.ambiguity, "How much the interpretations differ."),
        ("Instability", "H(R|I)", scores.instability, "How much answers vary once the meaning is fixed."),
        ("Spread of answers", "H<sub>R</sub>", scores.result_entropy, "How much all answers differ, for any reason."),
        ("Joint entropy", "H(R, I)", scores.joint_entropy, "The spread of interpretations and answers together."),
        ("Naive instability", "H(R, I) − H<sub>I</sub>", scores.naive_instability, "A baseline that can be negative."),
    )
    lines = [
        f'<tr><td><b>{name}</b> {symbol}<p class="clues-small">{meaning}</p></td><td>{value:.4f}</td></tr>'
        for name, symbol, value, meaning in rows
    ]
    st.html(f'<table class="clues-scores">{"".join(lines)}</table>')
    plain(f"Scores are {scores.convention}, with τ = {scores.tau:g}. Thresholds: {limits.name}.", "small")
