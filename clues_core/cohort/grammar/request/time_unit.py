"""Takes "in years" and "how many months" out of a request for a length of time, as a setting."""

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.request.parts.items import Words, say

_UNITS = ("weeks", "months", "years")
_UNIT = f"({'|'.join(_UNITS)})"
_ASKS = f"how (long|soon|quickly|many [person|patient] {_UNIT})|<stat>|total|number of (person|patient)|days"
_TOTAL = "the total length of stay"
_PLAIN = (
    (rf"\( in {_UNIT} \)|[,] [expressed|measured|given|reported] in [person|patient] {_UNIT}", ""),
    (f"(<how_many>|total) (person|patient) {_UNIT} of (observation|follow up)", "total follow up"),
    ("(<how_many>|total) ([inpatient|hospital] bed|inpatient|hospital) days", _TOTAL),
    ("how many days (were|are) spent in [the] hospital", _TOTAL),
    (f"how many {_UNIT} of (records|observation|data|history)", "how long observed"),
    (f"how many {_UNIT}", "how long"),
)
_NO_UNIT = "<quantity>|old|of (age|life)|with|without|when|in which"


def without_unit(tokens: Words, settings: list[Words]) -> Words:
    words = [*row(tokens), "."]
    for at in range(len(tokens)) if has(_ASKS, tokens) else ():
        for pattern, plain in _PLAIN:
            end = end_of(pattern, words, at)
            if end and not end_of(_NO_UNIT, words, end) and not (plain == _TOTAL and has("<stat>", tokens)):
                settings += [say("in", word) for word in words[at:end] if word in _UNITS]
                return say(tokens[:at], plain, tokens[end:])
    return tokens
