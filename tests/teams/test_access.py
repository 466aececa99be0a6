import os
import runpy

import pytest
import streamlit as st

from clues_core import Refused
from clues_core.ui import launch
from clues_core.ui.access import Access
from clues_core.ui.location import APP_FOLDER

LOCAL = ["127.0.0.1", "localhost"]
SECRET = "0123456789abcdef"


@pytest.fixture
def start(monkeypatch, tmp_path):
    """Runs app.py as the server would before it listens. Nothing is bound."""

    def run(address="127.0.0.1", names=LOCAL, secrets=None, **variables):
        if secrets:
            (tmp_path / "secrets.toml").write_text(secrets)
        options = {"server.address": address, "server.allowedHosts": names}
        options["secrets.files"] = [str(tmp_path / "secrets.toml")]
        real = st.config.get_option
        for module in (st, st.config):
            monkeypatch.setattr(module, "get_option", lambda name: options[name] if name in options else real(name))
        monkeypatch.setattr(st, "secrets", type(st.secrets)())
        monkeypatch.setattr(st, "App", lambda script: "started")
        for name, value in variables.items():
            monkeypatch.setenv(f"CLUES_{name.upper()}", value)
        return runpy.run_path(str(APP_FOLDER / "app.py"))["app"]

    return run


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ({"address": "0.0.0.0"}, "--without-sign-in"),
        ({"address": "::"}, "--without-sign-in"),
        ({"address": None}, "--without-sign-in"),
        ({"names": [*LOCAL, "clues.example.org"]}, "--without-sign-in"),
        ({"address": "0.0.0.0", "sign_in": "proxy"}, "CLUES_PROXY_SECRET"),
        ({"sign_in": "proxy", "proxy_secret": "hush"}, "CLUES_PROXY_SECRET"),
        ({"sign_in": "oicd"}, "CLUES_SIGN_IN"),
        ({"sign_in": "oidc"}, "lacks redirect_uri"),
        ({"secrets": '[auth]\nclient_secret = "hush"'}, "lacks redirect_uri"),
        ({"secrets": '[auth\nclient_secret = "hush"'}, "not valid TOML"),
        ({"allowed_users": "@example.org"}, "no effect"),
        ({"user_header": "Remote-User"}, "no effect"),
    ],
)
def test_an_unsafe_start_is_refused(start, capsys, setup, cause):
    with pytest.raises(SystemExit, match="2"):
        start(**setup)
    message = capsys.readouterr().err
    assert cause in message
    assert "hush" not in message


@pytest.mark.parametrize(
    "setup",
    [
        {},
        {"address": "::1"},
        {"address": "0.0.0.0", "without_sign_in": "1"},
        {"names": ["clues.example.org"], "sign_in": "Proxy"},
        {"address": "0.0.0.0", "sign_in": "proxy", "proxy_secret": SECRET},
    ],
)
def test_a_safe_or_explicit_start_goes_ahead(start, setup):
    assert start(**setup) == "started"


def test_the_command_hands_its_flags_to_the_server(monkeypatch):
    given = []
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(launch, "_check_port", lambda address, port: None)
    monkeypatch.setattr("streamlit.web.cli.main", lambda flags, **_: given.extend(flags))
    launch.launch(8501, False, "0.0.0.0", ["clues.example.org"], without_sign_in=True)
    assert {"--server.address=0.0.0.0", "--server.allowedHosts=clues.example.org"} < set(given)
    assert Access().without_sign_in


def test_allowed_users_are_whole_names_or_whole_domains():
    access = Access(sign_in="proxy", allowed_users="reviewer-a, @Example.org,")
    names = ["Reviewer-A", "b@example.ORG", "reviewer", "b@notexample.org", "b@example.org.test", "example.org"]
    assert [name for name in names if access.allows(name)] == names[:2]
    with pytest.raises(Refused, match="CLUES_USER_HEADER"):
        Access(sign_in="proxy", user_header="two words")
