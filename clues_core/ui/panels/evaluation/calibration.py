"""New thresholds: their effect first, then a name."""

import streamlit as st

from clues_core.errors import Refused
from clues_core.evaluation import tables
from clues_core.ui.panels.evaluation.reports import grids
from clues_core.ui.panels.text import callout, empty_state, plain, problem
from clues_core.ui.session import workbench


def calibration_panel() -> None:
    _in_use()
    pools = {"": "The saved runs"}
    pools |= {one.id: f"{one.name}, {one.created:%d %b %H:%M} UTC" for one in workbench().evaluations.newest()}
    left, middle, right = st.columns(3)
    pool = left.selectbox("Pool", list(pools), format_func=pools.__getitem__)
    rules = {False: "Pooled medians", True: "Review budget"}
    by_budget = middle.radio("Rule", list(rules), format_func=rules.__getitem__, horizontal=True)
    budget = right.slider("Share to review", 1, 99, 25, format="%d%%") / 100 if by_budget else None
    try:
        proposal = workbench().evaluations.calibrate(pool or None, budget=budget)
    except Refused as error:
        empty_state("Nothing to calibrate on yet", str(error))
        return
    for note in proposal.notes:
        callout(note, "note")
    grids([tables.effect(proposal)])
    with st.form("save-thresholds", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the set", max_chars=60, width=320)
        save = st.form_submit_button("Save and use", type="primary")
    if save:
        try:
            workbench().thresholds.save(proposal.after.thresholds, name)
        except Refused as error:
            problem(str(error))
        else:
            st.rerun()


def _in_use() -> None:
    sets = workbench().thresholds
    active = sets.active()
    with st.container(horizontal=True, vertical_alignment="center"):
        plain(f"New runs are placed by: {tables.described(active)}.")
        if others := [one.name for one in sets.saved() if one != active and one.convention == active.convention]:
            with st.popover("Use another set"):
                name = st.selectbox("Saved sets", others)
                if st.button("Use this set"):
                    sets.use(name)
                    st.rerun()
