"""The concepts behind each term: look at them, change them, and keep them under a name."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

import pandas as pd
import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import ConceptSet, Review, Term
from clues_core.records.evidence import ConceptUse
from clues_core.review.labels import cell_text
from clues_core.ui.panels.text import callout, empty_state, plain, problem
from clues_core.ui.session import start_run, workbench


def concepts_panel(review: Review) -> None:
    terms = workbench().evidence.editable(review.id)
    if not terms:
        empty_state("No clinical term was looked up", "This run names no concept, or lists its ids or codes itself.")
        return
    term = terms[0]
    if len(terms) > 1:
        names = [one.concept_set.name if one.concept_set else one.text for one in terms]
        term = terms[st.selectbox("Term", range(len(terms)), format_func=names.__getitem__, width=420)]
    try:
        _term(review, term, f"{review.id}-{terms.index(term)}")
    except CluesError as error:
        problem(str(error))


def _term(review: Review, term: Term, key: str) -> None:
    evidence = workbench().evidence
    counted = "1 concept is" if len(term.concept_ids) == 1 else f"{len(term.concept_ids):,} concepts are"
    plain(f"“{term.text}” matched by {term.matched_by}; {counted} counted.", "small")
    if not review.run.data.same_as(workbench().data()):
        plain(", ".join(f"{concept.name} ({concept.id})" for concept in term.concepts))
        callout("This run saw other data than is connected now, so today's patient counts would not match it.", "note")
        return
    original = evidence.as_set(term)
    # The table is drawn anew after each tick, since a concept takes its descendants along.
    edits: list[ConceptSet] = st.session_state.setdefault(f"edits-{key}", [original])
    changed = edits[-1]
    listed = evidence.concepts(changed, review.id)
    kept = ticked(listed, f"concepts-{key}-{len(edits)}")
    st.caption("A concept comes and goes with its descendants. Patients are those with a record of that very concept.")
    drop = {use.concept.id for use in listed if use.role != "excluded"} - kept
    add = {use.concept.id for use in listed if use.role == "excluded"} & kept
    if near := evidence.neighbours(changed, review.id):
        st.caption("Recorded in this data, but not counted. Tick a concept to add it.")
        add |= ticked(near, f"near-{key}-{len(edits)}", {"Role": "Why it is shown", "Patients": "Would add"})
    if text := st.text_input("Add a concept", key=f"search-{key}", placeholder="Search the vocabulary", width=420):
        shown = {use.concept.id for use in listed}
        if found := [use for use in evidence.search(text, term.domain, review.id) if use.concept.id not in shown]:
            add |= ticked(found, f"found-{key}-{len(edits)}-{sha256(text.encode()).hexdigest()[:8]}")
        else:
            plain(f"No further {term.domain} concept has such a name.", "small")
    if drop or add:
        edits.append(evidence.edited(changed, drop, add))
        st.rerun()
    if changed != original:
        plain(changed.difference)
    if overruled := evidence.overruled(term, changed):
        callout(f"The wording itself leaves out {overruled[0]}. To count it, edit the interpretation.", "warning")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if st.button("Rerun with these concepts", type="primary", disabled=changed == original or bool(overruled)):
            start_run(evidence.rerun_with(review.id, changed).id)
        if changed != original:
            st.button("Undo the changes", type="tertiary", on_click=edits.append, args=(original,))
        name = st.text_input("Name of the set", key=f"name-{key}", placeholder="As a question would say it", width=280)
        save = st.button("Save the set", disabled=not name.strip())
        export_button(changed, key)
    if save:
        saved = workbench().definitions.save(changed, name)
        callout(f"Questions can now say “{saved.name}”.", "good", "Saved.")


def frame_of(uses: Sequence[ConceptUse]) -> pd.DataFrame:
    domains = [use.concept.domain for use in uses]
    return pd.DataFrame(
        {
            "Counted": [use.role in ("named", "descendant") for use in uses],
            "Concept": [use.concept.name for use in uses],
            **({"Domain": domains} if len(set(domains)) > 1 else {}),
            "Id": [str(use.concept.id) for use in uses],
            "Role": [use.role for use in uses],
            "Patients": [cell_text(use.patients) for use in uses],
            "Source codes": [", ".join(use.source_codes) for use in uses],
        }
    )


def ticked(uses: Sequence[ConceptUse], key: str, titles: Mapping[str, str] | None = None) -> set[int]:
    frame = frame_of(uses)
    frame = frame.drop(columns="Source codes").rename(columns=titles) if titles else frame
    edited = st.data_editor(frame, key=key, hide_index=True, disabled=list(frame.columns[1:]))
    return {use.concept.id for use, tick in zip(uses, edited["Counted"], strict=True) if tick}


def export_button(concept_set: ConceptSet, key: str) -> None:
    document = workbench().definitions.export_atlas(concept_set)
    st.download_button(
        "ATLAS JSON", document, "concept-set.json", "application/json", key=f"atlas-{key}", icon=":material/download:"
    )
