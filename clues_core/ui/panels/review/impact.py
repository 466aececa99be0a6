"""Which choices, and which words, move the number."""

from collections.abc import Callable
from html import escape

import streamlit as st

from clues_core.cohort.decisions import CATALOGUE
from clues_core.errors import CluesError
from clues_core.records import Draft, Review
from clues_core.records.evidence import CellChange, Impact, Lever, Outcome
from clues_core.review.labels import cell_text, column_label
from clues_core.review.masking.sheet import WITHHELD
from clues_core.ui.figures.evidence import tornado
from clues_core.ui.figures.style import interpretation_colour
from clues_core.ui.panels.result import chart
from clues_core.ui.panels.review.requests import asked, is_quick, which_interpretation
from clues_core.ui.panels.review.vagueness import vagueness_panel
from clues_core.ui.panels.review.views import folded
from clues_core.ui.panels.text import empty_state, plain, problem
from clues_core.ui.seen import own_change, seen, showing
from clues_core.ui.session import start_run, workbench

Choose = Callable[[str, str], None]


def impact_panel(review: Review) -> None:
    _choices(review, which_interpretation(review, "impact"))
    if box := folded(review.id, "Vagueness", "Which words leave the SQL open?"):
        with box:
            vagueness_panel(review)


def _choices(review: Review, index: int) -> None:
    if not review.run.is_defined(index):
        empty_state("This answer has no definition", "Choices can be tried only where a definition gives the answer.")
        return
    meaning = "Runs the question again with each decision changed in turn."
    if not (is_quick(review) or asked(f"impact-{review.id}", "Try every choice", meaning)):
        return

    def choose(key: str, value: str) -> None:
        start_run(workbench().evidence.choose(review.id, index, key, value).id)

    try:
        with st.spinner("Trying every choice"):
            found = workbench().evidence.impact(review.id, index)
        _impact(found, index, choose, review.id)
    except CluesError as error:
        problem(str(error))


def draft_impact(draft: Draft) -> None:
    """Before the run: settles the first interpretation by the choices that matter."""
    interpretation = draft.interpretations[0]
    if not draft.traits.planned or not any(len(decision.options) > 1 for decision in interpretation.decisions):
        return
    if not asked(f"impact-{draft.id}", "Which choices move the number?", "Tries each decision of interpretation 1."):
        return

    def choose(key: str, value: str) -> None:
        name = f"draft-{draft.id}"
        own_change(name, workbench().decide(draft.id, 0, key, value, seen(name)))
        st.rerun()

    st.subheader("What moves the number of interpretation 1", anchor=False)
    try:
        _impact(workbench().evidence.impact_of(interpretation), 0, choose, draft.id)
    except CluesError as error:
        problem(str(error))


def _impact(found: Impact, index: int, choose: Choose, owner: str) -> None:
    if not found.levers:
        empty_state("There is no choice to try", "This definition leaves no decision open that bears on its total.")
        return
    # An option that could not be tried may move the number too.
    moving = [lever for lever in found.levers if lever.moves or any(one.problem for one in lever.outcomes)]
    if not moving:
        empty_state("No choice moves this number", "Every option of every decision gives the same answer on this data.")
        return
    questions, picture = st.columns([2, 3], gap="medium")
    with picture:
        if figure := tornado(found, interpretation_colour(index)):
            chart(figure, "tornado", alt="The answer under each other choice")
        for title, levers in (
            ("Settled by the team", [lever for lever in moving if lever.settled]),
            ("No effect on this data", [lever for lever in found.levers if lever not in moving]),
        ):
            if levers:
                plain(f"{title}: {' '.join(lever.question for lever in levers)}", "small")
        plain(found.remark, "small")
    with questions:
        for lever in moving:
            if not lever.settled:
                _question(lever, choose, f"{owner}-{index}-{lever.key}-{lever.chosen}")


def _change(change: CellChange) -> str:
    row = ", ".join(f"{column_label(name)} {cell_text(value, 'label')}" for name, value in change.row)
    before, after = ("a masked figure" if c == WITHHELD else cell_text(c) for c in (change.before, change.after))
    figures = f"{column_label(change.column)} from {before} to {after}".strip()
    return f"for {row}, it takes {figures}." if row else f"it takes {figures}."


def _answer(outcome: Outcome) -> str:
    if outcome.problem:
        return "not available"
    return "the figure is masked" if outcome.answer == WITHHELD else f"**{cell_text(outcome.answer)}** {outcome.unit}"


def _question(lever: Lever, choose: Choose, key: str) -> None:
    # The options of "reference" are the question's own terms, which a widget would read as Markdown.
    own_words = lever.key != "reference"
    labels = {
        o.value: f"{o.label if own_words else f'Event {n}'}: {_answer(o)}" for n, o in enumerate(lever.outcomes, 1)
    }
    with st.container(border=True):
        st.html(f"<b>{escape(lever.question)}</b>")
        at = list(labels).index(lever.chosen)
        value = st.radio(lever.question, list(labels), at, labels.__getitem__, key=key, label_visibility="collapsed")
        for n, outcome in enumerate(lever.outcomes, 1):
            if outcome.problem or not own_words:
                plain(outcome.problem or f"Event {n}: {outcome.label}", "small")
            if outcome.change:
                plain(f"{outcome.label}: {_change(outcome.change)}", "small")
        with st.container(horizontal=True, gap="xsmall"):
            use = st.button("Use this", key=f"use-{key}", disabled=value == lever.chosen)
            general = own_words and lever.key in CATALOGUE
            keep = general and st.button("Make it the team's default", key=f"keep-{key}", type="tertiary")
    defaults = showing("defaults", workbench().definitions.defaults())
    if keep:
        workbench().definitions.set_default(lever.key, value, seen=defaults)
    if (use or keep) and value != lever.chosen:
        choose(lever.key, value)
    elif keep:
        st.rerun()
