"""A risk "at 1, 3 and 5 years" is one reading for each time."""

from collections.abc import Sequence

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.tokens import Token

_ONE = "<quantity> [-] [<unit>]"
_SEVERAL = f"{_ONE} [, {_ONE}] [,] and <quantity> [-] <unit>"
_MEASURES = "<risk>|<mortality>|<readmission>|persistence|survival"


def with_one_horizon(tokens: Sequence[Token], choices: Choices) -> list[Token]:
    words = ["^", *row(tokens)]
    for at in range(len(tokens)) if has(_MEASURES, tokens) else ():
        end = end_of(_SEVERAL, words, at + 1)
        led = words[at] in ("at", "by") and not has("<aged>|survival", tokens[max(at - 2, 0) : end])
        longer = has(f"{_ONE} ,", tokens[max(at - 3, 0) : at]) and words[at] == ","  # more than a run has room for
        if end and not longer and (led or end_of(f"[all cause|overall] ({_MEASURES})", words, end)):
            times = _times(tokens[at : end - 1])
            picked = choices.pick("horizon", open=True, among={label: f"At {label}" for label in times})
            choices.notes.append(f"An interpretation has one time, so these are rivals: {', '.join(times)}.")
            return [*tokens[:at], *times[picked], *tokens[end - 1 :]]
    return list(tokens)


def _times(listed: Sequence[Token]) -> dict[str, list[Token]]:
    """A number without a unit has that of the next."""
    found, unit = {}, listed[-1]
    for token in reversed(listed):
        if has("<unit>", [token]):
            unit = token
        elif has("<quantity>", [token]):
            single = token.text in ("1", "a", "one")
            found[f"{token.text} {unit.text.removesuffix('s')}{'s' * (not single)}"] = [token, unit]
    return dict(reversed(found.items()))
