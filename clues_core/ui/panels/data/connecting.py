"""The forms that connect a source and import an export, and how each went."""

from pathlib import Path

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records.sources import DateOrder, DecimalMark, ImportReport
from clues_core.ui.panels.data.overview import count, finished, tables_panel
from clues_core.ui.panels.text import callout, problem
from clues_core.ui.session import workbench
from clues_core.workbench.sources import Source

_KINDS = {"path": "File or folder", "url": "Warehouse", "imported": "Imported here", "demo": "Synthetic demo"}
_DATES: dict[DateOrder | None, str] = {None: "As the file shows", "dmy": "Day first", "mdy": "Month first"}
_MARKS: dict[DecimalMark | None, str] = {None: "As the file shows", "point": "Point: 1.5", "comma": "Comma: 1,5"}
_DEMOS = {
    2: "2: with more admissions, readmissions, brand names, drug strengths, smoking status and glucose",
    1: "1: the same patients, without those",
}
_REFUSAL = "data-refusal"
_SENT_ON = "data-sent-to-import"
TAB, IMPORT = "data-tab", "Import files"


def connection_outcome() -> None:
    if refusal := st.session_state.pop(_REFUSAL, ""):
        problem(refusal)
        return
    task = workbench().sources.connecting
    if not task or not (task.running or st.session_state.get("data-connecting") is task):
        return  # somebody else's
    if finished(task, "Testing the source", can_cancel=True) and (done := task.result):
        found = done.overview
        holds = "no person table" if found.persons is None else f"{count(found.persons)} persons"
        text = f"{found.name} has {holds} and {sum(bool(rows) for _, rows in found.sizes)} filled tables."
        if not done.switched:
            callout(f"{text} It is not connected yet.", "good", "It works.")
            return
        lasting = f" This lasts until the app stops. {done.caveat}" if done.caveat else ""
        callout(f"{text} New questions run on it.{lasting}", "good", "Connected.")


def connect_form() -> None:
    imported = workbench().sources.imported()
    kinds = [kind for kind in _KINDS if imported or kind != "imported"]
    kind = st.radio(
        "Source", kinds, format_func=_KINDS.__getitem__, horizontal=True, key="source-kind", persist_state="session"
    )
    with st.form("connect", border=False):
        if kind == "path":
            label = "DuckDB file, or folder of Parquet tables"
            st.text_input(label, key="source-path", help="On the machine that runs the workbench.")
        elif kind == "url":
            example = "postgresql://user:password@host/database"
            st.text_input("URL", key="source-url", type="password", placeholder=example, autocomplete="off")
            st.caption("A URL with a password is forgotten when the app stops. Use an account that can only read.")
        elif kind == "imported":
            st.selectbox("Database", imported, format_func=lambda path: path.stem, key="source-imported")
        else:
            st.radio("Version", list(_DEMOS), format_func=_DEMOS.__getitem__, key="source-demo")
            st.caption("A run is always verified on the version that it was made on.")
        if kind in ("path", "url"):
            with st.container(horizontal=True):
                st.text_input("CDM schema", key="source-cdm", placeholder="The default one")
                st.text_input("Vocabulary schema", key="source-vocabulary", placeholder="The same")
        with st.container(horizontal=True):
            st.form_submit_button("Connect", type="primary", on_click=_submit, args=(kind, False))
            st.form_submit_button("Only test", icon=":material/network_check:", on_click=_submit, args=(kind, True))


def import_form() -> None:
    with st.container():
        if st.session_state.pop(_SENT_ON, False):
            callout("That source is an export, which is imported before it is connected. Press Import.", "note")
    with st.form("import", border=False):
        left, right = st.columns(2)
        source = left.text_input("Folder or zip", key="import-source", help="On the machine that runs the workbench.")
        vocabulary = right.text_input("Athena vocabulary", placeholder="Folder or zip, unless the export has it")
        with st.container(horizontal=True):
            name = st.text_input("Name of the new database", "omop")
            dates = st.selectbox("Dates such as 01/02/2020", list(_DATES), format_func=_DATES.__getitem__)
            decimal = st.selectbox("Decimal mark", list(_MARKS), format_func=_MARKS.__getitem__)
        replace = st.checkbox("Replace a database of this name")
        submitted = st.form_submit_button("Import", type="primary", icon=":material/upload:")
    sources = workbench().sources
    if submitted:
        try:
            sources.start_import(source, name, vocabulary=vocabulary, dates=dates, decimal=decimal, replace=replace)
        except CluesError as error:
            problem(str(error))
    if (task := sources.importing) and finished(task, "Importing", can_cancel=True) and task.result:
        _report(task.result)


def _report(report: ImportReport) -> None:
    callout(f"{len(report.tables)} tables are in {Path(report.path).name}.", "good", "Imported.")
    if workbench().settings.database != report.path:
        st.button("Connect it", type="primary", on_click=_start, args=(Source(report.path), False))
    notes, tables = st.columns([3, 2], gap="medium")
    with notes:
        for note in report.notes:
            callout(note.message, "warning" if note.warning else "note", note.file and f"{note.file}:")
        if not report.notes:
            callout("Every file, column and value was read as it stands.", "note")
    with tables:
        tables_panel((table.name, table.rows) for table in report.tables)


def _submit(kind: str, only_test: bool) -> None:
    state = st.session_state
    if kind == "demo":
        source = Source(demo=state["source-demo"])
    elif kind == "imported":
        source = Source(str(state["source-imported"]))
    else:
        location = state[f"source-{kind}"]
        if kind == "path" and workbench().sources.needs_import(location):
            state.update({"import-source": location, TAB: IMPORT, _SENT_ON: True})
            return
        source = Source(location, state["source-cdm"], state["source-vocabulary"])
    _start(source, only_test)


def _start(source: Source, only_test: bool) -> None:
    try:
        workbench().sources.start_connecting(source, only_test=only_test)
        st.session_state["data-connecting"] = workbench().sources.connecting
    except CluesError as error:
        st.session_state[_REFUSAL] = str(error)
