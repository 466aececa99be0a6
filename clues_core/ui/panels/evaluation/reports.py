"""Starting an evaluation, following it, and reading its report."""

import json
from collections.abc import Iterable, Sequence
from html import escape

import streamlit as st

from clues_core.errors import Refused
from clues_core.evaluation import tables
from clues_core.evaluation.report import TAUS
from clues_core.records.evaluation import Report
from clues_core.ui.figures.evaluation import errors_caught, regime_scatter, roc_curves
from clues_core.ui.panels.listing import saved_row
from clues_core.ui.panels.result import chart
from clues_core.ui.panels.text import callout, empty_state, plain, problem
from clues_core.ui.session import workbench
from clues_core.workbench.evaluations import REVIEWS

_EXAMPLE = "Questions on the demo data. Unless a model is set up or compared, a small model's recorded SQL is scored."
_FORMATS = {
    "A question with its gold query": '{"question": "How many patients are there?", "gold_sql": "SELECT …"}',
    "SQL written elsewhere": '{"question": "…", "interpretations": [{"text": "…", "gold_sql": "…", "sql": ["…"]}]}',
    "A run that is already scored": '{"ambiguity": 0.3, "instability": 0.01, "result_entropy": 0.4, "failed": true}',
    "An open question, as in AmbigQA": (
        '{"question": "…", "annotations": [{"qaPairs": [{"question": "…", "answer": ["…"]}, …]}]}'
    ),
}


def start_panel() -> None:
    file = st.file_uploader("A benchmark in JSON Lines", type=["jsonl", "json", "ndjson", "txt"])
    with st.expander("What a line looks like"):
        for title, line in _FORMATS.items():
            st.caption(title)
            st.code(line, language="json", wrap_lines=True)
    with st.expander("Compare configurations"):
        st.caption("Every combination runs every question. An empty field keeps the current setting.")
        left, right = st.columns(2)
        models = ["planner", *filter(None, [workbench().settings.model])]
        compare: dict[str, Sequence[object]] = {
            "model": left.multiselect("Models", models, accept_new_options=True),
            "temperature": right.multiselect("Temperatures", ["0", "0.7", "1", "1.5", "2"], accept_new_options=True),
            "disambiguation": left.multiselect("Disambiguation", ["on", "off"]),
            "retrieval": right.multiselect("Retrieved examples", [0, 1, 2, 3, 5]),
        }
        limit = left.number_input("Only the first rows", min_value=1, value=None, placeholder="All")
    with st.container(horizontal=True):
        own = st.button("Evaluate", type="primary", icon=":material/play_arrow:", disabled=not file)
        example = st.button("Run the example", help=_EXAMPLE)
        if st.button("Use the review decisions", help="Approvals and rejections serve as the labels."):
            _open(REVIEWS)
    if example or (own and file):
        evaluations = workbench().evaluations
        content, name = (file.getvalue(), file.name) if own and file else (evaluations.example(), "Example benchmark")
        try:
            _open(evaluations.start(content, name=name, compare=compare, limit=limit))
        except Refused as error:
            problem(str(error))


def saved_panel() -> None:
    st.subheader("Saved evaluations", anchor=False)
    saved = workbench().evaluations.newest()
    for one in saved[:30]:
        if saved_row(one, f"{one.done:,} of {one.total:,} runs"):
            _open(one.id)
    if not saved:
        empty_state("No evaluations yet", "Upload questions with gold SQL above, or run the example.")


@st.fragment(run_every=0.5)
def progress_panel(id: str) -> None:
    evaluations = workbench().evaluations
    if not evaluations.is_running(id):
        st.rerun()
    found = evaluations.get(id)
    with st.container(border=True):
        st.progress(found.done / found.total, f"{found.done} of {found.total} runs done")
        st.caption("You can leave or reload this page. The evaluation goes on.")
        st.button("Cancel", icon=":material/stop:", on_click=evaluations.cancel, args=(id,))


def report_panel(id: str) -> None:
    evaluations = workbench().evaluations
    found = None if id == REVIEWS else evaluations.get(id)
    if found and found.problem:
        callout(found.problem, "problem", "It stopped.")
    # Decisions change at any time; an evaluation only with its progress or the thresholds.
    state = (found.done, workbench().thresholds.active().name) if found else None
    top = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        tau = st.selectbox("Tolerance, τ", TAUS, index=TAUS.index(10), format_func="{:g}".format, width=110)
        medians = st.toggle("Split at pooled medians, as in the paper")
    report = _cached(id, state, medians, tau) if state else evaluations.report(id, medians=medians, tau=tau)
    with top:
        plain(report.name, "title")
        if report.runs:
            plain(f"{tables.headline(report)} Accuracy is {tables.interval(report.accuracy, '.1%')}.")
            if report.notes:
                callout(" ".join(report.notes), "note")
    if report.runs:
        _figures(report)
        st.download_button("Download as JSON", json.dumps(report.model_dump(mode="json")), "evaluation.json")
    else:
        advice = "Approve or reject some runs first." if id == REVIEWS else "Mend the cause, and evaluate again."
        empty_state("No run has a label", advice)
    grids(tables.skipped(report))


def grids(found: Iterable[tables.Grid]) -> None:
    """Plain HTML, so that long cells wrap and none is read as Markdown."""

    def row(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    for grid in found:
        st.subheader(grid.title, anchor=False)
        body = row(grid.header, "th") + "".join(row(cells, "td") for cells in grid.rows)
        st.html(f'<div class="clues-grid"><table>{body}</table></div>')
        if grid.caption:
            plain(grid.caption, "small")


def _figures(report: Report) -> None:
    prediction, regimes, compared, sweep = st.tabs(["Failure prediction", "Regimes", "Configurations", "Tau"])
    with prediction:
        if report.roc:
            left, right = st.columns(2)
            with left:
                chart(roc_curves(report), "roc")
            with right:
                chart(errors_caught(report), "caught")
        else:
            empty_state(
                "No curves yet",
                "They show how well the scores pick out the wrong runs, so they take several wrong and several right "
                "ones. Evaluate more questions, or SQL that a model wrote.",
            )
        grids([*tables.safeguards(report), *tables.prediction(report)])
    with regimes:
        chart(regime_scatter(report), "scatter")
        plain("Positions follow the scores alone. A larger marker holds more runs.", "small")
        grids(tables.regimes(report))
    with compared:
        grids(tables.configurations(report))
        if not report.configurations:
            empty_state("One configuration", "Choose several under “Compare configurations” when you evaluate.")
    with sweep:
        grids(tables.sweep(report))
        if not tables.sweep(report):
            empty_state("No sweep", "Comparing values of τ takes both wrong and right runs, from a file of questions.")


@st.cache_resource(max_entries=8, show_spinner="Drawing the bootstrap samples")
def _cached(id: str, state: object, medians: bool, tau: float) -> Report:
    return workbench().evaluations.report(id, medians=medians, tau=tau)


def _open(id: str) -> None:
    st.query_params["evaluation"] = id
    st.rerun()
