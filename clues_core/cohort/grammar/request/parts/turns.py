"""Words that turn a request round: from leaving out to keeping, or from narrowing to adding."""

from collections.abc import Sequence
from itertools import takewhile

from clues_core.cohort.grammar.phrases import lemma
from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Line, unfit
from clues_core.cohort.grammar.request.parts.scanning import Part, Row
from clues_core.cohort.grammar.request.parts.state import Gathering

_ADDS = "It is unclear whether that adds or narrows. Say “or …”, or “only …”."
_REQUIRING = {"must", "should", "require", "requires", "requiring", "include"}
_WHOM = ("people", "sex", "stage", "race", "death")


def ends_the_exclusion(g: Gathering) -> bool:
    """ "Excluding cancer and requiring a year of history": what follows would otherwise be left out too."""
    row, part = g.row, g.row.peek()
    if not g.own() or g.link not in ("and", "comma"):
        return False
    whom = next(n for n in range(len(row.parts)) if not row.sees("people sex stage race", n))
    kept = row.sees("only", whom + row.sees("meaning number", whom))
    if kept or (whom and g.link == "comma" and part.led_by("in among")):
        return True
    verbs = {lemma(word) for word in part.lead}
    of_patients = row.sees("term.drug term.procedure visit")  # "those with cancer and requiring dialysis"
    if "require" in verbs and not of_patients:
        return True
    rest = takewhile(lambda later: later.kind != "stop", row.parts[row.at :])
    listed = any(later.kind == "link" and later.value in ("or", "and") for later in rest)
    goes_on = part.lead[:1] == ("with",) or (part.kind == "age" and part.tokens[0].text == "aged")
    if verbs & {"require", "include", "keep"} or (g.link == "comma" and goes_on and not listed):
        unfit(part.tokens, "It is unclear whether that is excluded too. Give it a sentence of its own.")
    return False


def last_clause(g: Gathering) -> Line:
    """In "all must be adults, and those with cancer are excluded", only the last clause is an exclusion."""
    own = g.own()
    anew = [item for item in own[1:] if item.link == "and" and g.row.parts[item.place - 1].kind == "people"]
    anew = [item for item in anew if any(part.value == "comma" for part in g.row.parts[item.place - 3 : item.place])]
    required = any(not _REQUIRING.isdisjoint(item.lead) for item in own)
    if required and not anew:
        unfit(g.row.peek(-1).tokens, "It is unclear who is excluded. Give that a sentence of its own.")
    if anew and g.line.role != "exclude":
        g.line = Line(name=g.line.name)
        for item in own[own.index(anew[-1]) :]:
            item.line = g.line
        anew[-1].link = ""
    return g.line


def check_including(row: Row) -> None:
    """The word is just read. A class has taken its own members, so "asthma, including children" is what is left."""
    after_a_term = row.sees("term", -2 - row.sees("link", -2))
    if row.peek(-1).tokens[0].text == "including" and not row.sees("only") and (after_a_term or not row.sees("term")):
        unfit(row.peek(-1).tokens, _ADDS)


def check_none_adds(parts: Sequence[Part]) -> None:
    """As further criteria, "Include COPD too." and ", children included" would narrow."""
    for at, opening in enumerate((Part("stop"), *parts)):
        if opening.kind != "stop" and (opening.kind, opening.value) != ("link", "comma"):
            continue
        said = list(
            takewhile(lambda part: part.kind in (*_WHOM, "term", "record") or part.value == "count", parts[at:])
        )
        if not said or (close := parts[at + len(said)]).kind not in ("stop", "end"):
            continue
        told = said[0].led_by("include") or (at and said[0].value == "count")
        too = said[0].led_by("also") or close.led_by("too well")
        rarely_alone = (
            said[0].led_by("include")
            and all(part.kind in _WHOM for part in said)
            and (said[-1].kind == "death" or has("<stage.child>", said[-1].tokens))
        )
        if (told and (too or rarely_alone)) or (close.lead == ("included",) and opening.kind == "link"):
            unfit(said[-1].tokens, _ADDS)
