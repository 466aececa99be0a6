"""Rules that tie a record to the visit in which it was made."""

from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.topics import Topics, alternatives, visits
from clues_core.records.definition import Anchor, Events, Range, Window


def is_tie(window: Window) -> bool:
    return window.span == "same-visit" or window == _known_by_then(window.anchor.events.topics)


def _known_by_then(about: Topics) -> Window:
    return Window(Anchor(Events(about), "any"), Range(0), record_date="end")


def _carrying(c: Cursor, about: Topics) -> Window:
    if c.choices.pick("visit_link", open=True) == "known":
        return _known_by_then(about)
    return Window(Anchor(Events(about), "any"), None, "same-visit")


@rule
def reason(c: Cursor) -> Window | None:
    """What follows a visit: "for pneumonia", "with a diagnosis of heart failure"."""
    if not c.take("(for|with|due to|because of) [a|an] [diagnosis of]"):
        return None
    about = alternatives(c, None, "<or>")
    fits = about and all(t.domain in ("condition", "procedure", "code") for t in about)
    # In "admissions for asthma patients", the term names the patients.
    if not (about and fits) or c.sees("<patients>|<sufferers>|<sex>|<stage>"):
        return None
    return _carrying(c, about)


@rule
def named_visit(c: Cursor, hint: str | None, union: bool) -> Events | None:
    """ "heart failure admission", "asthma-related ER visits"."""
    about = alternatives(c, "condition", "<or>" if union else "/") if hint is None and c.term else None
    c.take("related|associated")
    kind = c.which("visit") if about else None
    if not about or kind in (None, "any", "discharge"):
        return None
    return Events(visits(c, str(kind)), windows=(_carrying(c, about),))


@rule
def setting(c: Cursor) -> Window | None:
    """What stands before a diagnosis: "outpatient", "ER"."""
    kind = None if c.sees("<visit>") else c.which("setting")
    return made_in(c, kind) if kind and (c.term or c.sees("<noun>|<nouns>")) else None


@rule
def place(c: Cursor) -> Window | None:
    """What follows a record: "in the ER", "at an outpatient visit", "as an inpatient"."""
    if not c.take("(in|at|as) (a|an|any|the)"):
        return None
    kind = c.which("visit") or c.which("setting")
    c.take("setting")
    return made_in(c, kind) if kind and kind != "discharge" else None


def made_in(c: Cursor, kind: str) -> Window:
    return Window(Anchor(Events(visits(c, kind)), "any"), None, "same-visit")
