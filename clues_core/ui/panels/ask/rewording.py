"""The offer to have a question reworded, so that the planner answers it in the model's place."""

from functools import partial

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Draft
from clues_core.ui.figures.style import interpretation_colour
from clues_core.ui.panels.text import callout, marked, plain, problem
from clues_core.ui.panels.waiting import waited_for
from clues_core.ui.session import remember, workbench


def rewording_panel(draft: Draft) -> None:
    if not draft.unreadable or draft.parent:
        return
    key = f"rewording-{draft.id}"
    try:
        if key not in st.session_state:
            with st.container(horizontal=True, vertical_alignment="center"):
                asked = st.button("Reword it for the planner")
                st.caption("The planner cannot read this question. In other words, it may answer without the model.")
            if not asked:
                return
            st.session_state[key] = waited_for(partial(workbench().reworded, draft.question), "Asking the model…")
            st.rerun()
        found = st.session_state[key]
        with st.container(border=True):
            sides = (("You asked", found.question, found.dropped), ("Reworded", found.text, found.added))
            for column, (title, text, spans) in zip(st.columns(2), sides, strict=True):
                column.html(f'<b>{title}</b><p class="clues-body">{marked(text, spans, interpretation_colour(1))}</p>')
            if found.numbers:
                callout(found.numbers, "warning")
            if found.reading != found.text:
                plain(f"The planner reads it as: {found.reading}", "small")
            with st.container(horizontal=True, vertical_alignment="center"):
                if st.button("Accept this wording"):
                    remember("draft", workbench().accept_rewording(found).id)
                    st.rerun()
                st.caption("The changed words are marked. Check that it still asks what you meant.")
    except CluesError as error:
        problem(str(error))
