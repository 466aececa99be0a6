"""What a heading says of the text below it. That of a list is read by its parts, since no two people word it alike."""

import re
from dataclasses import dataclass

from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.tokens import tokenise

LISTS = ("§include", "§exclude")
# Names of fields. Each role but "ask" is a word of the grammar's own.
_LABELS = {
    "§exclude": r"(criteria |who.s |who is )?out|no(?=:)|ec?(?=:)|who (doesn.t|does not)( count)?|no to( all)?"
    r"|(who )?we can(.|no)t( \w+)?|no entry",
    "§include": r"(criteria |who.s |who is )?in|yes(?=:)|ic?(?=:)|(who )?we can \w+|looking for|who counts"
    r"|yes to( all)?|((study|target|base|patient) )?(population|cohort)( definition| list)?|pop(?=:)|cases"
    r"|patients|conditions?|diagnos[ie]s|exposure|drugs?|medications?|treatment|procedure|index( event| date)?"
    r"|time zero|filters?|sex|gender|demographics|denominator|labs?",
    "§include aged": r"ages?( range| group)?",
    "§outcome": r"(primary )?(outcomes?|endpoints?|numerator)( of interest)?",
    "by": r"(stratif(y|ied)|broken down|break ?down|group(ed)?|split)( by)?|strata|stratification|subgroups?",
    "in": r"((study|time|calendar|observation) )?(period|time ?frame)|years?|dates|date range|study window",
    "§follow": r"follow[- ]?up( time| period)?|time at risk|risk window|horizon",
    "with a washout of": r"wash-?out( period)?",
    "§aside": r"subject|re|title|background|context|purpose|from|to|cc|deadline|due",
    "ask": r"(research |my |the |our |requested )?(question|request|ask|figure)|q|outputs?|measure|metric|task|goal"
    r"|objective|aim|results?|report|deliverable|analysis|statistic|notes?|p\.?s\.?|(what (i|we) )?need(ed)?|wanted",
}
_PARTED = r"[*_ ]*(?::[*_]*|(?<!\w)(?:--|[-=]>|[-–—=|])(?: |$)|\t|$)"
_LABEL = re.compile(
    r"[#*_\s]*(?:"
    + "|".join(f"(?P<h{n}>{pattern})" for n, pattern in enumerate(_LABELS.values()))
    + rf")(?: #?\d\d?)?{_PARTED}",
    re.I,
)
_OPENING = re.compile(rf"[#*_\s]*(?:\d[\d.]* )?(?P<words>[^\t]+?)(?: #?\d\d?)?{_PARTED}")
_RUNS_ON = re.compile(r"(?i)\s*(?:(?:the|our) )?(?P<words>(?:in|ex)clusion criteri(?:a|on))(?: are| is)? (?=\w)")
# The parts of a list's heading. Any other word could say who is counted, and so makes it no heading.
_PARTS = {
    "out": "~exclude|exclusion|exclusions|exc|excl|ineligible|unsuitable|~disqualify|disqualifiers|~drop|~remove|~skip"
    "|fail|barred|prohibited|except|(leave|left|rule|ruled|screen) out|out of scope",
    "in": "~include|inclusion|inclusions|inc|incl|eligible|eligibility|~qualify|suitable|enrol|enroll|enrolled"
    "|enrolment|enrollment|~recruit|~retain|~keep|approach|pass|take part|in scope|(screen|rule) in|entry|enter"
    "|selection|counted|counting",
    "allowed": "allowed|permitted|may|can",
    "needed": "~need|~require|requirement|requirements",
    "holds": "must|should|~want|have|has|had|with|~meet|criteria|criterion|plus",
    "no": "not|non|without|none [of]|neither [of]|cant",
    "any": "(any [one]|either|[at least] (one|1) [or more]) of|either|at least one|any (one|true|apply)|\\( any \\)",
    "all": "all",
    "together": "both|(if|when|with) [they] [have|meet] all|\\( all",
    "idle": "<patients>|a|an|the|this|these|those|our|we|they|who|that|is|are|be|will|would|do|does|did|to|of|for|if"
    "|when|by|and|but|also|only|any|following|below|list|definition|conditions|drugs|medications|reasons|key|main"
    "|additional|protocol|section|study|trial|denominator|means|true|apply|§number|\\(|\\)|,|.",
}


@dataclass(frozen=True)
class Heading:
    role: str  # empty where it only says that any one item is enough
    end: int
    said: str  # in lower case
    either: bool = False


def heading_at(text: str, start: int, end: int) -> Heading | None:
    if label := _LABEL.match(text, start, end):
        return Heading(next(role for n, role in enumerate(_LABELS) if label[f"h{n}"]), label.end(), label[0].lower())
    for found in filter(None, (_OPENING.match(text, start, end), _RUNS_ON.match(text, start, end))):
        parts = _parts(found["words"])
        if (role := _role(parts)) is not None:
            return Heading(role, found.end(), found[0].lower(), "any" in parts and role != "§exclude")
    return None


def _parts(said: str) -> list[str]:
    """Nothing, unless each word is accounted for."""
    words, parts, at = [token.text for token in tokenise(said)], [], 0
    if start_of("(may|can) [also] (have|be with)|§number (of|or more)", words[words[:1] == ["1"] :]) is not None:
        return []  # that limits nobody, or asks for some of the items
    while at < len(words):
        kind = max(_PARTS, key=lambda kind: end_of(_PARTS[kind], words, at))
        if not (at := end_of(_PARTS[kind], words, at)):
            return []
        parts.append(kind)
    return parts


def _role(parts: list[str]) -> str | None:
    """None where it could mean either, or no more than that the items are optional."""
    denied = parts.count("no")
    if denied > 1 or (denied and {"out", "needed"} & set(parts) and parts[-1] != "no") or {"in", "out"} <= set(parts):
        return None
    if "out" in parts or denied:
        # Only the patients with all of them would be left out.
        return "§unclear" if "together" in parts or (denied and "out" in parts) else "§exclude"
    if {"in", "needed", "holds", "together"} & set(parts):
        return "§include"
    return "" if "any" in parts else "§include" if "all" in parts and "allowed" not in parts else None
