"""What was counted: the design, the attrition, the concepts and Table 1."""

from html import escape
from itertools import groupby

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Review
from clues_core.ui.figures.evidence import funnel_chart
from clues_core.ui.figures.style import interpretation_colour
from clues_core.ui.panels.design import design_panel
from clues_core.ui.panels.result import chart
from clues_core.ui.panels.review.cohort import cohort_box
from clues_core.ui.panels.review.concepts import concepts_panel
from clues_core.ui.panels.review.groups import baseline_table
from clues_core.ui.panels.review.query_details import steps_panel
from clues_core.ui.panels.review.requests import asked, is_quick, which_interpretation
from clues_core.ui.panels.review.views import folded, part
from clues_core.ui.panels.text import plain, problem
from clues_core.ui.session import workbench

_MASKED = "A step is masked where its count, or its gap to another step, is too small to show. "


def counted_panel(review: Review) -> None:
    design_panel([reading.definition for reading in review.run.interpretations], most_rows=10)
    with part(review.id, "Who is counted"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader("Attrition", anchor=False)
            index = which_interpretation(review, "funnel")
        _attrition(review, index)
    if box := folded(review.id, "Concepts", "Concepts"):
        with box:
            concepts_panel(review)
    whose = f" of interpretation {index + 1}" * (len(review.answers) > 1)
    definition = review.run.interpretations[index].definition
    named = bool(definition and definition.covariates) and is_quick(review)
    if review.run.is_defined(index) and (box := folded(review.id, "Table 1", f"Table 1{whose}", wanted=named)):
        with box:
            baseline_table(review, index)
    cohort_box(review)


def _attrition(review: Review, index: int) -> None:
    if not review.run.is_defined(index):
        label = review.answers[index].sample or f"{index + 1}.1"
        plain(f"This SQL has no definition, so the WITH steps of query {label} stand in for its criteria.", "small")
        steps_panel(review, label, "funnel")
        return
    meaning = "Shows how many patients each criterion leaves."
    if not (is_quick(review) or asked(f"funnel-{review.id}", "Count each step", meaning)):
        return
    try:
        with st.spinner("Counting each step"):
            found = workbench().evidence.funnel(review.id, index)
    except CluesError as error:
        problem(str(error))
        return
    for number, (group, steps) in enumerate(groupby(found.steps, lambda step: step.group)):
        if group:
            st.html(f"<b>{escape(group)}</b>")
        figure = funnel_chart(found.replace(steps=tuple(steps)), interpretation_colour(index))
        chart(figure, f"funnel{number or ''}", alt="The patients left after each criterion")
    records = f"Records are the {found.records_of} of the patients who are left. " if found.records_of else ""
    masked = any(isinstance(step.persons, str) for step in found.steps)
    plain(records + _MASKED * masked + found.remark, "small")
