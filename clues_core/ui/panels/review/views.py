"""Where a review is open. The URL's "view" names a tab, a part of one, or the approval."""

import json

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

APPROVAL = "Approval"
COUNTED, MOVES, METHOD, SQL, HISTORY = "What was counted", "What moves it", "Method", "Compare SQL", "History"
_TAB_OF = {
    **{tab: tab for tab in (COUNTED, MOVES, METHOD, SQL, HISTORY)},
    **dict.fromkeys(("Who is counted", "Concepts", "Table 1", "Cohort"), COUNTED),
    **dict.fromkeys(("Regime and scores", "Graph", "Heatmaps"), METHOD),
    "Vagueness": MOVES,
    "Model": HISTORY,
}
_TAB, _AT, _SOUGHT = "review-tab", "review-at", "review-sought"


def follow_address(run_id: str) -> None:
    """Opens what a link names, once, so that the visitor can then go elsewhere."""
    view = st.query_params.get("view", "")
    if st.session_state.get(_AT) == (run_id, view) and _TAB in st.session_state:
        return
    st.session_state.update({_AT: (run_id, view), _TAB: _TAB_OF.get(view, COUNTED), _key(run_id, view): True})
    # A link to the approval starts at the top all the same, so that nobody signs without passing the warnings.
    st.session_state[_SOUGHT] = "" if view == APPROVAL else view


def open_tab(run_id: str) -> tuple[str, DeltaGenerator]:
    """Draws the tabs, and returns the one to fill."""
    names = list(dict.fromkeys(_TAB_OF.values()))
    tabs = st.tabs(names, key=_TAB, on_change=lambda: _go(run_id, st.session_state[_TAB]))
    return next((name, tab) for name, tab in zip(names, tabs, strict=True) if tab.open)


def is_open(run_id: str, view: str) -> bool:
    return bool(st.session_state.get(_key(run_id, view)))


def show_approval(run_id: str, shown: bool) -> None:
    st.session_state.update({_key(run_id, APPROVAL): shown, _SOUGHT: APPROVAL if shown else ""})
    _go(run_id, APPROVAL if shown else st.session_state.get(_TAB, COUNTED))


def part(run_id: str, view: str, title: str = "") -> DeltaGenerator:
    """A stretch of the page that a link can lead to."""
    box = st.container(key=f"{_key(run_id, view)}-part")
    if title:
        box.subheader(title, anchor=False)
    return box


def folded(run_id: str, view: str, title: str, *, wanted: bool = False) -> DeltaGenerator | None:
    """None while it is folded, so that its queries wait until somebody looks. What is `wanted` starts open."""
    if wanted:
        st.session_state.setdefault(_key(run_id, view), True)
    box = st.expander(title, key=_key(run_id, view), on_change="rerun")
    return box if box.open else None


def scroll(run_id: str) -> None:
    """Streamlit keeps the scroll position from run to run, which would skip the next one's question and warnings."""
    run = json.dumps(run_id)
    script = f"if (window.cluesRun !== {run}) {{ window.cluesRun = {run}; window.cluesTop(); }}"
    if (view := st.session_state.pop(_SOUGHT, "")) in (APPROVAL, *_TAB_OF):
        turn = st.session_state["review-scrolls"] = st.session_state.get("review-scrolls", 0) + 1
        script += f" window.cluesShow('{_key(run_id, view)}'); // {turn}"  # an unchanged script is not run again
    st.html(f'<div class="clues-script"><script>{script}</script></div>', unsafe_allow_javascript=True)


def _go(run_id: str, view: str) -> None:
    st.session_state[_AT] = run_id, view
    st.query_params["view"] = view


def _key(run_id: str, view: str) -> str:
    return f"view-{view.replace(' ', '-')}-{run_id}"
