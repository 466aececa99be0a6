"""The form for the model, the method and the limits, and the result of a connection test."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from clues_core.records import Finding
from clues_core.settings import MAX_INTERPRETATIONS, MAX_SAMPLES, Settings, variable_of
from clues_core.ui.panels.text import callout
from clues_core.ui.session import workbench
from clues_core.workbench.preferences import is_fixed, shown_values

_FILLED = "settings-filled"
_ANSWERS = {
    "tables": "Compare the result tables on this machine",
    "sentences": "Also let the model put each answer into words",
    "judge": "Let the model put them into words and judge those",
}
_WRITES = {"sql": "The SQL", "definitions": "Only definitions, which the workbench turns into SQL"}
_SENT = ("Sends no result.", "Sends aggregate results to the model.", "Sends aggregate results, as the paper does.")


def settings_fields(settings: Settings) -> dict[str, Any]:
    """Draws the fields, and returns those that this visitor has changed. The others follow the settings."""
    shown = shown_values(settings) | {"api_key": "", "temperature": float(settings.temperature)}
    filled = st.session_state.setdefault(_FILLED, {})
    values: dict[str, Any] = {}

    def field(widget: Any, name: str, label: str, **options: Any) -> None:
        if is_fixed(name):
            options |= {"disabled": True, "help": f"Set by {variable_of(name)}."}
        key = f"setting-{name}"
        if key not in st.session_state or st.session_state[key] in (filled.get(name), shown[name]):
            filled[name] = shown[name]
            if st.session_state.get(key, shown[name]) != shown[name]:
                st.session_state[key] = shown[name]
        # Also as the default: a widget that loads late misses the session's value, and its own would be saved.
        choices = list(options.get("options", ()))
        options |= {"index": choices.index(shown[name])} if choices else {"value": shown[name]}
        values[name] = widget(label, key=key, **options)

    model, method = st.columns(2, gap="medium", border=True)
    with model:
        st.markdown("##### Model")
        field(st.text_input, "model", "Model name", placeholder="None: the planner writes the SQL")
        field(st.text_input, "base_url", "Endpoint", placeholder="OpenAI's own; or such as http://127.0.0.1:8080/v1")
        hint = "A key is set" if settings.api_key else "Local servers need none"
        field(st.text_input, "api_key", "API key", type="password", placeholder=hint, autocomplete="off")
        st.caption(
            "A typed key is forgotten when the app stops or the endpoint changes. "
            "To keep one, set OPENAI_API_KEY and OPENAI_BASE_URL."
        )
        field(st.text_input, "disambiguation_model", "Disambiguating model", placeholder="The same model")
        field(st.text_input, "judge_model", "Judge's model", placeholder="The same model")
        field(st.number_input, "examples", "Examples in the prompt (0 for none)", min_value=0, max_value=10)
    with method:
        st.markdown("##### Method")
        with st.container(horizontal=True):
            field(st.number_input, "interpretations", "Interpretations (N)", min_value=1, max_value=MAX_INTERPRETATIONS)
            field(st.number_input, "samples", "Queries each (M)", min_value=1, max_value=MAX_SAMPLES)
            field(st.number_input, "temperature", "Temperature", min_value=0.0, max_value=2.0, step=0.1)
        field(st.radio, "model_writes", "The model writes", options=_WRITES, format_func=_WRITES.get)
        field(st.toggle, "disambiguate", "Disambiguate in rounds")
        field(st.toggle, "judge", "Let the model judge how alike interpretations are")
        field(st.toggle, "second_opinion", "Check answers with the planner")
        field(st.radio, "answers", "Answers", options=_ANSWERS, format_func=_ANSWERS.get, captions=_SENT)
    with st.container(border=True):
        st.markdown("##### Limits")
        with st.container(horizontal=True):
            field(st.number_input, "max_result_mb", "Largest result (MB)", min_value=1, max_value=500)
            field(st.number_input, "memory_mb", "Memory for DuckDB (MB)", min_value=100, max_value=10**7, step=500)
        st.caption("A query that goes over a limit fails, and says which. A warehouse manages its own memory.")
    return {name: value for name, value in values.items() if not is_fixed(name) and value != shown[name]}


def save(changes: dict[str, Any], seen: dict[str, Any]) -> None:
    """After a refusal the visitor knows the present values, so a second try goes ahead."""
    try:
        workbench().configure(seen=seen, **changes)
        st.session_state[_FILLED]["api_key"] = changes.get("api_key", "")  # so that its box is emptied
    finally:
        now = shown_values(workbench().settings)
        st.session_state[_FILLED] |= {name: now[name] for name in changes if name in now}


def values_seen() -> dict[str, Any]:
    """What each field was filled with, as of the visitor's last look. To be read before the fields are drawn."""
    return dict(st.session_state.get(_FILLED, {}))


def findings_panel(findings: Sequence[Finding]) -> None:
    for start in range(0, len(findings), 3):
        for column, finding in zip(st.columns(3), findings[start : start + 3], strict=False):
            with column:
                title = f"{finding.feature}: {'yes' if finding.supported else 'no'}."
                callout(finding.detail, "good" if finding.supported else "warning", title)
