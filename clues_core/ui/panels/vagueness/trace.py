"""One scored pair: its ratios, both entropy curves, the SQL shaded by token, and each span's part."""

from collections.abc import Callable, Sequence
from html import escape

import streamlit as st

from clues_core.errors import Refused
from clues_core.records.vagueness import Score, Token, Trace
from clues_core.sql.parsing import excerpt
from clues_core.ui.figures.style import tint
from clues_core.ui.figures.vagueness import CLEAR, VAGUE, entropy_curves
from clues_core.ui.panels.result import chart
from clues_core.ui.panels.text import badge, callout, plain, problem
from clues_core.vagueness.examples import faint_signal
from clues_core.vagueness.pairs import remarked
from clues_core.vagueness.report import figure
from clues_core.vagueness.scores import METHOD, most_open, owners, score

_SHADES: dict[str, Callable[[Token], float]] = {
    "Difference": lambda token: token.vague - token.clear,
    "Clear": lambda token: -token.clear,  # the sign picks the colour
    "Vague": lambda token: token.vague,
}
_DARKEST = 2.5  # nats. Fixed, so that a slight difference never looks like a large one
_SOURCES = {"marked": "The spans were marked.", "diff": "The spans come from the diff with the rival SQL.", "none": ""}


def trace_panel(trace: Trace, key: str, names: Sequence[str] = ("Clear", "Vague")) -> None:
    pair = trace.pair
    for column, name, text, colour in zip(st.columns(2), names, (pair.clear, pair.vague), (CLEAR, VAGUE), strict=True):
        column.html(f'{badge(name, colour)}<p class="clues-reading">{escape(text)}</p>')
    if trace.error:
        callout(trace.error, "problem", "Not scored.")
        return
    top, (left, right) = st.container(), st.columns(2)
    with right:
        table = st.container()
        trace = _with_own_spans(trace, key)
    found = score(trace)
    with top:
        _headline(trace, found)
        chart(entropy_curves(trace), f"curves-{key}")
    with left:
        shade = st.segmented_control("Shade by", list(_SHADES), default="Difference", required=True, key=f"by-{key}")
        st.html(f'<pre class="clues-sql">{shaded(trace, _SHADES[shade])}</pre>')
        plain(
            "Orange stands for the vague wording, blue for the clear; stronger is more doubt. Spans are underlined.",
            "small",
        )
    with table:
        _spans(found)
    covered = f"Those hold {figure(found.covered, '.1%')} of the probability here."
    plain(f"Scored by {trace.model}. {METHOD} {covered} {_SOURCES[trace.pair.spans_from]}", "small")


def shaded(trace: Trace, value: Callable[[Token], float]) -> str:
    parts, done = [], 0
    for token, owner in zip(trace.tokens, owners(trace.tokens, trace.pair.spans), strict=True):
        if token.end <= done:
            continue  # a further byte of a character that is drawn already
        nats = value(token)
        style = f"background:{tint(VAGUE if nats > 0 else CLEAR, round(0.7 * min(1.0, abs(nats) / _DARKEST), 3))}"
        text = trace.pair.sql[done : token.end]
        style += ";border-bottom:2px solid" * (owner is not None and not text.isspace())
        title = f"Clear {token.clear:.2f}, vague {token.vague:.2f} nats"
        parts.append(f'<span style="{style}" title="{title}">{escape(text)}</span>')
        done = token.end
    return "".join(parts).replace("\n", "&#10;")  # st.html strips the indentation that lines share


def _with_own_spans(trace: Trace, key: str) -> Trace:
    hint = "The trace covers every token, so no model is called. The saved score and the export stay as they are."
    typed = st.text_area("Try other spans", key=f"spans-{key}", placeholder="Text from the SQL, one a line", help=hint)
    try:
        return trace.replace(pair=remarked(trace.pair, typed.splitlines())) if typed.strip() else trace
    except Refused as error:
        problem(f"{error} The figures are still those of the saved spans.")
        return trace


def _headline(trace: Trace, found: Score) -> None:
    figures = [(found.ratio, "in the spans")] * bool(found.spans)
    figures.append((found.unmasked_ratio, "over the whole SQL"))
    # Not in columns: under the two wordings, each figure would read as the score of the one above it.
    with st.container(horizontal=True, border=True, vertical_alignment="center", gap="medium"):
        st.html('<p class="clues-body">Vague ÷ clear</p>', width="content")
        for value, name in figures:
            st.html(f'<div class="clues-figure"><b>{figure(value)}</b> <span>{name}</span></div>', width="content")
    faint = faint_signal(trace, found)
    if span := most_open(found):
        rise = f"“{excerpt(span.text, 120)}”, where entropy goes from {span.clear:.2f} to {span.vague:.2f} nats."
        plain(f"{'Largest rise' if faint else 'Most open'}: span {found.spans.index(span) + 1}, {rise}")
    elif found.spans:
        plain("The vague wording adds entropy to no span.")
    if faint:
        callout(faint, "note")
    for warning in found.warnings:
        callout(warning, "warning", "Warning.")
    for note in trace.pair.notes:
        callout(note, "note", "Note.")


def _spans(found: Score) -> None:
    if not found.spans:
        return
    rows = [
        (f"{n}. {excerpt(s.text, 120)}", f"{s.clear:.2f}", f"{s.vague:.2f}", figure(s.ratio), figure(s.share, ".0%"))
        for n, s in enumerate(found.spans, start=1)
    ]
    head = "".join(f"<th>{name}</th>" for name in ("Span", "Clear", "Vague", "Ratio", "Share"))
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    st.html(f'<table class="clues-steps"><tr>{head}</tr>{body}</table>')
    plain("Sums in nats. The share is of the vague wording's entropy in all spans.", "small")
