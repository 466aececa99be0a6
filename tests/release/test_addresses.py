"""A link that somebody saved opens what it opened."""

import pytest
from streamlit.testing.v1 import AppTest

from tests.app.conftest import visit  # noqa: F401
from tests.release import work

SAVED = work.kept("work")
QUESTION, PLANNED = next(iter(SAVED["planned"].items()))
PAGES = "assess batch queue review library runs method vagueness evaluation data definitions settings"
VIEWS = "Regime and scores|What moves it|Who is counted|Concepts|Graph|Heatmaps|Compare SQL|Vagueness|Approval|History"
CHOICES = [
    ("review", "view", VIEWS, {"run": PLANNED["run"]}),
    ("review", "view", "Model", {"run": SAVED["runs"]["model"]}),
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


@pytest.mark.parametrize(("page", "name", "values", "others"), CHOICES, ids=[f"{c[0]}?{c[1]}" for c in CHOICES])
def test_a_parameter_chooses_what_it_chose(open_link, page, name, values, others):
    for value in values.split("|"):
        assert open_link(page, **others, **{name: value}).app.session_state[name] == value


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
