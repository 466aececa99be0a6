"""Whether the regimes predict errors on a team's own questions, and where the thresholds belong."""

import streamlit as st

from clues_core.errors import Refused
from clues_core.ui.panels.evaluation.calibration import calibration_panel
from clues_core.ui.panels.evaluation.reports import progress_panel, report_panel, saved_panel, start_panel
from clues_core.ui.panels.text import plain, problem
from clues_core.ui.routes import page
from clues_core.ui.session import workbench

if chosen := st.query_params.get("evaluation"):
    st.page_link(page("evaluation"), label="All evaluations, and calibration", icon=":material/arrow_back:")
    try:
        if workbench().evaluations.is_running(chosen):
            plain(workbench().evaluations.get(chosen).name, "title")
            plain("The report appears here when every run is done.", "small")
            progress_panel(chosen)
        else:
            report_panel(chosen)
    except Refused as error:
        problem(str(error))
else:
    st.title("Evaluation")
    st.caption(
        "Find out whether the scores predict errors on your own questions, then set the thresholds to suit. "
        "Evaluation runs stay out of the review queue."
    )
    evaluate, calibrate = st.tabs(["Evaluate", "Calibrate"], key="task", on_change="rerun", bind="query-params")
    with evaluate:
        start_panel()
        saved_panel()
    if calibrate.open:
        with calibrate:
            calibration_panel()
