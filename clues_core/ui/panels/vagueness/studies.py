"""Starting to score pairs, following the work, and reading the scores of a file."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from clues_core.errors import CluesError, Refused
from clues_core.records.vagueness import Findings, Study
from clues_core.ui.figures.vagueness import distribution
from clues_core.ui.panels.listing import one_page, saved_row
from clues_core.ui.panels.result import chart
from clues_core.ui.panels.text import callout, empty_state, plain, problem
from clues_core.ui.panels.vagueness.trace import trace_panel
from clues_core.ui.panels.waiting import waited_for
from clues_core.ui.session import workbench
from clues_core.ui.wording import shorten
from clues_core.vagueness import examples, report

_LINE = '{"clear": "Who was born before 1950?", "vague": "Who is old?", "sql": "SELECT … < 1950", "spans": ["< 1950"]}'


def scorer_choice(key: str) -> bool | None:
    """Whether the local model is to score, or None where nothing can."""
    scorers = workbench().vagueness.scorers()
    if not scorers:
        callout(
            "The score is read from a model's log-probabilities and is never estimated. Run “make local” for a small "
            "model on this machine, or name a llama.cpp or vLLM server on the Settings page.",
            "note",
            "No model can score here yet.",
        )
        return None
    local = next(iter(scorers))
    if len(scorers) > 1:
        names = {False: "The named model", True: "Local model"}
        local = st.radio("Score with", list(scorers), format_func=names.__getitem__, horizontal=True, key=f"with-{key}")
    after = "The first use downloads it, 0.7 GB for the default." if local else "The questions and the SQL go there."
    plain(f"The model is {scorers[local]}. {after}", "small")
    return local


def pair_panel() -> None:
    left, right = st.columns(2)
    fields = {
        "clear": left.text_area("Clear question", placeholder="How many patients were born before 1950?"),
        "vague": right.text_area("Vague question", placeholder="How many patients are old?"),
        "sql": left.text_area("The SQL that both mean", key="sql-edit-pair", height=170),
    }
    with right:
        ways = {"marked": "Mark them", "diff": "Derive them from a diff"}
        if st.radio("Spans", list(ways), format_func=ways.__getitem__, horizontal=True) == "marked":
            spans = st.text_area("The parts of the SQL that the wording affects, one a line", key="sql-edit-spans")
            given = {"spans": spans.splitlines()}
        else:
            given = {"other_sql": [st.text_area("The SQL of another reading", key="sql-edit-rival")]}
    with st.expander("Tables or notes for the model"):
        fields["context"] = st.text_area("It reads these before either question", placeholder="Table: person(…)")
    local = scorer_choice("pair")
    if st.button("Score the pair", type="primary", icon=":material/play_arrow:", disabled=local is None):
        _start(lambda: workbench().vagueness.add_pair({**fields, **given}, local=bool(local)), bool(local))


def file_panel() -> None:
    file = st.file_uploader("Pairs in JSON Lines, CSV or xlsx")
    st.code(_LINE, language="json", wrap_lines=True)
    st.caption("A table has the same names in its header. In place of spans, `other_sql` gives a query to diff with.")
    local = scorer_choice("file")
    with st.container(horizontal=True):
        go = st.button(
            "Score the file", type="primary", icon=":material/play_arrow:", disabled=local is None or not file
        )
        st.download_button("Download the example pairs", examples.pairs_file(), "pairs.jsonl")
    if go and file:
        _start(lambda: workbench().vagueness.add_file(file.getvalue(), name=file.name, local=bool(local)), bool(local))


def saved_panel() -> None:
    saved = workbench().vagueness.newest()
    for study in one_page(saved, "studies"):
        if saved_row(study, f"{study.done:,} of {study.total:,} scored"):
            _open(study.id)
    if not saved:
        empty_state("Nothing is scored yet", "Score a pair or a file, or a run's question on the Review page.")


def is_settled(study: Study) -> bool:
    """Draws the progress, or why the work stopped. True unless it is under way."""
    scoring = workbench().vagueness
    if scoring.task(study.id):
        _progress(study.id)
        return False
    if not study.finished:
        if scoring.findings(study.id).study != study:  # it ended while this page was being drawn
            st.rerun()
        callout(study.problem or "The work was interrupted, or runs in another process.", "problem", "Not finished.")
        if st.button("Resume", icon=":material/play_arrow:"):
            scoring.start(study.id)
            st.rerun()
    return True


def findings_panel(found: Findings) -> None:
    id = found.study.id
    if found.notes:
        callout(" ".join(found.notes), "note")
    if not found.traces:
        return
    if found.study.total == 1:
        trace_panel(found.traces[0], id)
        return
    # The examples are there to explain one pair, and a file is scored for its spread.
    first, second = st.container(), st.container()
    one, overview = (first, second) if id == examples.EXAMPLES else (second, first)
    with overview:
        _overview(found)
    with one:
        if id != examples.EXAMPLES:
            st.subheader("One pair", anchor=False)
        names = [
            f"{n}. {shorten(trace.pair.label or trace.pair.vague, 90)} · {report.figure(score.ratio)}"
            for n, trace, score in report.within(found)
        ]
        index = st.selectbox("Pair", range(len(names)), format_func=names.__getitem__, key=f"pair-{id}")
        trace = found.traces[index]
        harmless = id == examples.EXAMPLES and examples.is_paraphrase(trace)
        trace_panel(trace, f"{id}-{index}", ("Clear", "Harmless paraphrase" if harmless else "Vague"))


def _overview(found: Findings) -> None:
    if not found.spread:
        return
    id = found.study.id
    st.subheader("All pairs", anchor=False)
    plain(report.spread_text(found.spread))
    drawing, controls = st.columns([3, 1])
    least = controls.number_input("Lowest ratio", 0.0, value=None, step=0.1, placeholder="Any", key=f"least-{id}")
    most = controls.number_input("Highest ratio", 0.0, value=None, step=0.1, placeholder="Any", key=f"most-{id}")
    try:
        items = report.within(found, least, most)
    except Refused as error:
        problem(str(error))
        return
    with drawing:
        chart(distribution([s.ratio for s in found.scores if s.ratio is not None], least, most), f"spread-{id}")
    with controls:
        plain(f"{len(items):,} of {len(found.traces):,} pairs are kept.")
        for name, suffix in (("JSON Lines", "jsonl"), ("CSV", "csv")):
            content = partial(report.exported, items, table=suffix == "csv")
            st.download_button(f"Export as {name}", content, f"vagueness.{suffix}", disabled=not items, width="stretch")
    rows = [
        {"Pair": n, "Ratio": s.ratio, "Whole SQL": s.unmasked_ratio, "Reworded": t.pair.vague, "Clear": t.pair.clear}
        | {"Warnings": " ".join(filter(None, (t.error, *s.warnings)))}
        for n, t, s in items
    ]
    two_places, text = st.column_config.NumberColumn(format="%.2f", width=80), st.column_config.TextColumn(width=300)
    columns = {"Pair": st.column_config.NumberColumn(width=50), "Ratio": two_places, "Whole SQL": two_places}
    warnings = text if any(row["Warnings"] for row in rows) else None
    # Text wraps only in rows that are over 4 rem high.
    layout = columns | {"Reworded": text, "Clear": text, "Warnings": warnings}
    st.dataframe(rows, hide_index=True, column_config=layout, row_height=66)


@st.fragment(run_every=0.5)
def _progress(id: str) -> None:
    if not (task := workbench().vagueness.task(id)):
        st.rerun()
    with st.container(border=True):
        st.progress(task.share)
        plain(task.message or "Starting")
        st.caption("You can leave or reload this page. The scoring goes on.")
        st.button("Cancel", icon=":material/stop:", on_click=workbench().vagueness.cancel, args=(id,))


def _start(add: Callable[[], str], local: bool) -> None:
    try:
        if not local:  # before the page is left, so that the form is kept
            waited_for(workbench().vagueness.check_endpoint, "Asking the endpoint…")
        _open(workbench().vagueness.start(add()))
    except CluesError as error:
        problem(str(error))


def _open(id: str) -> None:
    st.query_params["study"] = id
    st.rerun()
