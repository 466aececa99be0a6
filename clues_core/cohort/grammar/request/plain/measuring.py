"""What a request measures. The items that the measure is of leave the cohort."""

from collections.abc import Callable
from itertools import combinations

from clues_core.cohort.grammar.request.parts.items import Words, unfit
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain.counting import count
from clues_core.cohort.grammar.request.plain.frequencies import (
    frequency,
    frequency_asked,
    persistence,
    readmissions,
    survival,
)
from clues_core.cohort.grammar.request.plain.per_people import per_people
from clues_core.cohort.grammar.request.plain.rankings import ranking, strengths
from clues_core.cohort.grammar.request.plain.roles import (
    follows,
)
from clues_core.cohort.grammar.request.plain.shares import share
from clues_core.cohort.grammar.request.plain.statistics import statistic
from clues_core.cohort.grammar.request.plain.visits import per_records
from clues_core.cohort.grammar.unread import NOTHING_ASKED
from clues_core.errors import Declined

_HARMLESS = {"count", "how", "spread", "compare", "change", "varies"}


def measure(r: Request) -> Words:
    """Each frame names the cues that it can take. Any other asks for a second measure."""
    has_usually = any(cue.part.tokens[0].text in ("usually", "typically") for cue in r.cues)
    of_use = bool(r.cue("adherence each"))
    frames: tuple[tuple[Callable[[Request], Words | None], str], ...] = (
        (ranking, "top percent rate prevalence" + " stat" * has_usually),
        (strengths, "strength"),
        (survival, "survival percent risk rate stat time"),
        (persistence, "persistence percent rate stat"),
        (statistic, "stat age stay time each adherence observation dose starting_dose dose_unit" + " rate" * of_use),
        (per_records, "rate risk incidence"),
        (per_people, "rate observed"),
        (readmissions, "rate risk percent"),
        (frequency, "percent rate"),
        (share, "percent rate risk prevalence"),
        (count, ""),
    )
    if (how := r.cue("how")) and not (
        r.cue("varies change compare spread stat percent prevalence incidence risk survival") or r.groups
    ):
        unfit(how.part.tokens)
    if r.cue("top") and (dose := r.cue("dose starting_dose")):
        unfit(dose.part.tokens, "Daily doses are not ranked. Ask for their median, or for the most common strength.")
    _check_asked_once(r)
    asked = frequency_asked(r)
    for frame, names in frames:
        if (words := frame(r)) is not None:
            taken = {
                *_HARMLESS,
                *names.split(),
                *([asked, "incidence" * (asked == "cumulative")] if frame is frequency else []),
            }
            for m in (m for m in r.mentions if m.is_mortality):
                unfit(m.tokens, "Ask for one measure at a time.")
            for m in (m for m in r.mentions if m.form in ("kinds", "others") and not (m.heads or m.count or m.negated)):
                if not (m.led_by("any") or m.verb):
                    unfit(m.tokens, "Name them, or ask for the most common ones.")
            if other := next((cue for cue in r.cues if cue.name not in taken), None):
                why = "Say when, or for how long." if other.name == "observed" else "Ask for one measure at a time."
                unfit(other.part.tokens, why)
            return words
    raise Declined(NOTHING_ASKED)


def _check_asked_once(r: Request) -> None:
    """ "What share of A, and what share of B?" are two questions."""
    for one, other in combinations([cue for cue in r.cues if cue.part.kind in ("percent", "measure")], 2):
        apart = follows(r, other) and follows(r, one) != follows(r, other) and other.link in ("and", "or")
        if one.name == other.name and apart and not r.is_a_group:
            unfit(other.part.tokens, "Ask one question at a time, or compare groups with “versus”.")
