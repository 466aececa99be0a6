"""A risk "at 1, 3 and 5 years" is one reading for each time."""

from collections.abc import Sequence

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row, standing_for
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY, scanned
from clues_core.cohort.grammar.tokens import Token
from clues_core.errors import Declined

_ONE = "<quantity> [-] [<unit>]"
_SEVERAL = f"{_ONE} [, {_ONE}] [, {_ONE}] [, {_ONE}] [,] and <quantity> [-] <unit>"
_DAYS = "§number <to> §number"
_STRETCHES = f"[separately] (in|for|during|over) days {_DAYS} [, {_DAYS}] [, {_DAYS}] [,] and [days] {_DAYS}"
_MEASURES = "<risk>|<mortality>|<readmission>|persistence|survival|alive|aalen johansen|kaplan meier"
_LONGEST = 25 * 365  # days. More years than that are more likely an age
_MOST = 3  # the interpretations of a run


def with_one_horizon(tokens: Sequence[Token], choices: Choices) -> list[Token]:
    tokens = _with_one_stretch(list(tokens), choices)
    words = ["^", *row(tokens)]
    for at in range(len(tokens)) if has(_MEASURES, tokens) else ():
        end = end_of(_SEVERAL, words, at + 1)
        if not end or has("<aged>|<compare>|<to>|§number|between", tokens[max(at - 1, 0) : at]):
            continue
        # A survival curve has each year anyway.
        led = words[at] in ("at", "by") or (words[end : end + 1] == ["after"] and has("<risk>", tokens[:at]))
        times = _times(tokens[at : end - 1])
        yearly = all("year" in time for time in times)
        led = led and not has("<aged>" + "|survival" * yearly, tokens[max(at - 2, 0) : at])
        days = [p.value.days for time in times.values() for p in scanned(time, ANY_DAY) if p.kind in ("span", "unit")]
        named = end_of(f"[all cause|overall] ({_MEASURES})", words, end)
        if (led or named) and len(days) == len(times) and days == sorted(days) and days[-1] <= _LONGEST:
            picked = _picked({label: f"At {label}" for label in times}, choices)
            within = [Token("within", "within")] * (words[at] not in ("at", "by", "within") and not named)
            return [*tokens[:at], *within, *times[picked], *tokens[end - 1 :]]
    return list(tokens)


def _with_one_stretch(tokens: list[Token], choices: Choices) -> list[Token]:
    """ "In days 1-30, 31-180 and 181-365"."""
    words = row(tokens)
    for at in range(len(tokens)):
        if end := end_of(_STRETCHES, words, at):
            days = [word for word in words[at:end] if word.isdigit()]
            stretches = [f"{first} to {last} days" for first, last in zip(days[::2], days[1::2], strict=False)]
            picked = _picked({one: f"From {one}" for one in stretches}, choices)
            start = "" if end_of("<after>|from", words, end) else "after the index date"
            return [*tokens[:at], *standing_for(tokens[at:end], f"{picked} {start}".split()), *tokens[end:]]
    return tokens


def _picked(labels: dict[str, str], choices: Choices) -> str:
    if len(labels) > _MOST:
        raise Declined(f"Ask for {_MOST} times at most.")
    choices.notes.append(f"An interpretation has one time, so these are rivals: {', '.join(labels)}.")
    return choices.pick("horizon", open=True, among=labels)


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
