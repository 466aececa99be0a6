"""A day of each year, as in "on 1 July of each year", as a breakdown by year and a setting in the grammar's words."""

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar import periods
from clues_core.cohort.grammar.cursor import Cursor
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.request.parts.items import Words, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY

_THEN = "on that (day|date)|at (the|that) time|then"
# Only these are counted anyway.
_PRESENT = f"[who (are|were)] [(alive|living) and] (observed|enrolled|(under|in) observation) [{_THEN}]"
_HAPPENS = "prescribed|dispensed|filled|given|diagnosed|<verb.received>|<verb.took>|<verb.had>|<verb.develop>|had"
_OTHER_TIMES = "(that|the|same|following|next|previous|prior) year|within|during|before|after"


def without_yearly_day(tokens: Words, settings: list[Words]) -> Words:
    c = Cursor(tokens, Choices(), ANY_DAY)
    for start in range(len(tokens)):
        c.at = start
        if day := periods.yearly_day(c):
            break
    else:
        return tokens
    said, rest = tokens[start : c.at], say(tokens[:start], "annually", tokens[c.at :])
    # In "of those observed on 1 January of each year, what share were given a vaccine?", the day is not the vaccine's.
    of_people = has(f"({_PRESENT}|alive) annually", rest) or has(_HAPPENS, tokens[c.at :])
    if (of_people and not has("<prevalence>", rest)) or has(_OTHER_TIMES, rest):
        unfit(said, "Only a prevalence is taken on a day of each year.")
    settings.append(say(f"on {periods.day_in_words(day).lower()} of each year"))
    words = row(rest)
    for at in range(len(words)):
        if (end := end_of(f"{_PRESENT}|{_THEN}", words, at)) and not end_of(
            "for|since|throughout|at least", words, end
        ):
            return [*rest[:at], *rest[end:]]
    return rest
