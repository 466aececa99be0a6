"""What a model did in a run: its cost, its attempts, the examples that it saw, and all that was sent to it."""

import streamlit as st

from clues_core.records import Call, ModelUse, Review, Run
from clues_core.ui.panels.ask.rounds import rounds_panel
from clues_core.ui.panels.result import sample_result
from clues_core.ui.panels.text import callout, interpretation_badge, plain
from clues_core.ui.routes import link_to_run
from clues_core.ui.wording import outcome, shorten

_PURPOSES = {
    "interpret": "Disambiguation",
    "terms": "Terms",
    "sql": "SQL",
    "definition": "Definition",
    "define": "Definitions beside the SQL",
    "repair": "Repair",
    "judge-interpretations": "Judge of interpretations",
    "verbalise": "Answer in words",
    "judge-answers": "Judge of answers",
}
_UNCHECKED = "The planner cannot read it, no query ran, or second opinions are off."


def model_panel(review: Review) -> None:
    run, use = review.run, review.run.model
    if run.replay:
        callout(
            "No model was called. Its recorded SQL was run afresh on the demo data.", "note", f"{run.replay.label}."
        )
        _attempts(run)
        _opinions(run)
        return
    assert use is not None
    read, written = (f"{count:,}" for count in use.tokens) if use.tokens else ("Not reported",) * 2
    figures = {
        "Calls": str(len(use.calls)),
        "Tokens read": read,
        "Tokens written": written,
        "Time": f"{use.seconds:.1f} s",
        "Temperature": "Refused" if use.temperature is None else f"{use.temperature:g}",
    }
    for column, (name, value) in zip(st.columns(len(figures)), figures.items(), strict=True):
        column.html(f'<p class="clues-small">{name}</p><div class="clues-figure clues-long"><b>{value}</b></div>')
    places = ", ".join(dict.fromkeys(f"{call.model} at {call.endpoint}" for call in use.calls))
    results = "Aggregate results were sent too, with small cells masked." if use.sent_results else "No result was sent."
    callout(f"The question, schema, concept names and SQL went to {places}. {results}", "note")
    _attempts(run)
    rounds_panel(use.rounds)
    _opinions(run)
    _examples(use)
    _calls(run.id, use)


def _attempts(run: Run) -> None:
    samples = run.samples

    def label(name: str) -> str:
        tries = len(samples[name].attempts)
        return f"Query {name} · {shorten(outcome(samples[name]), 30)} · {tries} attempt{'s' * (tries != 1)}"

    eventful = next((j for j, s in enumerate(samples.values()) if s.failure or len(s.attempts) > 1), 0)
    name = st.selectbox("Attempts", list(samples), eventful, format_func=label, key=f"attempts-{run.id}", width=420)
    attempts = samples[name].attempts
    for number, (column, attempt) in enumerate(zip(st.columns(len(attempts) or 1), attempts, strict=False)):
        with column.container(border=True):
            st.markdown(f"**Repair {number}**" if number else "**First reply**")
            st.code(attempt.reply, language=None, wrap_lines=True)
            if attempt.failure:
                callout(attempt.failure.message, "problem")
            else:
                sample_result(samples[name])


def _opinions(run: Run) -> None:
    opinions = [interpretation.opinion for interpretation in run.interpretations]
    differing = sum(not opinion.agrees for opinion in opinions if opinion)
    summary = f"checked {sum(map(bool, opinions))} of {len(opinions)}, disagrees on {differing}"
    with st.expander(f"The planner's second opinion: {summary}", expanded=bool(differing)):
        for index, opinion in enumerate(opinions):
            st.html(interpretation_badge(index))
            if opinion is None:
                why = run.model.unchecked[index] if run.model and run.model.unchecked else ""
                plain(f"Not checked. {why or _UNCHECKED}", "small")
                continue
            source = "The model defines it as" if opinion.stated else "The planner reads"
            plain(f"{'The same answer' if opinion.agrees else 'Another answer'}. {source}: {opinion.text}")
            if not opinion.agrees:
                sample_result(opinion.sample)
                st.code(opinion.sample.sql, language="sql", wrap_lines=True)


def _examples(use: ModelUse) -> None:
    with st.expander(f"Examples in the prompt: {len(use.examples)}"):
        if not use.examples:
            plain("Retrieval was off, or no example fits this database.", "small")
        for example in use.examples:
            plain(example.question)
            if example.run_id:
                link_to_run(example.run_id, "An approved query")
            else:
                st.caption("From the starter library")
            st.code(example.sql, language="sql", wrap_lines=True)


def _calls(run_id: str, use: ModelUse) -> None:
    with st.expander("Everything that was sent"):
        labels = [_label(number, call) for number, call in enumerate(use.calls, start=1)]
        chosen = st.selectbox("Call", range(len(labels)), format_func=labels.__getitem__, key=f"call-{run_id}")
        if chosen is None:
            return
        call = use.calls[chosen]
        sent = f"{call.requests} requests" if call.requests > 1 else "1 request"
        plain(f"{call.model} at {call.endpoint} · {sent} · {call.seconds:.1f} s. {' '.join(call.adjustments)}", "small")
        for title, text in [*((f"Sent as {m.role}", m.text) for m in call.messages), ("Reply", call.reply)]:
            st.caption(title)
            st.code(text, language=None, wrap_lines=True)


def _label(number: int, call: Call) -> str:
    return f"{number}. {_PURPOSES[call.purpose]} {call.label}{' (cut off)' * (call.ending == 'length')}".strip()
