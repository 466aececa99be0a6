"""What a heading says of the text below it. That of a list is read by its parts, since no two people word it alike."""

import re
from dataclasses import dataclass

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.tokens import tokenise

LISTS = ("§include", "§exclude")
UNCLEAR = "§unclear"
# Names of fields. Each role but "ask" is a word of the grammar's own.
_LABELS = {
    "§exclude": r"(criteria |who.s |who is )?out|no(?=:)|ec?(?=:)|who (doesn.t|does not)( count)?|no to( all)?"
    r"|(who )?we can(.|no)t( \w+)?|no entry",
    "§include": r"(criteria |who.s |who is )?in|yes(?=:)|ic?(?=:)|(who )?we can \w+|looking for|who counts"
    r"|yes to( all)?|((study|target|base|patient) )?(population|cohort)( definition| list)?"
    r"|pop(?=:)|cases|(exposed|target) group"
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
    r"|objective|aim|results?|report|deliverable|analysis|statistic|notes?|p\.?s\.?|(what (i|we) )?need(ed)?|want(ed)?",
}
_PARTED = r"[*_ ]*(?::[*_]*|(?<!\w)(?:--|[-=]>|[-–—=|])(?: |$)|\t|$)"
_LABEL = re.compile(
    r"[#*_\s]*(?:"
    + "|".join(f"(?P<h{n}>{pattern})" for n, pattern in enumerate(_LABELS.values()))
    + rf")(?: #?\d\d?)?{_PARTED}",
    re.I,
)
_OPENING = re.compile(rf"[#*_\s]*(?:\d[\d.]* )?(?P<words>[^\t]+?)(?: #?\d\d?)?{_PARTED}")
_RUNS_ON = re.compile(
    r"(?i)\s*(?:(?:the|our) )?(?P<words>(?:in|ex)clusion criteri(?:a|on)(?: are| is)?"
    r"|\w+ (?:are|will be) (?:not )?(?:\w+ed|eligible|ineligible) if(?= they )) (?=\w)"
)
# The parts of a list's heading. Any other word could say who is counted, and so makes it no heading.
_PARTS = {
    "out": "~exclude|exclusion|exclusions|exc|excl|ineligible|unsuitable|~disqualify|disqualifiers|~drop|~remove|~skip"
    "|~omit|fail|barred|prohibited|(leave|left|rule|ruled|screen) out|out of scope",
    "in": "~include|inclusion|inclusions|inc|incl|eligible|eligibility|~qualify|suitable|enrol|enroll|enrolled"
    "|enrolment|enrollment|~recruit|~retain|~keep|approach|pass|take part|in scope|(screen|rule) in|entry|enter"
    "|selection|counted|counting",
    "allowed": "allowed|permitted|may|can",
    "must": "must|should|~want",
    "needed": "~need|~require|requirement|requirements|have to",
    "holds": "have|has|had|with|~meet|meeting|criteria|criterion|plus|and|all",
    "no": "not|non|without|none [of]|neither [of]|cant|except",
    "any": "(any|either|[at least] (one|1) [or more]) of|any [one]|either|[at least] one",
    "together": "both|(if|when|with|have|~meet|meeting) [they] [have|meet] all|\\( all",
    # These widen, permit, or ask for some of the items.
    "doubt": "also [be] (~include|eligible)|(may|can) [also] (have|be (with|included))|allowed if|not all|only one",
    "idle": "[any] <patients>|a|an|the|this|these|those|our|we|they|who|that|is|are|be|will|would|do|does|did|to|of"
    "|for|if|when|by|but|also|only|following|below|list|definition|conditions|drugs|medications|reasons|key|main"
    "|additional|(protocol|section) [§number]|study|trial|denominator|means|true|apply|applies|enough|\\(|\\)|,|.",
}
_WHOLE = r"(?i)\bin\b|yes|\bic?\b|looking|\bwe\b|who|pop|cohort|group|cases|index|time zero|denominator"


@dataclass(frozen=True)
class Heading:
    role: str
    end: int
    said: str  # in lower case
    either: bool = False  # any one item is enough
    together: bool = False  # all of them are meant at once
    # It does not itself say who is in or out, as "Patients with" does not, so it can stand under one that does.
    minor: bool = False
    runs_on: bool = False  # it opens a sentence of prose, and covers no more


def heading_at(text: str, start: int, end: int) -> Heading | None:
    if (label := _LABEL.match(text, start, end)) and (found := _labelled(text, label)):
        return found
    for opening in filter(None, (_OPENING.match(text, start, end), _RUNS_ON.match(text, start, end))):
        parts = _parts(opening["words"])
        if role := _role(parts):
            either, minor = "any" in parts and role == "§include", parts.isdisjoint(("in", "out", "must", "allowed"))
            together = "together" in parts or "all" in opening[0].lower().split()
            return Heading(role, opening.end(), opening[0].lower(), either, together, minor, opening.re is _RUNS_ON)
    return None


def _labelled(text: str, label: re.Match[str]) -> Heading | None:
    role, said = next(role for n, role in enumerate(_LABELS) if label[f"h{n}"]), label[0].lower()
    if said.strip() == "e:" and not re.search(r"(?m)^\W*I:", text):  # it is also short for "exposure"
        return None
    if re.search(r"(cohort|population|group) #?\d", said):  # several cohorts are no criteria of one
        role = UNCLEAR
    minor = (role.startswith("§include") and not re.search(_WHOLE, said)) or said.strip() == "no:"
    return Heading(role, label.end(), said, minor=minor)


def _parts(said: str) -> set[str]:
    """Nothing, unless each word is accounted for."""
    words, parts, at = [token.text for token in tokenise(said)], set[str](), 0
    while at < len(words):
        kind = max(_PARTS, key=lambda kind: end_of(_PARTS[kind], words, at))
        if not (at := end_of(_PARTS[kind], words, at)):
            return set()
        # "Not required" makes the items optional, and "needs none of" rules them out.
        parts.add("doubt" if "no" in parts and kind in ("no", "needed") else kind)
    return parts


def _role(parts: set[str]) -> str:
    if "doubt" in parts or {"no", "out"} <= parts:
        return UNCLEAR
    if {"in", "out"} <= parts:
        return ""  # the title of both lists
    if parts & {"out", "no"}:
        return UNCLEAR if "together" in parts else "§exclude"  # only those with all of them would be left out
    return "§include" if parts & {"in", "must", "needed", "holds", "any", "together"} else ""
