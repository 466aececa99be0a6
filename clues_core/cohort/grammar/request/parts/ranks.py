"""Whether a request asks for a ranking, which it can say in many places and ways."""

from dataclasses import replace
from itertools import pairwise

from clues_core.cohort.grammar.request.parts.scanning import Amount, Part
from clues_core.cohort.grammar.request.parts.state import Gathering

_EXTREME = ("most", "top", "highest", "biggest", "largest", "greatest", "lowest", "fewest")
_HABITS = ("usually", "typically", "usual", "normally", "generally")
_STRENGTH = ("dose", "doses", "dosage", "dosages", "strength", "strengths")


def settle_ranks(g: Gathering) -> None:
    parts = g.row.parts
    if peak := next((part for part in parts if part.kind == "peak"), None):  # each row is given, so it shows which
        parts[:] = [replace(p, kind="series") if p is peak else p for p in parts if _first_word(p) not in _EXTREME]
    if not any(part.value in ("or", "and", "versus") for part in parts if part.kind == "link"):
        for at, part in enumerate(parts[:-1]):  # "the five diagnoses more frequent"
            if part.kind == "compare" and parts[at - 1].kind == "record" and _first_word(part) == "more":
                parts[at] = replace(part, kind="measure", value="top")
    if not any(_measures(part) and part.value != "top" for part in parts) and not _strengths(parts):
        _which(parts)
    for at, (part, following) in enumerate(pairwise(parts)):
        if part.value == "different" and following.kind in ("measure", "percent"):
            parts[at] = replace(part, kind="compare", value="compare")
    # The number in "the five drugs that are given most" stands anywhere.
    bare = [at for at, p in enumerate(parts) if p.kind == "number" and p.value == Amount(p.value.low)]
    bare = [at for at in bare if parts[at - 1].kind not in ("age", "side")]
    if bare and any(map(_ranks, parts)):
        g.request.top = int(parts[bare[0]].value.low)
        parts[bare[0] + 1] = replace(parts[bare[0] + 1], lead=(*parts[bare[0]].lead, *parts[bare[0] + 1].lead))
        after = parts[bare[0] + 1].value == "first" and parts[bare[0] + 2].kind in ("stop", "end")
        before = bare[0] > 0 and parts[bare[0] - 1].value == "first"  # "the first five"
        del parts[bare[0] - before : bare[0] + 1 + after]


def _first_word(part: Part) -> str:
    return part.tokens[0].text if part.tokens else ""


def _ranks(part: Part) -> bool:
    return (part.kind, part.value) == ("measure", "top")


def _measures(part: Part) -> bool:
    return part.kind in ("count", "percent", "measure", "stat", "compare") and _first_word(part) not in _HABITS


def _which(parts: list[Part]) -> None:
    """ "Which drugs are started?" and "what are they treated with first?" are answered by the commonest."""
    first = any(part.value == "first" for part in parts)
    for at, part in enumerate(parts) if not any(map(_ranks, parts)) else ():
        plural = part.kind == "record" and (part.value.endswith("kinds") or part.value == "procedure.many")
        if part.led_by("what which") and (plural or (first and part.kind in ("mark", "term", "people", "stat"))):
            parts.insert(at, Part("measure", "top", part.tokens))
            parts[:] = [other for other in parts if other.kind != "stat"]
            return


def _strengths(parts: list[Part]) -> bool:
    """ "Which dose of it is prescribed most often?" asks for a list of strengths."""
    at = next((at for at, part in enumerate(parts) if _first_word(part) in _STRENGTH and part.kind != "term"), None)
    if at is None or parts[at].led_by("by per each") or any(p.kind == "number" and p.value.is_dose for p in parts):
        return False
    listed = any(_ranks(p) or p.kind == "spread" or _first_word(p) in _HABITS for p in parts)
    if not (parts[at].led_by("what which") or listed):
        return False
    parts[at] = replace(parts[at], kind="measure", value="strength")
    parts[:] = [
        part for part in parts if not (_ranks(part) or part.kind == "spread") and _first_word(part) not in _HABITS
    ]
    return True
