"""One sentence for a simple definition, and for any other a line each for its entry, rules, exit and measure."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from clues_core.cohort.describe.measures import MeasureDescriber
from clues_core.cohort.describe.phrases import Describer, with_article
from clues_core.cohort.describe.values import period_words, quoted
from clues_core.cohort.entry import define, flatten
from clues_core.cohort.plan import CLEAN_ONLY, FIGURES, Plan, with_outcome
from clues_core.records.definition import (
    Anchor,
    AnnualPrevalence,
    Cohort,
    Covariate,
    Definition,
    Entry,
    Events,
    Exit,
    ExposureEnd,
    FixedTime,
    Measure,
    Rate,
    Summary,
    Survival,
    Top,
    Trait,
    conjuncts,
    find,
)

ALL_GROUPS = "All groups:"
_MOST_IN_A_SENTENCE = 3  # criteria, sex and race aside


@lru_cache(maxsize=512)
def fits_a_sentence(definition: Definition) -> bool:
    plan = flatten(definition)
    if plan is None or definition.cohorts or any(not Describer.is_short(anchor) for anchor in find(plan, Anchor)):
        return False
    if definition.covariates:
        return False
    if _apart(plan.measure) or any(events.atlas for events in find(plan, Events)):
        return False
    if sum(not isinstance(item, Trait) for item in conjuncts(plan.cohort)) > _MOST_IN_A_SENTENCE:
        return False
    # A sentence has no place for a rule's name, or for an entry that is not the obvious one.
    own = replace(definition.cohort, name="")
    return own in (define(plan, definition.concept_sets, exact=e).cohort for e in (False, True))


def describe(definition: Definition, explicit: frozenset[str] = frozenset()) -> str:
    """A sentence spells out the `explicit` decisions, for which a team has other defaults. Lines are taken as said."""
    if fits_a_sentence(definition) and not definition.clean_only and (plan := flatten(definition)):
        return MeasureDescriber(explicit).plan(plan)
    return "\n".join(protocol_lines(definition))


def named_lines(cohort: Cohort) -> list[str]:
    return [f"In {quoted(cohort.name)}, {line[0].lower()}{line[1:]}" for line in _lines(cohort, None)]


def protocol_lines(definition: Definition) -> list[str]:
    lines = [line for cohort in definition.cohorts for line in named_lines(cohort)]
    own = _group_lines(definition) if definition.groups else _lines(definition.cohort, definition)
    return [*lines, *own, *(f"Covariate: {covariate_words(one)}." for one in definition.covariates)]


def covariate_words(covariate: Covariate) -> str:
    words = MeasureDescriber(lines=True).events(covariate.events, many=covariate.figure == "count")
    return FIGURES[covariate.figure] + (words if covariate.figure == "count" else with_article(words))


def cohort_lines(definition: Definition) -> list[str]:
    """Without the measure, but with how records are read."""
    lines = [line for line in protocol_lines(definition) if not line.startswith(("Measure: ", "Covariate: "))]
    lines = lines or ["Everyone in the database."]
    lines += ["Records outside the observation periods are ignored."] * definition.observed_only
    return lines + ["Observation periods are taken as recorded."] * definition.periods_as_recorded


def _group_lines(definition: Definition) -> Iterator[str]:
    """Each group's own lines, and then what they share: their exit and the measure."""
    groups = definition.groups
    exit = groups[0].exit if len({group.exit for group in groups}) == 1 else None
    for group in groups:
        yield f"Group {quoted(group.name)}:"
        yield from _lines(replace(group, exit=None) if exit else group, None)
    yield ALL_GROUPS
    yield from _lines(Cohort(exit=exit), definition)


def _apart(measure: Measure) -> Events | None:
    """The measure's records, where limits on them would read as its own period or start."""
    if isinstance(measure, Summary) and measure.quantity == "time-to" and measure.events:
        return measure.events if measure.events.windows else None
    if isinstance(measure, Top):
        return measure.events if measure.events.first and not measure.strengths else None
    if not isinstance(measure, Rate | AnnualPrevalence | Survival):
        return None
    events = measure.outcome if isinstance(measure, Survival) else measure.events
    return events if events.period or events.windows else None


