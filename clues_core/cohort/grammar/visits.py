"""Rules that tie a record to the visit in which it was made."""

from collections.abc import Sequence

from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.tokens import Token
from clues_core.cohort.grammar.topics import Topics, alternatives, visits
from clues_core.records.definition import Anchor, Events, Range, Window


def is_tie(window: Window) -> bool:
    return window.span == "same-visit" or window == _known_by_then(window.anchor.events.topics)


def says_same(tokens: Sequence[Token]) -> bool:
    """Whether the words put several records in one visit, or in one prescription."""
    one = "(same|that|a single|(in|during|at) one) [hospital] (<visit>|stay|prescription)"
    words = [token.text for token in tokens]
    return any((end := end_of(one, words, at)) and words[end : end + 1] != ["as"] for at in range(len(words)))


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
    kinds = visits(c, str(kind))
    while more := _or_visit(c, "<or>|/", of_its_own=False):
        kinds += more
    return Events(kinds, windows=(_carrying(c, about),))


@rule
def _or_visit(c: Cursor, link: str, *, of_its_own: bool = True) -> Topics | None:
    kind = c.which("visit") if c.take(link) else None
    if kind in (None, "any", "discharge") or (not of_its_own and reason(c)):
        return None
    return visits(c, str(kind))


@rule
def shared_reason(c: Cursor) -> tuple[Topics, Window] | None:
    """What follows the first visit in "an ER visit or hospitalization for asthma". The reason holds of each."""
    others: Topics = ()
    while more := _or_visit(c, "([,] <or>|,|/) [a|an]"):
        others += more
    tie = reason(c)
    return (others, tie) if tie else None


@rule
def setting(c: Cursor) -> Window | None:
    """What stands before a diagnosis: "outpatient", "ER"."""
    kinds = [kind] if not c.sees("<visit>") and (kind := c.which("setting")) else []
    while kinds and c.sees("([,] <or>|,|/) <setting>") and c.take("[,] <or>|,|/"):
        if c.sees("<visit>"):
            return None
        kinds.append(str(c.which("setting")))
    return _made_in(c, kinds) if kinds and (c.term or c.sees("<noun>|<nouns>")) else None


@rule
def place(c: Cursor) -> Window | None:
    """What follows a record: "in the ER", "at an outpatient visit", "as an inpatient"."""
    if not c.take("(in|at|as) (a|an|any|the)"):
        return None
    kinds = [kind] if (kind := c.which("visit") or c.which("setting")) else []
    while kinds and (kind := _or_place(c)):
        kinds.append(kind)
    c.take("setting")
    return _made_in(c, kinds) if kinds and "discharge" not in kinds else None


@rule
def _or_place(c: Cursor) -> str | None:
    """In "in the ER or a hospitalization", the article starts another item."""
    kind = (c.which("visit") or c.which("setting")) if c.take("(<or>|/) [(in|at|as) (a|an|the)]") else None
    return None if reason(c) else kind


def _made_in(c: Cursor, kinds: list[str]) -> Window:
    about = tuple(dict.fromkeys(topic for kind in kinds for topic in visits(c, kind)))
    return Window(Anchor(Events(about), "any"), None, "same-visit")
