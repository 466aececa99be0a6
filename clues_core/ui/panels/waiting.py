"""A short wait for a model, which the visitor can call off."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import streamlit as st

T = TypeVar("T")


def waited_for(work: Callable[[threading.Event], T], label: str) -> T:
    """Streamlit stops a script only when it draws, so the work runs aside. A click or a reload then ends it."""
    cancel, started, place = threading.Event(), time.monotonic(), st.empty()
    with place.container(horizontal=True, vertical_alignment="center"):
        line = st.empty()
        st.button("Cancel", key="cancel-wait")
    with ThreadPoolExecutor(1) as aside:
        pending = aside.submit(work, cancel)
        try:
            while not wait([pending], 0.25).done:
                line.caption(f"{label} {time.monotonic() - started:.0f} s")
        finally:
            cancel.set()
    place.empty()
    return pending.result()
