"""Sign-in. The shell passes through here before it draws any page."""

import hmac
import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from clues_core.errors import Refused
from clues_core.settings import MAX_NAME, checked_text
from clues_core.ui.access import SECRET_HEADER, Access, is_loopback
from clues_core.ui.identity import SIGNED_IN, current_actor, name_box
from clues_core.ui.panels.text import plain, problem

_OIDC_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")


def refuse_unsafe_start() -> None:
    """Ends the process before it listens, however the server was started."""
    try:
        _checked_access().check_reach(st.get_option("server.address"), st.get_option("server.allowedHosts"))
    except Refused as error:
        print(error, file=sys.stderr)
        sys.exit(2)


def admit() -> bool:
    """Whether this visitor may see the pages. If not, the way in or the reason has been drawn."""
    st.session_state.pop(SIGNED_IN, None)
    try:
        access = _checked_access()
        if access.sign_in == "none":
            if isinstance(address := st.context.ip_address, str) and not is_loopback(address):
                access.check_remote()  # the visit came through a proxy or another server
            return True
        name = _from_proxy(access) if access.sign_in == "proxy" else _from_provider()
        if name is None:
            _invite()
        elif access.allows(name):
            st.session_state[SIGNED_IN] = name
            return True
        else:
            raise Refused(
                f"{name} may not use this workbench. Ask its administrator to add you to CLUES_ALLOWED_USERS."
            )
    except Refused as error:
        st.title("No access")
        problem(str(error))
        _sign_out()
    return False


def account() -> None:
    """For the sidebar: who is signed in, or the box for a name."""
    actor = current_actor()
    if not actor.verified:
        name_box()
        return
    st.caption("Signed in as")
    plain(actor.name)
    _sign_out()


def _checked_access() -> Access:
    auth = _auth_section()
    # Streamlit's own guide turns sign-in on with [auth] alone.
    access = Access(sign_in="oidc") if auth and not os.environ.get("CLUES_SIGN_IN") else Access()
    if access.sign_in == "oidc":
        if missing := [key for key in _OIDC_KEYS if not auth.get(key)]:
            raise Refused(f"Sign-in is not set up: [auth] in .streamlit/secrets.toml lacks {', '.join(missing)}.")
        if not find_spec("authlib"):
            raise Refused("OIDC sign-in needs Authlib. Run: pip install 'clues-workbench[team]'")
    return access


def _auth_section() -> Mapping[str, Any]:
    try:
        section = st.secrets.get("auth")
    except StreamlitSecretNotFoundError as error:
        if error.error_id == "no-secrets-found":
            return {}
        # A typing error in the file must not turn sign-in off.
        raise Refused(".streamlit/secrets.toml is not valid TOML. Correct it.") from None
    return section if isinstance(section, Mapping) else {}


def _from_proxy(access: Access) -> str:
    headers = st.context.headers
    sent = headers.get(SECRET_HEADER, "").encode()
    from_proxy = not access.proxy_secret or hmac.compare_digest(sent, access.proxy_secret.get_secret_value().encode())
    # Of two values, one came from the visitor and the proxy failed to remove it.
    names = headers.get_all(access.user_header)
    if not from_proxy or len(names) != 1 or not names[0].strip():
        raise Refused(
            "This visit did not come through the sign-in proxy. Use your team's address for the workbench. "
            f"If you did, the proxy must set {access.user_header} once on WebSocket requests"
            f"{f', and {SECRET_HEADER}' if access.proxy_secret else ''}."
        )
    name = names[0]
    with suppress(UnicodeError):  # headers are read as Latin-1, but proxies send UTF-8
        name = name.encode("latin-1").decode()
    return checked_text(name, "signed-in name", MAX_NAME)


def _from_provider() -> str | None:
    user = st.user
    if not user.get("is_logged_in"):
        return None
    # Streamlit's own cookie lasts 30 days, whatever has become of the account.
    if isinstance(expiry := user.get("exp"), int | float) and expiry <= time.time():
        st.info("Your sign-in has expired.")
        return None
    if str(user.get("email_verified")).lower() == "false":
        raise Refused("Your provider has not verified your email address. Verify it there, then sign in again.")
    # Not the display name, which two people can share and anybody can change.
    name = user.get("email") or user.get("preferred_username") or user.get("sub") or ""
    return checked_text(str(name), "signed-in name", MAX_NAME)


def _invite() -> None:
    st.title("CLUES Workbench")
    st.write("Sign in to see your team's questions, results and approvals.")
    st.button("Sign in", type="primary", icon=":material/login:", on_click=st.login)


def _sign_out() -> None:
    if st.user.get("is_logged_in"):
        st.button("Sign out", type="tertiary", icon=":material/logout:", on_click=st.logout)