def entry_words(entry: Entry, words: Describer) -> str:
    pick = {"first": "their earliest", "last": "their latest", "all": "every"}[entry.which]
    events, *others = entry.events
    having = f", of those {words.having(entry.having)}" if entry.having else ""
    if others:
        return f"{pick} record among: {'; '.join(with_article(words.events(e)) for e in entry.events)}{having}"
    return words.picked(events, pick) + having


def _lines(cohort: Cohort, whole: Definition | None) -> Iterator[str]:
    words = MeasureDescriber(lines=True)
    entered = [group.entry.events[0] for group in (whole.groups if whole else ()) if group.entry]
    words.on_a_visit = any(events.topics[0].domain == "visit" for events in entered)
    written = 0
    for label, text in _parts(cohort, whole, words):
        # A date is given before the line that first refers to it, and after the dates that it refers to itself.
        for name, meaning in list(words.dates.values())[written:]:
            yield f"Date {name}: {meaning}."
            written += 1
        yield f"{label}: {text}."


def _parts(cohort: Cohort, whole: Definition | None, words: MeasureDescriber) -> Iterator[tuple[str, str]]:
    if any(events.atlas for events in find(cohort, Events)):
        yield "Conventions", "those of ATLAS, for tables, end dates and concept sets"
    if entry := cohort.entry:
        yield "Entry", entry_words(entry, words)
        if entry.observed:
            before, after = entry.observed_before or 0, entry.observed_after or 0
            yield (
                "Observation",
                "only a record inside an observation period is an entry"
                if entry.atlas and not (before or after)
                else f"only a record with {before} observed days before it and {after} after is an entry",
            )
    for number, rule in enumerate(cohort.rules, 1):
        met = " and ".join(map(words.criterion, conjuncts(rule.criterion)))
        yield f"Rule {number} {quoted(rule.name) if rule.name else ''}".strip(), f"they {met}"
    if cohort.keep != "all":
        yield "Keep", f"each patient's {cohort.keep} entry that meets the rules"
    if cohort.exit:
        yield from _exit(cohort.exit, words, atlas=bool(entry and entry.atlas))
    for last in cohort.until:
        yield "Until", f"observed time counts only before {with_article(words.events(last))}"
    if whole and whole.clean_only:
        yield "Records", CLEAN_ONLY
    if whole:
        entry = entry or next((group.entry for group in whole.groups if group.entry), None)
        measure = whole.measure
        if events := _apart(measure):
            yield "Outcome", with_article(words.events(events))
            measure = with_outcome(measure, Events(events.topics))
        plan = Plan(measure, strata=whole.strata, change=whole.change, observed_only=whole.observed_only)
        plan = replace(plan, periods_as_recorded=whole.periods_as_recorded)
        unstarted = entry and isinstance(measure, Rate) and not measure.start
        yield "Measure", words.measure(measure) + words.layout(plan) + (", over all observed time" if unstarted else "")


def _exit(exit: Exit, words: Describer, *, atlas: bool) -> Iterator[tuple[str, str]]:
    end, text = exit.end, ""
    if isinstance(end, FixedTime):
        text = f"{end.days} days after {'the end of ' if end.entry_date == 'end' else ''}entry"
    if isinstance(end, ExposureEnd):
        text = f"{f'{end.days} days after' if end.days else 'at'} the end of continuous "
        text += f"{words.events(end.events, many=True)}, bridging gaps of {end.gap + end.days * atlas} days"
    yield "Exit", f"{text}, or at the end of observation if earlier" if text else "at the end of observation"
    for events in exit.censors:
        yield "Censor", f"at {with_article(words.events(events))}"
    if exit.merge_gap:
        yield "Merge", f"an entry up to {exit.merge_gap} days after an exit continues that stay"
    if exit.period and not atlas:
        yield "Censor", f"on {exit.period.end}"
    elif exit.period:
        yield "Cut", f"stays are cut to the days {period_words(exit.period)}"
