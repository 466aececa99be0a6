"""A link that somebody saved opens what it opened."""

import pytest
from streamlit.testing.v1 import AppTest

from tests.app.conftest import visit  # noqa: F401
from tests.release import work

SAVED = work.kept("work")
QUESTION, PLANNED = next(iter(SAVED["planned"].items()))
PAGES = "assess batch queue review library runs method vagueness evaluation data definitions settings"
VIEWS = {
    "Regime and scores": "How far apart are the interpretations?",
    "What moves it": "Which words leave the SQL open?",
    "Who is counted": "Attrition",
    "Concepts": "matched by",
    "Graph": "Each interpretation and its answers",
    "Heatmaps": "How alike everything is (W)",
    "Compare SQL": "What this SQL does",
    "Vagueness": "A model reads this interpretation's SQL twice",
    "Approval": "The decision",
    "History": "The hash chain is whole",
    "Model": "What the model did",
}
CHOICES = [
    ("assess", "input", "Paste|Upload", {}),
    ("evaluation", "task", "Evaluate|Calibrate", {}),
    ("vagueness", "task", "Examples|Score a pair|Score a file|Saved", {}),
    ("method", "part", "Guided tour|Playground|What the scores cannot see", {}),
    ("method", "example", "I · Confident|II · Ambiguity|III · Instability|IV · Compound", {}),
    ("method", "step", "Meanings|Answers|Likeness|Remainder|Scores|Action", {}),
    ("queue", "show", "All that wait|Stale approvals|Regime IV|Regime III|No regime|Warnings and follow-ups", {}),
    ("queue", "show", "Spot checks|Returned to the asker", {}),
    ("queue", "claims", "Claimed or not|Unclaimed|Claimed by me", {}),
    *((page, "search", "asthma", {}) for page in ("queue", "library", "runs")),
]


@pytest.fixture
def open_link(request, small_demo):
    return request.getfixturevalue("visit")


def test_each_page_has_its_address():
    def script():
        import streamlit as st

        from clues_core.ui.routes import menu

        st.session_state["paths"] = {page.url_path for pages in menu().values() for page in pages}

    assert AppTest.from_function(script, default_timeout=90).run().session_state["paths"] >= {"", *PAGES.split()}


@pytest.mark.sweep(4)
@pytest.mark.parametrize(("page", "name", "values", "others"), CHOICES, ids=[f"{c[0]}?{c[1]}" for c in CHOICES])
def test_a_parameter_chooses_what_it_chose(open_link, page, name, values, others):
    for value in values.split("|"):
        assert open_link(page, **others, **{name: value}).app.session_state[name] == value


@pytest.mark.sweep(3)
@pytest.mark.parametrize(("view", "shown"), VIEWS.items(), ids=list(VIEWS))
def test_a_view_of_a_review_lands_on_its_content(open_link, view, shown):
    page = open_link("review", run=SAVED["runs"]["model"] if view == "Model" else PLANNED["run"], view=view)
    labels = [element.value for element in (*page.app.subheader, *page.app.caption)]
    assert shown in " ".join([page.text, *labels, *(box.label for box in page.app.expander)])


@pytest.mark.parametrize(
    ("page", "query", "shown"),
    [
        ("ask", {"draft": PLANNED["draft"]}, "asthma"),
        ("review", {"run": PLANNED["run"]}, QUESTION),
        ("batch", {"batch": SAVED["batch"]}, "Why is the sky blue?"),
        ("evaluation", {"evaluation": SAVED["evaluation"]}, "AUROC"),
        ("vagueness", {"study": "examples"}, "Recorded examples"),
    ],
    ids=lambda value: value if value in ["ask", *PAGES.split()] else "",
)
def test_a_parameter_names_saved_work(open_link, page, query, shown):
    assert shown in open_link(page, **query).text
