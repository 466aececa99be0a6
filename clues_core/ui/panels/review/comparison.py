"""Two SQL variants side by side."""

from html import escape

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Diff, Listing, Review, Variant
from clues_core.records.sql_evidence import Effect
from clues_core.ui.figures.style import interpretation_colour, regime_colour
from clues_core.ui.panels.result import sample_result
from clues_core.ui.panels.review.query_details import overlap_panel, requested, sql_summary, steps_panel
from clues_core.ui.panels.text import badge, callout, empty_state, interpretation_badge, marked, plain, problem
from clues_core.ui.session import workbench
from clues_core.ui.wording import outcome, shorten

_QUICK_SECONDS = 0.5
_EFFECTS: dict[Effect | None, str] = {
    "whole": badge("Without this, the two agree", regime_colour("II")),
    "some": badge("Changes an answer"),
    None: "",
    "none": badge("Changes nothing on this data"),
}


def comparison_panel(review: Review) -> None:
    variants, pair = _variants(review.id)
    if len(variants) < 2 or pair is None:
        empty_state("Nothing to compare", "This run has only one query, spelling aside. It is shown below.")
        for variant in variants:
            sql_summary(review.sample(variant.samples[0]))
            st.code(variant.sql, language="sql", wrap_lines=True)
            steps_panel(review, variant.samples[0], "only")
        return
    labels = {variant.samples[0]: _label(review, variant) for variant in variants}
    st.caption("Queries with the same SQL, spelling aside, are grouped. The most telling pair is shown first.")
    names = []
    for column, side, opening in zip(st.columns(2), ("Left", "Right"), pair, strict=True):
        start = next(place for place, variant in enumerate(variants) if opening in variant.samples)
        key = f"{side}-of-{review.id}"
        options = list(labels)
        names.append(
            column.selectbox(f"{side} query", options, start, labels.__getitem__, key, persist_state="session")
        )
    try:
        diff = _diff(review.id, *names)
    except CluesError as error:
        problem(str(error))
        left, right = (Listing(text=review.sample(name).sql) for name in names)
    else:
        _choices(review, *names)
        _changes(diff, _effects(review, *names) if diff.meaning else {})
        left, right = diff.left, diff.right
        if not diff.same:
            overlap_panel(review, *names)
    for column, side, name, listing in zip(st.columns(2), ("left", "right"), names, (left, right), strict=True):
        index = review.run.owners[name]
        with column:
            st.html(interpretation_badge(index))
            sample_result(review.sample(name))
            sql_summary(review.sample(name))
            st.html(f'<pre class="clues-sql">{marked(listing.text, listing.spans, interpretation_colour(index))}</pre>')
            steps_panel(review, name, side)


def _label(review: Review, variant: Variant) -> str:
    sample = review.sample(variant.samples[0])
    names = f"{'Queries' if len(variant.samples) > 1 else 'Query'} {', '.join(variant.samples)}"
    return " · ".join(filter(None, (names, shorten(outcome(sample), 30), sample.route)))


def _choices(review: Review, left: str, right: str) -> None:
    before = {decision.key: decision for decision in review.run.reading_of(left).decisions}
    for decision in review.run.reading_of(right).decisions:
        if (old := before.get(decision.key)) and old.value != decision.value:
            callout(f"Left: {old.chosen}. Right: {decision.chosen}.", "note", decision.label)


def _effects(review: Review, left: str, right: str) -> dict[str, Effect]:
    """Quick queries are tried at once. Slow ones wait for a click."""
    samples = review.sample(left), review.sample(right)
    if not all(sample.result for sample in samples):
        return {}
    slow = sum(sample.seconds for sample in samples) > _QUICK_SECONDS
    if slow and not requested("Find the difference that moves the answer", f"effects-{review.id}-{left}-{right}"):
        return {}
    try:
        with st.spinner("Trying each difference…"):
            return workbench().inspection.effects(review.id, left, right)
    except CluesError as error:
        plain(f"What each difference does was not measured. {error}", "small")
        return {}


def _changes(diff: Diff, effects: dict[str, Effect]) -> None:
    if diff.same:
        callout("These are the same query, spelling aside.", "note")
        return
    rows = "".join(
        f"<tr><td>{badge(change.clause)}</td><td>{escape(change.detail)}</td></tr>" for change in diff.changes
    )
    heading, table = "<b>What changes from left to right</b>", f'<table class="clues-changes">{rows}</table>'
    if not diff.meaning:
        st.html(heading + table)
        return
    ranked = sorted(diff.meaning, key=lambda text: list(_EFFECTS).index(effects.get(text)))
    items = "".join(f"<li>{escape(text)} {_EFFECTS[effects.get(text)]}</li>" for text in ranked)
    st.html(f'{heading}<ul class="clues-meaning">{items}</ul>')
    with st.expander(f"Clause by clause ({len(diff.changes)}), including any that the list above leaves out"):
        st.html(table)


# A finished run never changes, so neither do these.
@st.cache_data(max_entries=64, show_spinner="Comparing the queries…")
def _variants(run_id: str) -> tuple[tuple[Variant, ...], tuple[str, str] | None]:
    return workbench().variants(run_id), workbench().telling_pair(run_id)


@st.cache_data(max_entries=256, show_spinner="Comparing the queries…")
def _diff(run_id: str, left: str, right: str) -> Diff:
    return workbench().compare(run_id, left, right)
