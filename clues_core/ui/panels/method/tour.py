"""One real run per regime, a step at a time, and then a flaw that no regime shows."""

from collections.abc import Callable
from html import escape
from itertools import product

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from clues_core.records import Regime, Review
from clues_core.ui.figures.graph import graph_figure
from clues_core.ui.figures.heatmaps import schur_heatmap, system_heatmap
from clues_core.ui.figures.plane import regime_plane
from clues_core.ui.figures.style import interpretation_colour
from clues_core.ui.panels.result import chart, sample_result
from clues_core.ui.panels.review.scores import sample_label, score_cards
from clues_core.ui.panels.review.verdict import answer_cards, banner
from clues_core.ui.panels.source import data_label
from clues_core.ui.panels.text import callout, empty_state, interpretation_badge, marked, notices, plain, regime_badge
from clues_core.ui.routes import page
from clues_core.ui.session import workbench
from clues_core.ui.wording import REGIME_NAMES, REGIME_STEPS, author_name, distinguishing_spans

_HEIGHT = 370  # of a figure, so that a step fits a laptop's screen
_EXAMPLES = {f"{regime} · {name}": regime for regime, name in REGIME_NAMES.items()}
_FLAW = "A shared flaw"
_REMEDIES: dict[Regime, str] = {
    "I": "Nothing points to doubt, so nobody is interrupted. A person can still read the SQL and approve it.",
    "II": "More SQL would not help: only the asker knows which reading was meant. One click settles it.",
    "III": "Asking again would not help: the meaning is fixed. A reviewer compares the queries and signs one.",
    "IV": "The asker settles the meaning, and a reviewer checks the SQL. Only a stale approval is more urgent.",
}


def tour_panel() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        example = _choice("Example", [*_EXAMPLES, _FLAW], "example")
        st.space("stretch")
        step = st.session_state.get("step") or st.query_params.get("step")
        _turner(example, step if step in _STEPS else next(iter(_STEPS)))
    with st.spinner("Running the example on the demo data…"):
        review = workbench().tour.flawed() if example == _FLAW else workbench().tour.example(_EXAMPLES[example])
    if review is None:
        empty_state("No example lands in this regime", "The playground shows what it would look like.")
        return
    run = review.run
    with st.container(border=True):
        question, steps = (st, None) if example == _FLAW else st.columns([11, 13], vertical_alignment="center")
        source = f"{author_name(run)} · {data_label(run.data)}"
        question.html(
            f'<p class="clues-lead">{regime_badge(run.assessment.placement.regime)} {escape(run.question)}</p>'
            f'<p class="clues-small">{escape(source)}</p>'
        )
        if steps is None:
            _shared_flaw(review)
            return
        with steps.container(horizontal_alignment="right"):
            step = _choice("Step", list(_STEPS), "step")
        _STEPS[step](review)


def _choice(label: str, options: list[str], key: str) -> str:
    return st.segmented_control(
        label,
        options,
        default=options[0],
        required=True,
        key=key,
        bind="query-params",
        persist_state="session",
        label_visibility="collapsed",
    )


def _turner(example: str, step: str) -> None:
    stops = [{"example": one, "step": other} for one, other in product(_EXAMPLES, _STEPS)]
    stops.append({"example": _FLAW})
    here = len(stops) - 1 if example == _FLAW else stops.index({"example": example, "step": step})
    go = st.session_state.update
    st.button("Back", icon=":material/arrow_back:", disabled=not here, on_click=go, args=(stops[here - 1],))
    label, following = "Next", {"part": "Playground"}
    if stops[here + 1 :]:
        following = stops[here + 1]
    if example == _FLAW or step == list(_STEPS)[-1]:
        label = "Next example" if "example" in following else "To the playground"
    st.button(label, key="next", type="primary", icon=":material/arrow_forward:", on_click=go, args=(following,))


def _stage(title: str, text: str) -> tuple[DeltaGenerator, DeltaGenerator]:
    """The words on the left and the picture on the right."""
    words, picture = st.columns([2, 3], gap="large")
    words.markdown(f"#### {title}\n{text}", anchors=False)
    return words, picture


