"""Ask a question, and settle what it could mean before anything runs."""

import streamlit as st

from clues_core.errors import Refused
from clues_core.ui.panels.ask.draft import add_interpretation, has_unadded, has_unsaved_edit, interpretation_cards
from clues_core.ui.panels.ask.form.panel import form_panel
from clues_core.ui.panels.ask.question import examples, form_button, is_retyped, question_box
from clues_core.ui.panels.ask.replays import replays_panel
from clues_core.ui.panels.ask.rewording import rewording_panel
from clues_core.ui.panels.ask.rounds import rounds_panel
from clues_core.ui.panels.ask.upload import upload_button
from clues_core.ui.panels.ask.view import in_form
from clues_core.ui.panels.design import design_panel
from clues_core.ui.panels.job import job_panel
from clues_core.ui.panels.library.entries import earlier_approvals
from clues_core.ui.panels.review.audit import parent_lines
from clues_core.ui.panels.review.follow_up import earlier_questions
from clues_core.ui.panels.review.impact import draft_impact
from clues_core.ui.panels.text import callout, notices, problem
from clues_core.ui.routes import page
from clues_core.ui.seen import showing
from clues_core.ui.session import forget, remembered, start_run, workbench

SCOPE = "Counts, prevalence, incidence, survival and statistics, by condition, drug, procedure, age and more."
STEPS = (
    ("1 · Interpret", "See the ways your question can be read, and which codes each term matched. Edit any of them."),
    ("2 · Review", "Each reading is run several ways. You learn whether the question or the SQL is the doubtful part."),
    ("3 · Approve", "Choose the reading you meant, check its SQL, and sign it. The approval is kept."),
)


def new_question() -> None:
    forget("draft")
    st.session_state["question"] = ""


heading = st.container()
draft, proposing = None, None
if draft_id := remembered("draft"):
    job = workbench().job(draft_id)
    proposing = job if job and job.state != "done" else None
    try:
        draft = proposing.draft if proposing else workbench().draft(draft_id)
    except Refused as error:
        forget("draft")
        problem(str(error))

formed = in_form(draft)
heading.title("Ask a question" if formed is None else "Build a definition")
if formed is None:
    heading.caption(SCOPE)
if draft:
    st.session_state.pop("declined", None)
    earlier_questions(draft.follows)
if formed is None:
    question_box(draft.question if draft and not (draft.follows or draft.described) else "")
if draft and not (draft.parent or draft.follows):
    earlier_approvals(draft.question)
if draft is None:
    with st.container(horizontal=True):
        form_button()
        upload_button()

if proposing:
    job_panel(proposing)
elif draft and formed is not None:
    showing(f"draft-{draft.id}", draft)
    form_panel(draft, formed, new_question)
    draft_impact(draft)
elif draft is None and "declined" not in st.session_state:
    examples()
    st.space("small")
    for column, (title, text) in zip(st.columns(len(STEPS), border=True), STEPS, strict=True):
        column.markdown(f"**{title}**")
        column.caption(text)
    st.page_link(page("method"), label="New here? See how the method works in five minutes", icon=":material/school:")
    st.space("small")
    replays_panel()
elif draft:
    showing(f"draft-{draft.id}", draft)
    count = len(draft.interpretations)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.subheader("One way to read it" if count == 1 else f"{count} ways to read it", anchor=False)
            guide = "Most plausible first; the highlighted words set them apart. " if count > 1 else ""
            writes = "the SQL" if workbench().settings.model_writes == "sql" else "definitions, and the planner the SQL"
            reader = (
                f"A language model writes {writes}" if draft.traits.calls_model else "Read by the deterministic planner"
            )
            st.caption(f"{guide}{reader}.")
        st.button("New question", type="tertiary", on_click=new_question)
        run = st.button("Run", type="primary", icon=":material/play_arrow:")

    if run and has_unsaved_edit(draft):
        problem("An edit below was not understood. Mend it or discard it, then run.")
    elif run and is_retyped(draft.question):
        problem("The question above was changed, but not yet read. Press Interpret, or empty the box to go back.")
    elif run and has_unadded(draft):
        problem("An interpretation is typed below, but not yet added. Add it or empty its box, then run.")
    elif run:
        start_run(draft.id)

    if draft.unread:
        callout(draft.interpretations[0].replace(unread=draft.unread).left_out, "warning")
    if draft.parent:
        parent_lines(workbench().review(draft.parent))
    notices(draft.notices)
    rounds_panel(draft.rounds)
    rewording_panel(draft)
    interpretation_cards(draft)
    design_panel([reading.definition for reading in draft.interpretations])
    add_interpretation(draft)
    draft_impact(draft)
