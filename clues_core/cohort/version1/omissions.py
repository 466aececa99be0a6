"""What version 1 could run without saying it. Such work shows in the question and the decisions, not in the text."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from clues_core.cohort.plan import Plan
from clues_core.records import Decision
from clues_core.records.definition import DEATH, AnyOf, Has, Threshold, find

_DEATH = r"\b(?:deaths?|mortality|die[ds]?|dead|deceased|dying|passed away)\b"
_NUMBER = r"(?:\d{1,3}|1,?000|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+ty)"
_SAME_CLAUSE = r"(?:(?!\b(?:and|but|or|who) (?:had|has|have|were|was|are|took|received)\b).)*"
_COUNTED_DEATH = (
    rf"\b(?:{_NUMBER}|multiple|repeat(?:ed)?|several|frequent)\+? (?:(?:or|and) \w+ )?"
    r"(?:(?:\w+ed|known|separate|different|distinct|prior|later|subsequent|\w+s of|record of) )*deaths?\b"
    rf"|{_DEATH}{_SAME_CLAUSE}\b(?:once|twice|times|occasions?|{_NUMBER} time)\b"
    rf"|\b(?:frequently|often|regularly)\b{_SAME_CLAUSE}{_DEATH}"
)


def omissions(plan: Plan, source: str, decisions: Sequence[Decision]) -> Iterator[str]:
    """Each thing that may have been part of the plan although its text leaves it out."""
    made, asked = {decision.key: decision.value for decision in decisions}, " ".join(source.lower().split())
    once = [has for has in find(plan, Has) if has == Has(has.events)]
    counted = re.sub(r"\bat least (once|one|1)\b|\b(one|1) or more\b", "", asked)
    if any(has.events.topics == (DEATH,) for has in once) and re.search(_COUNTED_DEATH, counted):
        yield "a number of deaths"
    # What followed the last item of a list was spread over the others, and shown only for those with a count.
    if once and re.search(r"\bapart\b(?! from)", asked) and not any(has.apart for has in find(plan, Has)):
        yield "to which records the days apart applied"
    for items in (*find(plan, AnyOf), *([plan] if made.get("scope") == "each" else [])):
        later = list(dropwhile(lambda has: has not in once, find(items, Has)))
        if any(has.apart for has in later):
            yield "to which records the days apart applied"
        if any(has.unit == "kinds" for has in later) and counted != asked:
            yield "which records were counted by kind"
    by_kind = made.get("counted") == "kinds" or re.search(r"\b(different|distinct|unique)\b", asked)
    if once and by_kind and re.search(r"(\b(fewer than|less than|under|below) |< ?)(1|one) (?!year|month|week)", asked):
        yield "which records were counted by kind"
    numbers = (number.replace(",", "") for number in re.findall(r"[\d,]+\.\d+", asked))
    if any(find(plan, Threshold)) and any(float(f"{float(n):.10g}") != float(n) for n in numbers):
        yield "the last digits of a limit"
