import time

import pytest
from streamlit.runtime.context import ContextProxy, StreamlitHeaders

from clues_core.ui.access import Access
from clues_core.ui.location import APP_FOLDER


def test_every_page_is_behind_sign_in(visit, monkeypatch):
    monkeypatch.setenv("CLUES_SIGN_IN", "proxy")
    session = visit("ask")
    for page in (APP_FOLDER / "pages").glob("*.py"):
        session.go(page.stem)
        assert [title.value for title in session.app.title] == ["No access"]
        assert not (session.app.button or session.app.text_input or session.app.sidebar.children)


@pytest.mark.parametrize("accepted", [False, True])
def test_a_forwarded_visit_without_sign_in_needs_the_flag(visit, monkeypatch, accepted):
    monkeypatch.setattr(ContextProxy, "ip_address", "192.0.2.1")
    monkeypatch.setenv("CLUES_WITHOUT_SIGN_IN", str(accepted))
    assert ("--without-sign-in" in visit("runs").text) != accepted


@pytest.mark.parametrize("signed_in", [False, True])
def test_a_decision_says_whether_its_name_was_vouched_for(visit, workbench, document, monkeypatch, signed_in):
    monkeypatch.setattr(ContextProxy, "headers", StreamlitHeaders([("X-Forwarded-Email", "a@example.org")]))
    monkeypatch.setenv("CLUES_SIGN_IN", "proxy" if signed_in else "none")
    id = workbench.assess(document(["SELECT 1"])).id
    session = visit("review", run=id, view="Approval")
    if not signed_in:
        session.fill("Your name", "Reviewer B").run()
    session.fill("Note", "checked").click("Approve this query")
    event = workbench.review(id).events[-1]
    expected = ("a@example.org", False) if signed_in else ("Reviewer B", True)
    assert (event.kind, event.actor, event.self_declared) == ("approved", *expected)


@pytest.mark.parametrize(("seconds", "admitted"), [(600, True), (-1, False)])
def test_a_sign_in_ends_when_its_token_expires(visit, monkeypatch, seconds, admitted):
    monkeypatch.setattr("clues_core.ui.gate._checked_access", lambda: Access(sign_in="oidc"))
    monkeypatch.setattr(
        "streamlit.user", {"is_logged_in": True, "email": "a@example.org", "exp": time.time() + seconds}
    )
    session = visit("runs")
    assert ("No runs yet" in session.text) == admitted
    assert any(button.label == "Sign in" for button in session.app.button) != admitted
