"""Text that is not ours. It is escaped into HTML, because Markdown would fetch its images and eat its stars."""

from collections.abc import Iterable
from html import escape
from typing import Literal

import streamlit as st

from clues_core.records import Interpretation, Notice, Regime
from clues_core.ui.figures.style import NEUTRAL, ink_on, interpretation_colour, regime_colour, tint
from clues_core.ui.wording import naming_controls, regime_name

Tone = Literal["problem", "warning", "note", "good"]


def marked(text: str, spans: Iterable[tuple[int, int]], colour: str) -> str:
    """HTML of the text with these character ranges highlighted."""
    parts, done = [], 0
    for start, end in sorted(spans):
        start = max(start, done)
        if end > start:
            inner = escape(text[start:end])
            parts += [escape(text[done:start]), f'<mark style="background:{tint(colour, 0.28)}">{inner}</mark>']
            done = end
    # st.html strips the indentation that lines share, which would bend SQL out of shape.
    return "".join([*parts, escape(text[done:])]).replace("\n", "&#10;")


def badge(text: str, colour: str = NEUTRAL) -> str:
    return f'<span class="clues-badge" style="background:{tint(colour, 0.22)}">{escape(text)}</span>'


def regime_badge(regime: Regime | None) -> str:
    """With a dot in the full colour, since the pale tints of Regimes II and III look alike."""
    colour = regime_colour(regime)
    style = f"background:{tint(colour, 0.22)};--dot:{colour}"
    return f'<span class="clues-badge clues-regime" style="{style}">{regime_name(regime)}</span>'


def interpretation_badge(index: int) -> str:
    colour = interpretation_colour(index)
    style = f"background:{colour};color:{ink_on(colour)}"
    return f'<span class="clues-badge" style="{style}">Interpretation {index + 1}</span>'


def plain(text: str, style: Literal["body", "small", "title", "request"] = "body") -> None:
    tag = "h1" if style in ("title", "request") else "p"
    st.html(f'<{tag} class="clues-{style}">{marked(text, (), "")}</{tag}>')


def callout(text: str, tone: Tone, title: str = "", code: str = "") -> None:
    quote = f"<pre>{marked(code, (), NEUTRAL)}</pre>" if code else ""
    role, text = ("alert", naming_controls(text)) if tone == "problem" else ("status", text)
    lead = f"<b>{escape(title)}</b> " if title else ""
    st.html(f'<div class="clues-callout clues-{tone}" role="{role}">{lead}{escape(text)}{quote}</div>')


def headline(colour: str, badges: str, title: str, advice: str, remarks: Iterable[str] = ()) -> None:
    """`badges` is HTML."""
    small = "".join(f'<p class="clues-small">{escape(remark)}</p>' for remark in remarks)
    st.html(
        f'<div class="clues-verdict" style="border-color:{colour};background:{tint(colour, 0.1)}">'
        f"{badges}<h2>{escape(title)}</h2><p>{escape(advice)}</p>{small}</div>"
    )


def problem(message: str) -> None:
    callout(message, "problem")


def notices(items: Iterable[Notice]) -> None:
    """One box for the warnings and one for the notes, so that many do not push the answer off the screen."""
    found = list(items)
    tones: tuple[Tone, Tone] = ("warning", "note")
    for tone in tones:
        messages = [notice.message for notice in found if notice.note == (tone == "note")]
        if len(messages) == 1:
            callout(messages[0], tone, f"{tone.capitalize()}.")
        elif messages:
            callout_list(messages, tone, f"{len(messages)} {tone}s")


def set_changes(reading: Interpretation) -> None:
    """What the question's words do not tell of the number. It goes wherever the number does."""
    if reading.unread:
        callout(reading.left_out, "warning")
    if changes := reading.set_changes:
        rest = "".join(f"<p>{escape(change)}</p>" for change in changes[3:])
        more = f"<details><summary>{len(changes) - 3} more</summary>{rest}</details>" if rest else ""
        title, said = f"Own concept set{'s' * (len(changes) > 1)}.", escape(" ".join(changes[:3]))
        st.html(f'<div class="clues-callout clues-note" role="status"><b>{title}</b> {said}{more}</div>')


def callout_list(messages: Iterable[str], tone: Tone, title: str) -> None:
    lines = "".join(f"<li>{escape(message)}</li>" for message in messages)
    st.html(f'<div class="clues-callout clues-{tone}" role="status"><b>{escape(title)}</b><ul>{lines}</ul></div>')


def empty_state(title: str, advice: str) -> None:
    st.html(f'<div class="clues-empty"><b>{escape(title)}</b><p>{escape(advice)}</p></div>')