def _interpretations(review: Review) -> None:
    texts = [interpretation.text for interpretation in review.run.interpretations]
    words, picture = _stage(
        "What could the question mean?",
        "Before any SQL is written, the question is spelled out in each way that it can be read. "
        "The more these interpretations differ, the more **ambiguous** it is.",
    )
    with words:
        found = f"it has {len(texts)} interpretations. The highlighted words set them apart"
        callout(f"{found if len(texts) > 1 else 'it has one interpretation'}.", "note", "In this example")
    for index, spans in enumerate(distinguishing_spans(texts)):
        text = marked(texts[index], spans, interpretation_colour(index))
        picture.container(border=True).html(f'{interpretation_badge(index)}<p class="clues-reading">{text}</p>')


def _answers(review: Review) -> None:
    run = review.run
    words, picture = _stage(
        "Does the SQL give one answer?",
        "Each interpretation gets several queries, and all are run. "
        "If the queries of one interpretation give different answers, or fail, the SQL is **unstable**.",
    )
    with words:
        lines = (
            f"<tr><td>{interpretation_badge(index)}</td><td>{escape(answer.agreement)}</td></tr>"
            for index, answer in enumerate(review.answers)
        )
        st.html(f'<table class="clues-scores">{"".join(lines)}</table>')
        if run.replay:
            plain("A small language model wrote this SQL earlier. It has been run and scored afresh.", "small")
        _mistake(review)
    with picture:
        chart(graph_figure(run, tallest=_HEIGHT - 30), "tour-graph", alt="Interpretations and their answers")
        st.caption("Arcs join things that are alike: the thicker, the more. A cross is a failed query.")
    with st.expander("Read the SQL"):
        name = st.selectbox("Query", list(run.samples), format_func=lambda name: sample_label(run, name), width=520)
        sample_result(run.samples[name])
        st.code(run.samples[name].sql, language="sql", wrap_lines=True)


def _likeness(review: Review) -> None:
    words, picture = _stage(
        "How alike is everything?",
        "Every pair gets a likeness from 0 (faint) to 1 (strong). Together they form the table **W**.\n"
        "- **Top left:** interpretations against each other. Faint cells mean ambiguity.\n"
        "- **Bottom right:** answers against each other. Each interpretation should make one solid square.\n"
        "- **The other two:** which answer belongs to which interpretation.",
    )
    words.caption("Hover over a cell to name its pair.")
    with picture:
        chart(system_heatmap(review.run, _HEIGHT), "tour-w", alt="Similarities of all interpretations and answers")


def _remainder(review: Review) -> None:
    words, picture = _stage(
        "What is left unexplained?",
        "Answers to different interpretations may well differ, and that is no fault of the SQL. "
        "So the part of W that follows from the interpretations is taken out. What remains is the table **S**.\n\n"
        "Queries that agree get equal rows. A row that stands out from its interpretation's others is instability.",
    )
    words.caption("S is the Schur complement of W, with its negative eigenvalues removed.")
    with picture:
        figure = schur_heatmap(review.run, _HEIGHT, projected=True)
        chart(figure, "tour-s", alt="What the interpretations do not explain")


def _scores(review: Review) -> None:
    words, picture = _stage(
        "Two scores, four regimes",
        "Each score says how far a table falls apart into separate groups: 0 is one group. "
        "Ambiguity comes from the interpretations, and instability from S.",
    )
    with words:
        score_cards(review.run.assessment)
    with picture:
        chart(regime_plane(review.run, height=_HEIGHT), "tour-plane", alt="This run's ambiguity and instability")


def _action(review: Review) -> None:
    regime = review.run.assessment.placement.regime
    assert regime
    words, picture = _stage(REGIME_STEPS[regime], _REMEDIES[regime])
    words.page_link(page("ask"), label="Try a question of your own", icon=":material/chat_bubble:")
    with picture:
        banner(review)
    answer_cards(review)
    _mistake(review)
    notices(review.run.notices)


def _mistake(review: Review) -> None:
    if (regime := review.run.assessment.placement.regime) and (mistake := workbench().tour.mistake(regime)):
        callout(mistake, "note", "The mistake:")


def _shared_flaw(review: Review) -> None:
    words, picture = _stage(
        "Queries can agree on a flawed design",
        "Both scores are low, since every query follows the same plan. So the plan is checked too: "
        "each check mends one flaw, runs the mended plan, and speaks if the answer moves.",
    )
    words.page_link(page("ask"), label="Try a question of your own", icon=":material/chat_bubble:")
    with picture:
        banner(review)
    notices(review.run.notices)
    answer_cards(review)


_STEPS: dict[str, Callable[[Review], None]] = {
    "Meanings": _interpretations,
    "Answers": _answers,
    "Likeness": _likeness,
    "Remainder": _remainder,
    "Scores": _scores,
    "Action": _action,
}
